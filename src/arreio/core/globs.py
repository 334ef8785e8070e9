"""Glob patterns over paths, matched without backtracking."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from fnmatch import translate

from arreio.core.errors import ToolError

MAX_ALTERNATIVES = 256
MAX_PATTERN_CHARACTERS = 1000

Segment = re.Pattern[str] | None
"""One name in a path. `None` is `**`: any number of names."""


def segments(parts: Sequence[str], flags: int = 0) -> list[Segment]:
    return [None if part == "**" else re.compile(translate(part), flags) for part in parts]


def glob_matcher(pattern: str) -> Callable[[str], bool]:
    """`*`, `?`, `[a-z]`, `{a,b}` and `**`. A pattern without a slash matches at any depth."""
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise ToolError(f"The pattern is over {MAX_PATTERN_CHARACTERS} characters. Use a shorter one.")
    alternatives = []
    for each in expand_braces(unicodedata.normalize("NFC", pattern)):
        parts = [part for part in (each if "/" in each else f"**/{each}").split("/") if part not in ("", ".")]
        if each.endswith("/"):
            parts.append("**")
        if parts[-1:] == ["**"]:
            parts.append("*")
        alternatives.append(segments(parts))

    def matches(path: str) -> bool:
        names = unicodedata.normalize("NFC", path).split("/")
        return any(matches_names(parts, names) for parts in alternatives)

    return matches


def expand_braces(pattern: str) -> list[str]:
    pending, expanded = [pattern], []
    while pending:
        each = pending.pop()
        if group := re.search(r"\{([^{}]*,[^{}]*)\}", each):
            pending += [each[: group.start()] + one + each[group.end() :] for one in group[1].split(",")]
        else:
            expanded.append(each)
        if len(pending) + len(expanded) > MAX_ALTERNATIVES:
            raise ToolError(f"The pattern has over {MAX_ALTERNATIVES} alternatives. Use a simpler one.")
    return expanded


def matches_names(parts: Sequence[Segment], names: Sequence[str]) -> bool:
    """Tracks every depth reached at once, so that many `**` cost no backtracking."""
    reached = {0}
    for part in parts:
        if part is None:
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(names) and part.match(names[at])}):
            return False
    return len(names) in reached
