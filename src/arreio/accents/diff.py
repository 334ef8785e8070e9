"""A unified diff of two texts whose lines pair off one to one. difflib would take quadratic time."""

import re

CONTEXT_LINES = 3


def unified_diff(path: str, before: str, after: str) -> str:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    hunks: list[list[int]] = []
    for at in (at for at, (one, other) in enumerate(zip(old, new, strict=True)) if one != other):
        first, last = max(0, at - CONTEXT_LINES), min(len(old), at + CONTEXT_LINES + 1)
        if hunks and first <= hunks[-1][1]:
            hunks[-1][1] = last
        else:
            hunks.append([first, last])
    lines = [f"--- {path}\t\n", f"+++ {path}\t\n"] if hunks else []
    for first, last in hunks:
        lines.append(f"@@ -{first + 1},{last - first} +{first + 1},{last - first} @@\n")
        for one, other in zip(old[first:last], new[first:last], strict=True):
            lines += [f" {one}"] if one == other else [f"-{one}", f"+{other}"]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
