"""The sections of a JSON or YAML file, from its indentation."""

import re
from collections.abc import Iterator, Sequence

from arreio.finding.entries import depth

MAX_DEPTH = 8

_SUFFIX = re.compile(r"(?i)\.(ya?ml|jsonc?)$")


def is_nested(path: str) -> bool:
    return _SUFFIX.search(path) is not None


def sections(
    lines: Sequence[str], start: int, end: int, most_characters: int, under: tuple[str, ...] = ()
) -> Iterator[tuple[int, int, str]]:
    """Ranges that cover the lines, each with the lines that it stands under.

    A key that holds others is a section or, if that is too long, is cut into those that it holds.
    """
    run = start
    for first, head, last in _entries(lines, start, end):
        if not any(line.strip() for line in lines[head + 1 : last]):
            continue
        if run < first:
            yield run, first, " ".join(under)
        run = last
        is_the_file = not under and lines[head].strip() in ("{", "[")
        is_long = sum(len(line) + 1 for line in lines[first:last]) > most_characters
        if (is_long or is_the_file) and len(under) < MAX_DEPTH:
            inner = list(sections(lines, head + 1, last, most_characters, (*under, lines[head].strip())))
            yield first, *inner[0][1:]
            yield from inner[1:]
        else:
            yield first, last, " ".join(under)
    if run < end:
        yield run, end, " ".join(under)


def _entries(lines: Sequence[str], start: int, end: int) -> list[tuple[int, int, int]]:
    """Where each of the outermost begins, with its comment; where its key is; and where it ends."""
    filled = [at for at in range(start, end) if lines[at].strip()[:1] not in ("", "#", "/", "}", "]")]
    heads = [at for at in filled if depth(lines[at]) <= depth(lines[filled[0]])]
    firsts = []
    for first in heads:
        while first > start and lines[first - 1].lstrip().startswith(("#", "//")):
            first -= 1
        firsts.append(first)
    return list(zip(firsts, heads, [*firsts[1:], end], strict=False))
