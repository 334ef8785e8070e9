"""Which settings a request may be about: those that fit its words well, and can take what it gives."""

import re
from collections.abc import Callable

from arreio.finding.entries import SettingEntry
from arreio.finding.search import Found
from arreio.finding.words import plain
from arreio.rewriting.given import NUMBER, TEXT, shape_of
from arreio.rewriting.setting_changes import SettingChange, change_to
from arreio.rewriting.syntax import syntax_error

OF_THE_BEST = 0.6
CLOSE = 0.85
"""Shares of the best score: of any passage or setting, and of a setting that can take the change."""
MAX_CHOICES = 4
_IS_ABOUT_CODE = re.compile(
    r"\w\(|(?<![\w-])--\w|[a-z]error\b|\b(function|method|param\w*|argument|returns?|throws?|fix|bug|docstring"
    r"|comment|funcao|metodo|retorn\w+|consert\w+|corri[gj]\w+)\b"
)


def likely_settings(found: Found, request: str) -> list[SettingEntry]:
    """Best first. None if the request is about what code does."""
    return [each.entry for each in found.settings if each.score >= _weakest(found, request)]


def setting_changes(found: Found, request: str, read: Callable[[str], str]) -> list[SettingChange]:
    """The likeliest, and any that fit nearly as well. None if too many do."""
    weakest = _weakest(found, request)
    changes: list[SettingChange] = []
    for match in found.settings:
        entry = match.entry
        if match.score >= weakest and (match.is_named or _stands_out(entry, found)):
            old = read(entry.path)
            change = change_to(entry, old, request)
            if change and change.text != old and not syntax_error(entry.path, change.text):
                weakest = max(weakest, CLOSE * match.score)
                changes.append(change)
    return changes if len(changes) <= MAX_CHOICES else []


def _weakest(found: Found, request: str) -> float:
    if _IS_ABOUT_CODE.search(plain(request).lower()):
        return float("inf")
    scores = [each.score for each in found.settings[:1]] + [each.score for each in found.passages[:1]]
    return OF_THE_BEST * max(scores, default=0)


def _stands_out(entry: SettingEntry, found: Found) -> bool:
    """As a list does, or the one switch or address of a section that the request names."""
    shape = shape_of(entry.value.bare)
    section = [each.entry for each in found.settings if each.entry.section == entry.section]
    is_alone = sum(shape_of(each.value.bare) == shape for each in section) == 1
    return bool(entry.items) or (is_alone and shape not in (TEXT, NUMBER))
