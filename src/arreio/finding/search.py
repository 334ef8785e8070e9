"""The passages that a request is about. One that is beside the point misleads, so a weak match gives none."""

import os
import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.finding.cutting import FUNCTION_CHARACTERS, comment_above, cut
from arreio.finding.entries import SettingEntry, entries
from arreio.finding.nesting import is_nested
from arreio.finding.outline import language_of
from arreio.finding.passages import Passage, read_text
from arreio.finding.scoring import Scorer
from arreio.finding.words import asks_for_a_release, stems
from arreio.safety.checks.patterns import is_test

MAX_REQUEST_CHARACTERS = 2000
MAX_FILES_READ = 20
MAX_PASSAGES = 8
MAX_SETTINGS = 20
MAX_SETTINGS_READ = 1000
MAX_SHOWN = 3
SHOWN_CHARACTERS = 1500
WHOLE_CHARACTERS = 600
NEARLY = 0.6
WEAKEST = 0.6
"""In units of one word that only one file has."""
STRONG = 1.5
"""A match with this score has more than one telling word of the request."""
IN_CODE = 0.8
"""People change a settings file more often than a constant."""

_IS_PROSE = re.compile(r"(?i)\.(md|rst|txt|adoc)$")
_IS_NOISE = re.compile(
    r"(?i)(\.lock|-lock\.\w+|\.min\.\w+|\.map|\.svg|\.log|\.example|\.sample)$|(^|/)(changelog|licen[sc]e)[^/]*$"
)
_SPECIAL_FILES = (
    (
        re.compile(r"(^|/)\.(github|gitlab|circleci)"),
        re.compile(r"(?i)\b(ci|workflow|actions?|pipeline|git(hub|lab)|jobs?|matri[xz]|template)\b"),
    ),
    (
        re.compile(r"(?i)(^|/)(locales?|i18n|lang|translations)/"),
        re.compile(r"""(?i)["“]|\b(messag|text|word|say|label|translat|mensage|aviso|frase|diz|tradu)"""),
    ),
)
"""Files that are full of everyday words, and what a request says when it is about them."""
_IMPORTS = re.compile(r"(?m)^(import |from |module\.exports = .*\}|const .* = require\().*")
_REMARKS = re.compile(r'''(?s:""".*?""")|(?m:^\s*(#|//|/?\*|@|\}|.use strict|(export )?class .*[:{]$).*)''')
_LINKS = re.compile(r"(?m)^(#+ .*|[-*] \[.*\]\(.*\))$")
_HEADING = re.compile(r'(?:"""|/\*+|//|#(?!!))\s*.{0,200}')
_FOR_A_TEST = re.compile(
    r"(?i)\b(add|write|new|need|update|change|which|what|in the|adicion\w+|escrev\w+|cri[ae]|qua\w+|nos?) "
    r"(\w+ ){0,3}test|\btest_"
)
_FOR_A_FUNCTION = re.compile(r"(?i)\b(wh(at|ich)|qual|que) (function|method|fun[cç][aã]o|m[eé]todo)\b")
_FOR_SETTINGS = re.compile(r"(?i)config|settings|constants")
_CRASH = re.compile(
    r"(?i:\b(crash|traceback|exception|throws|raises|quebra|estoura|bug\b|fix (it|that|this)|consert))"
    r"|[a-z]Error\b"
)
_SPARED = re.compile(
    r"(?i)\b(leave [^,.;]{1,60} (alone|as (it |they )?(is|are)|untouched)"
    r"|(don.?t (touch|change)|sem mexer|n[aã]o mex[ae]r?) [^,.;]+|I.ll do [^,.;]+)"
)


class Match(Struct, frozen=True):
    """A passage, and how well it fits."""

    passage: Passage
    score: float


class SettingMatch(Struct, frozen=True):
    """A setting, and how well it fits."""

    entry: SettingEntry
    score: float
    is_named: bool
    """The request has a word of its own key, comment or value, and not only of its section."""


class Found(Struct, frozen=True):
    """Each best first."""

    passages: list[Match]
    settings: list[SettingMatch]
    """Only for a change."""


def named_files(request: str, files: Sequence[str]) -> list[str]:
    """Those whose path the request gives or, failing that, whose name. Letter case counts only for a tie."""
    request = unicodedata.normalize("NFC", request[:MAX_REQUEST_CHARACTERS])
    folded = request.casefold()

    def is_in(name: str) -> bool:
        name = (name if name.isascii() else unicodedata.normalize("NFC", name)).casefold()
        return name in folded and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", folded))

    def is_named(path: str) -> bool:
        name = path.rpartition("/")[2]
        base = name.partition(".")[0]
        if base.isascii() and base.lower() not in folded:  # Settles nearly every file, and quickly.
            return False
        return is_in(name) or (base.isupper() and len(base) > 3 and is_in(base))  # As in README.

    named = [path for path in files if is_named(path)]
    exact = {path.rpartition("/")[2] for path in named if is_in(path)}
    return [path for path in named if is_in(path) or path.rpartition("/")[2] not in exact]


def search(
    project: Path, files: Sequence[str], request: str, cancel: Cancel, to_change: bool = False
) -> Found:
    """A change is seldom meant for the docs or the tests, unless it says so."""
    request = request[:MAX_REQUEST_CHARACTERS]
    words = _SPARED.sub("", request)
    named = named_files(words + " CHANGELOG" * asks_for_a_release(request), files)[:MAX_FILES_READ]
    for path in named:  # The name has done its work, and would favour passages that mention it.
        words = words.replace(path, " ").replace(os.path.basename(path), " ")
    scorer = Scorer(project, files, words, cancel)
    matches, settings = [], []
    for path in named or scorer.likely_files(MAX_FILES_READ):
        weight = 1 if named else _prior(path, request, scorer.wanted, to_change)
        text = read_text(project, path) or ""
        heading = _HEADING.match(text) if language_of(path) else None
        title = os.path.splitext(path)[0] + (f" {heading[0]}" if heading else "")
        if to_change:
            worth = weight * (IN_CODE if language_of(path) and not _FOR_SETTINGS.search(path) else 1)
            settings += [
                SettingMatch(entry, scorer.score_of_setting(entry, title) * worth, scorer.names(entry))
                for entry in islice(entries(path, text), MAX_SETTINGS_READ)
            ]
        for passage in cut(path, text):
            if len(passage.text) <= FUNCTION_CHARACTERS:
                kind = 0.5 if _FOR_A_FUNCTION.search(request) and not passage.name else 1
                matches.append(Match(passage, _score(passage, title, scorer) * weight * kind))
    matches.sort(key=lambda each: -each.score)
    matches = _with_callees(matches, scorer)
    settings.sort(key=lambda each: -each.score)
    return Found(
        [each for each in matches[:MAX_PASSAGES] if named or each.score >= WEAKEST],
        [each for each in settings[:MAX_SETTINGS] if each.score >= WEAKEST],
    )


def _score(passage: Passage, title: str, scorer: Scorer) -> float:
    """An import only mentions a name, and a comment or a heading alone is about something else."""
    is_code = language_of(passage.path)
    text = _IMPORTS.sub("", passage.text) if is_code else passage.text
    substance = 1 if (_REMARKS if is_code else _LINKS).sub("", text).strip() else 0.4
    return scorer.score(replace(passage, text=text), title) * substance


def _with_callees(matches: list[Match], scorer: Scorer) -> list[Match]:
    """The words are often in a line that only shows a result. The function that it calls does the work."""
    if not matches or not matches[0].passage.name:
        return matches
    best, *rest = matches
    line = max(best.passage.text.split("\n"), key=lambda each: scorer.weight_of(stems(each)))
    called = set(re.findall(r"(\w+)\(", line))
    rest = [
        Match(each.passage, each.score + best.score / 2)
        if each.passage.name in called and scorer.weight_of(stems(each.passage.name))
        else each
        for each in rest
    ]
    return sorted([best, *rest], key=lambda each: -each.score)


def _prior(path: str, request: str, wanted: set[str], to_change: bool) -> float:
    if is_test(path):
        return 1 if _FOR_A_TEST.search(request) else 0.4
    for pattern, subject in _SPECIAL_FILES:
        if pattern.search(path):
            return 1 if subject.search(request) else 0.6
    if _IS_NOISE.search(path):
        return 1 if wanted & stems(os.path.basename(path)) else 0.4
    if _IS_PROSE.search(path) and to_change:
        return 1 if wanted & {"doc", "documentation", "documentaca"} else 0.3
    return 0.6 if to_change and not language_of(path) and _CRASH.search(request) else 1


def widened(project: Path, passage: Passage, most_characters: int, with_data: bool = False) -> Passage:
    """The whole of a short source file, so that its constants and helpers are seen too."""
    text = (read_text(project, passage.path) or "").rstrip("\n")
    hangs_together = language_of(passage.path) or (with_data and is_nested(passage.path))
    is_whole = hangs_together and 0 < len(text) <= most_characters
    return Passage(passage.path, 1, text.count("\n") + 1, text) if is_whole else passage


def worth_showing(project: Path, matches: Sequence[Match]) -> list[Passage]:
    """The best, and those nearly as good while they fit."""
    close = [each.passage for each in matches if each.score >= NEARLY * matches[0].score]
    shown: list[Passage] = []
    room = SHOWN_CHARACTERS
    for passage in dict.fromkeys(widened(project, each, WHOLE_CHARACTERS, with_data=True) for each in close):
        room -= len(passage.text)
        if shown and (room < 0 or len(shown) == MAX_SHOWN):
            break
        shown.append(_with_comment(project, passage))
    return shown


def _with_comment(project: Path, passage: Passage) -> Passage:
    lines = (read_text(project, passage.path) or "").split("\n")[: passage.first - 1] if passage.name else []
    above = comment_above(lines)
    return replace(passage, first=passage.first - len(above), text="\n".join([*above, passage.text]))
