"""Changing one setting in a file's text, in the style of what is there."""

import json

from arreio.finding.entries import SettingEntry, Span
from arreio.rewriting.lines import with_commas


def with_value(text: str, entry: SettingEntry, value: str) -> str:
    return _spliced(text, entry.value, entry.value.start, entry.value.end, _like(entry.value, value))


def with_item(text: str, entry: SettingEntry, value: str) -> str:
    last, lines = entry.items[-1], text.split("\n")
    if last.line == entry.value.line:
        gap = lines[last.line][entry.items[-2].end : last.start] if len(entry.items) > 1 else ", "
        return _spliced(text, last, last.end, last.end, gap + _like(last, value))
    line = lines[last.line]
    margin, rest = line[: last.start], line[last.end :]
    if "-" not in margin and not rest.startswith(","):
        lines[last.line] = f"{margin}{last.text},{rest}"
    lines.insert(last.line + 1, margin + _like(last, value) + "," * rest.startswith(","))
    return "\n".join(lines)


def without_item(text: str, entry: SettingEntry, item: Span) -> str:
    """One of several."""
    if item.line != entry.value.line:
        return _without_line(text, entry.path, item.line)
    at = entry.items.index(item)
    start, end = (entry.items[at - 1].end, item.end) if at else (item.start, entry.items[1].start)
    is_left_alone = len(entry.items) == 2 and entry.value.text[0] == "(" and entry.value.text[-2] != ","
    new = _spliced(text, item, entry.value.end - 1, entry.value.end - 1, ",") if is_left_alone else text
    return _spliced(new, item, start, end, "")


def without_entry(text: str, entry: SettingEntry) -> str:
    """Unchanged unless it has one line to itself."""
    line = text.split("\n")[entry.value.line]
    is_alone = "{" not in line[: entry.value.start] and line[entry.value.end :].strip(",; ")[:1] in "#/"
    is_one_line = all(each.line == entry.value.line for each in entry.items)
    return _without_line(text, entry.path, entry.value.line) if is_alone and is_one_line else text


def _like(old: Span, value: str) -> str:
    if old.text[0] == '"' or (old.text[0] == "'" and "'" in value) or " #" in value or ": " in value:
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}'" if old.text[0] == "'" else value


def _spliced(text: str, where: Span, start: int, end: int, new: str) -> str:
    lines = text.split("\n")
    lines[where.line] = lines[where.line][:start] + new + lines[where.line][end:]
    return "\n".join(lines)


def _without_line(text: str, path: str, at: int) -> str:
    lines = text.split("\n")
    new = "\n".join(lines[:at] + lines[at + 1 :])
    return with_commas(new) if path.lower().endswith(".json") else new
