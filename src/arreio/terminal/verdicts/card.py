"""One entry, drawn in its context."""

import re

from msgspec.structs import replace
from prompt_toolkit.formatted_text import StyleAndTextTuples

from arreio.core.verdicts import Entry
from arreio.display.verdicts import one_line, place_of
from arreio.terminal.verdicts.decisions import read_small_file
from arreio.terminal.verdicts.walk import Walk
from arreio.verdicts.applying import column_in

LINES_AROUND = 2
CHARACTERS_AROUND = 150
BAR_WIDTH = 20
STYLE = {"review": "ansiyellow", "fix": "ansigreen", "aside": "ansibrightblack", "error": "ansired"}


def card(walk: Walk, problem: str) -> StyleAndTextTuples:
    total, done = len(walk.entries), len(walk.decided)
    bar = f"{'█' * (done * BAR_WIDTH // total):░<{BAR_WIDTH}} {done} of {total} decided\n\n"
    parts: StyleAndTextTuples = [("", bar)]
    if walk.is_at_end:
        parts.append(("", "That was the last entry.\n\nb back   q quit"))
    else:
        parts += _entry(walk)
    return [*parts, ("class:error", f"\n\n{one_line(problem)}" if problem else "")]


def _entry(walk: Walk) -> StyleAndTextTuples:
    entry = walk.entries[walk.at]
    parts: StyleAndTextTuples = [
        (f"class:{entry.verdict.lower()}", entry.verdict),
        ("bold", f" {one_line(place_of(entry))}"),
        ("class:aside", f"  {one_line(entry.reason[:300])}\n\n"),
        *_context(walk, walk.decisions.moved(entry)),
        ("", "\n"),
    ]
    for at, choice in enumerate(walk.choices):
        is_selected = at == walk.selected
        parts.append(
            (
                "bold" if is_selected else "",
                f"{'>' if is_selected else ' '} {at + 1} {one_line(choice[:300])}",
            )
        )
        parts.append(("class:aside", "  as written\n" if choice == entry.original else "\n"))
    keys = ["Enter or a number takes it"] if walk.choices else []
    keys += ["k keep", "s skip", "b back", "q quit"]
    parts.append(("", f"\n{'   '.join(keys)}"))
    if (alike := len(walk.alike())) > 1:
        take = "a take it for all, " if walk.choices else ""
        parts.append(("", f"\n{alike} are like this one: {take}K keep all"))
    return parts


def _context(walk: Walk, entry: Entry) -> StyleAndTextTuples:
    """From the file as it now is, or else from the report."""
    content = read_small_file(walk.decisions.file_of(entry)) or b""
    lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig", "replace"))
    number = entry.line or 0
    if not 0 < number <= len(lines) or column_in(lines[number - 1], entry) is None:
        return _marked(entry.context or entry.original or "", replace(entry, column=None))
    parts: StyleAndTextTuples = []
    for each in range(max(1, number - LINES_AROUND), min(len(lines), number + LINES_AROUND) + 1):
        parts.append(("class:aside", f"{each:>5} │ "))
        line = lines[each - 1]
        parts += _marked(line, entry) if each == number else [("class:aside", f"{_start(line)}\n")]
    return parts


def _marked(line: str, entry: Entry) -> StyleAndTextTuples:
    if (at := column_in(line, entry)) is None:
        return [("", f"{_start(line)}\n")]
    end = at + len(entry.original or "")
    before = line[:at] if at <= CHARACTERS_AROUND else f"…{line[at - CHARACTERS_AROUND : at]}"
    return [("", _shown(before)), ("reverse", f"«{_start(line[at:end])}»"), ("", f"{_start(line[end:])}\n")]


def _start(text: str) -> str:
    return _shown(text if len(text) <= CHARACTERS_AROUND else f"{text[:CHARACTERS_AROUND]}…")


def _shown(text: str) -> str:
    return one_line(text).replace("\t", "    ")
