"""Cutting a file into passages that a small model can read and write out again."""

import re
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from arreio.finding.nesting import is_nested, sections
from arreio.finding.outline import functions
from arreio.finding.passages import Passage
from arreio.finding.words import TOKEN

PASSAGE_CHARACTERS = 450
LONGEST_BLOCK = PASSAGE_CHARACTERS * 3 // 2
MAX_COMMENT_LINES = 10
FUNCTION_CHARACTERS = 2400
"""A longer function is cut like plain text."""

_COMMENT = re.compile(r"\s*(#|//|/?\*|@)")
_CONSTANT = re.compile(r"(?m)^(?:export )?(?:const )?([A-Z][A-Z\d_]+) = .{1,200}")
_HEADING = re.compile(r"#{1,6} \S|\[[^\]]+\]+\s*$")


def cut(path: str, text: str) -> list[Passage]:
    """Every line that is not blank is in exactly one passage."""
    lines = text.removesuffix("\n").split("\n")
    if is_nested(path) and len(text) > PASSAGE_CHARACTERS // 2:
        return [
            replace(passage, under=under)
            for first, last, under in sections(lines, 0, len(lines), LONGEST_BLOCK)
            for passage in _runs(path, lines, first, last)
        ]
    passages: list[Passage] = []
    done = 0
    constants = {found[1]: found[0] for found in _CONSTANT.finditer(text)}
    for function in functions(path, text):
        if len(function.text) <= FUNCTION_CHARACTERS:
            above = comment_above(lines[done : function.first - 1])
            above += [constants[name] for name in TOKEN.findall(function.text) if name in constants]
            passages += _runs(path, lines, done, function.first - 1)
            passages.append(replace(function, under=" ".join(dict.fromkeys(above))))
            done = function.last
    return [*passages, *_runs(path, lines, done, len(lines))]


def comment_above(lines: list[str]) -> list[str]:
    """The last of them, as far as they are comments or decorators."""
    return [*takewhile(_COMMENT.match, reversed(lines[-MAX_COMMENT_LINES:]))][::-1]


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
        if size and (is_blank or size + len(lines[at]) > LONGEST_BLOCK):
            yield first, at
            size = 0
        if not is_blank:
            first = first if size else at
            size += len(lines[at]) + 1
    if size:
        yield first, end
