"""Command patterns, in which `*` stands for any text. Matching is linear."""

UNKNOWN = "\0"
"""In a command's text: something that only the shell will know, such as a variable's value."""


def matches(pattern: str, text: str, wildcard: str = "*") -> bool:
    first, *rest = pattern.split(wildcard)
    if not rest:
        return pattern == text
    *middle, last = rest
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True


def host_matches(pattern: str, host: str) -> bool:
    """A leading `*.` stands for any subdomains. Any other `*` stays within one label of the name."""
    if pattern.partition(":")[0] == "*":
        return matches(pattern, host)
    wanted, labels = pattern.split("."), host.split(".")
    if pattern.startswith("*.") and len(labels) >= len(wanted):
        labels = labels[-len(wanted) :]
    return len(wanted) == len(labels) and all(map(matches, wanted, labels))


def could_match(pattern: str, text: str) -> bool:
    """Whether some value of the text's unknown parts would make it match."""
    if UNKNOWN not in text:
        return matches(pattern, text)
    if "*" not in pattern:
        return matches(text, pattern, UNKNOWN)
    # With a wildcard on each side, each can swallow the other's middle. Only the ends must agree.
    ours, theirs = pattern.split("*"), text.split(UNKNOWN)
    starts_agree = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return starts_agree and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
