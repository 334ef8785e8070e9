"""A change to a file as the two strings of an Edit."""


def edit_strings(old: str, new: str) -> tuple[str, str]:
    """The lines that differ, with as many around them as make the place unique."""
    before, after = (text.split("\n") for text in (old, new))
    shortest = min(len(before), len(after))
    start = next((at for at in range(shortest) if before[at] != after[at]), shortest)
    end = next((at for at in range(shortest - start) if before[-1 - at] != after[-1 - at]), shortest - start)
    step = 1
    while True:
        was, now = (lines[start : len(lines) - end] for lines in (before, after))
        text = "\n".join(was)
        is_unique = text.strip() and old.find(text) == old.rfind(text)
        if (was and now and is_unique) or not (start or end):
            return text, "\n".join(now)
        start, end, step = max(start - step, 0), max(end - step, 0), step * 2
