"""Finding reports in a program's output, whatever surrounds them, in time linear in its size."""

import json

import msgspec
from msgspec import Struct

from arreio.core.patterns import lazy_pattern
from arreio.core.text import shorten
from arreio.core.verdicts import Report

MAX_FALSE_STARTS = 100
"""Each can cost a pass over the text."""

_MARK = lazy_pattern(r'"schema"\s*:\s*"verdict\\?/1"')
# For reversed text, in which an escaped quote comes before its backslash.
_STRING_OR_BRACE = lazy_pattern(r'"(?>[^"\n]++|"(?=\\))*+"?|[{}]')
_ENDS_LINE = lazy_pattern(r"[ \t\r]*(?:\n|\Z|\{)")
_SURROGATE = lazy_pattern(r"\\u[dD][89a-fA-F]")
_read_json = json.JSONDecoder().raw_decode


class FoundReports(Struct):
    """A program's output, split into its reports and the ordinary text around them."""

    reports: list[Report] = []
    problems: list[str] = []
    """Why something that claims to be a report is not one."""
    around: list[str] = []
    """The text before, between and after them."""

    @property
    def rest(self) -> str:
        return joined(self.around)


def joined(pieces: list[str]) -> str:
    return "\n".join(piece.strip("\r\n").rstrip() for piece in pieces if piece.strip())


def find_reports(text: str) -> FoundReports:
    """A report starts a line, or is whole and ends one. Anywhere else it is only being quoted."""
    found = FoundReports()
    taken = searched = false_starts = 0
    while false_starts < MAX_FALSE_STARTS and (mark := _MARK.search(text, searched)):
        start = _opening_brace(text, searched, mark.start())
        searched = mark.end()
        if start is None:
            continue
        report, end = _read(text, start)
        starts_line = not text[max(text.rfind("\n", taken, start), taken) : start].strip()
        is_whole = isinstance(report, Report)
        if not starts_line and not (is_whole and _ENDS_LINE.match(text, end)):
            false_starts += 1
            continue
        if isinstance(report, Report):
            found.reports.append(report)
        else:
            found.problems.append(report)
            false_starts += 1
        found.around.append(text[taken:start])
        taken = searched = max(end, searched)
    found.around.append(text[taken:])
    return found


def _opening_brace(text: str, floor: int, key: int) -> int | None:
    """Of the object that holds this key, which need not be its first."""
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text[floor:key][::-1]):
        if token[0] == "}":
            depth += 1
        elif token[0] == "{":
            depth -= 1
        if depth < 0:
            return key - token.end()
    return None


def _read(text: str, start: int) -> tuple[Report | str, int]:
    """The report or what is wrong with it, and where reading stopped."""
    try:
        value, end = _read_json(text, start)
    except json.JSONDecodeError as error:
        line = text.count("\n", start, error.pos) + 1
        return f"its JSON is cut or broken at line {line}: {error.msg.removesuffix(' at')}", error.pos
    except (ValueError, RecursionError):
        return "its JSON nests too deeply, or has too long a number", start
    try:
        if _SURROGATE.search(text, start, end):  # Half a pair could be neither stored nor sent.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return msgspec.convert(value, Report), end
    except (msgspec.ValidationError, RecursionError) as error:
        return shorten(str(error), 200), end
