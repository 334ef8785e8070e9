"""Carrying out a choice on an entry: by its tool's command, or in the text."""

import re
from collections.abc import Sequence

from arreio.core.verdicts import Entry


def deciding_command(template: Sequence[str], entry: Entry, choice: str, path: str) -> list[str]:
    values = {"id": entry.id, "choice": choice, "path": path}
    return [re.sub(r"\{(id|choice|path)\}", lambda found: values[found[1]], each) for each in template]


def column_in(line: str, entry: Entry) -> int | None:
    """From 0: where the report says, or else the one place on the line that holds its text."""
    at = (entry.column or 0) - 1
    if not entry.original:
        return None
    if at >= 0 and line.startswith(entry.original, at):
        return at
    return line.index(entry.original) if line.count(entry.original) == 1 else None


def with_choice(text: str, entry: Entry, choice: str) -> str | None:
    """None if the entry's text is no longer on its line."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = text.removeprefix(mark).split("\n")
    if not entry.line or not entry.original or not 0 < entry.line <= len(lines):
        return None
    line = lines[entry.line - 1]
    if (at := column_in(line, entry)) is None:
        return None
    lines[entry.line - 1] = line[:at] + choice + line[at + len(entry.original) :]
    return mark + "\n".join(lines)
