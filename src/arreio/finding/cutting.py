"""Cutting a file into passages that a small model can read and write out again."""

import re
from collections.abc import Iterator

from arreio.finding.outline import functions
from arreio.finding.passages import Passage

PASSAGE_CHARACTERS = 450
FUNCTION_CHARACTERS = 2400
"""A longer function is cut like plain text."""

_HEADING = re.compile(r"#{1,6} \S|\[[^\]]+\]+\s*$")


def cut(path: str, text: str) -> list[Passage]:
    """Every line that is not blank is in exactly one passage."""
    lines = text.removesuffix("\n").split("\n")
    passages: list[Passage] = []
    done = 0
    for function in functions(path, text):
        if len(function.text) <= FUNCTION_CHARACTERS:
            passages += [*_runs(path, lines, done, function.first - 1), function]
            done = function.last
    return [*passages, *_runs(path, lines, done, len(lines))]


def _runs(path: str, lines: list[str], start: int, end: int) -> Iterator[Passage]:
    """Paragraphs are joined while they fit. A heading or a section starts a new passage, unless all fits."""
    is_whole = sum(map(len, lines[start:end])) <= PASSAGE_CHARACTERS // 2
    first = last = size = 0
    for block_first, block_last in _blocks(lines, start, end):
        block_size = sum(len(line) + 1 for line in lines[block_first:block_last])
        is_only_a_heading = last - first == 1 and _HEADING.match(lines[first])
        is_new_subject = _HEADING.match(lines[block_first]) and not is_whole
        if size and not is_only_a_heading and (is_new_subject or size + block_size > PASSAGE_CHARACTERS):
            yield Passage(path, first + 1, last, "\n".join(lines[first:last]))
            size = 0
        if not size:
            first = block_first
        last, size = block_last, size + block_size
    if size:
        yield Passage(path, first + 1, last, "\n".join(lines[first:last]))


def _blocks(lines: list[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Runs of lines that are not blank, none much longer than a passage."""
    first, size = start, 0
    for at in range(start, end):
        is_blank = not lines[at].strip()
        if size and (is_blank or size + len(lines[at]) > PASSAGE_CHARACTERS * 3 // 2):
            yield first, at
            size = 0
        if not is_blank:
            first = first if size else at
            size += len(lines[at]) + 1
    if size:
        yield first, end
