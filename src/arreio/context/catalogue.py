"""Listing skills and subagents within a share of the window, and finding those that the list leaves out."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TypeVar

from arreio.core.messages import Section
from arreio.core.ranking import ranked
from arreio.core.text import shorten

WINDOW_TOKENS_FOR_A_CHARACTER = 5.5
"""Names take about three characters a token, so both lists stay near a sixteenth of the window."""
SHORTEST_DESCRIPTION = 30
LONGEST_LINE = 1024
FOUND_AT_ONCE = 5

Entries = Sequence[tuple[str, str]]
"""Names with their descriptions."""
T = TypeVar("T")


def lookup_key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().removeprefix("/").casefold()


def full_key(known: Mapping[str, object], name: str) -> str:
    """A plugin's name before it may be left out, or be that of a plugin whose files were copied in."""
    key = lookup_key(name)
    if key in known:
        return key
    longer = [each for each in known if each.endswith(f":{key}")]
    if len(longer) == 1:
        return longer[0]
    shorter = key.partition(":")[2]
    return shorter if shorter in known else key


def named(known: Mapping[str, T], name: str) -> T | None:
    return known.get(full_key(known, name))


def catalogues(skills: Entries, roles: Entries, window: int) -> list[Section]:
    """Each takes what the other leaves, and the roles at least a third."""
    room = int(window / WINDOW_TOKENS_FOR_A_CHARACTER)
    for_roles = max(room // 3, room - sum(len(name) + len(text) + 5 for name, text in skills))
    kinds = _listed("subagents", "Subagent types:", "subagent_type", roles, for_roles)
    room -= sum(len(each.text) for each in kinds)
    return [*_listed("skills", "Skills (load one with Skill when it fits):", "skill", skills, room), *kinds]


def nearest(query: str, entries: Entries) -> str:
    """What a model is told when it names none: the likeliest, or else some names."""
    if found := ranked(query, entries)[:FOUND_AT_ONCE]:
        return "The nearest are:" + "".join(
            f"\n- {entries[at][0]}: {shorten(entries[at][1], 200)}" for at in found
        )
    return f"Try other keywords, or one of: {shorten(', '.join(name for name, _ in entries), 600) or 'none'}."


def _listed(source: str, heading: str, field: str, entries: Entries, room: int) -> list[Section]:
    if not entries:
        return []
    entries, room = sorted(entries), room - len(heading)
    left = room - sum(len(name) + 5 for name, _ in entries)
    sizes = sorted(len(text) for _, text in entries)
    while len(sizes) > 1 and sizes[0] * len(sizes) < left:  # A short description leaves more for the others.
        left -= sizes.pop(0)
    share = min(left // len(sizes), LONGEST_LINE)
    if share >= SHORTEST_DESCRIPTION:
        return [
            Section(
                source, "\n".join([heading, *(f"- {name}: {shorten(text, share)}" for name, text in entries)])
            )
        ]
    search = f"To search all {len(entries)}, give keywords as {field}."
    return [Section(source, "\n".join([heading, *_names_only(entries, room - len(search)), search]))]


def _names_only(entries: Entries, room: int) -> list[str]:
    """A line for each plugin, each with an equal part of the room that is left."""
    split = sorted(name.rpartition(":")[::2] for name, _ in entries)
    groups = [(prefix, [name for _, name in names]) for prefix, names in groupby(split, lambda each: each[0])]
    lines = []
    for at, (prefix, names) in enumerate(sorted(groups, key=lambda each: len("".join(each[1])))):
        line = (f"- from {prefix}: " if prefix else "- ") + ", ".join(names)
        share = max(room // (len(groups) - at), min(room, 60))
        if len(line) >= share:
            line = line[: max(share - 4, 0)].rpartition(", ")[0]
            line += ", …" if line else ""
        lines += [line] if line else []
        room -= len(line) + 1
    return sorted(lines)
