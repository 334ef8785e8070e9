"""The passages that a request is about. One that is beside the point misleads, so a weak match gives none."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.finding.cutting import FUNCTION_CHARACTERS, PASSAGE_CHARACTERS, cut
from arreio.finding.index import files_with
from arreio.finding.outline import language_of
from arreio.finding.passages import Passage, read_text
from arreio.finding.words import ROOT_LETTERS, asks_for_a_release, quoted_texts, stems, telling_stems
from arreio.safety.checks.patterns import is_test

MAX_REQUEST_CHARACTERS = 2000
MAX_FILES_READ = 20
MAX_PASSAGES = 8
MAX_SHOWN = 3
SHOWN_CHARACTERS = 1500
WHOLE_CHARACTERS = 600
NEARLY = 0.6
ROOT_WEIGHT = 0.5
OLD_NUMBER_WEIGHT = 1.5
SHORTEST_ROOT = 3
WEAKEST = 0.9
WEAKEST_TO_CHANGE = 0.6
"""Both in units of one word that only one file has. The model can leave a wrong passage unchanged."""

_IS_PROSE = re.compile(r"(?i)\.(md|rst|txt|adoc)$")
_IS_NOISE = re.compile(
    r"(?i)(\.lock|-lock\.\w+|\.min\.\w+|\.map|\.svg|\.log|\.example|\.sample)$|(^|/)(changelog|licen[sc]e)[^/]*$"
)
_PLUMBING = re.compile(r'(?s:""".*?""")|(?m:^(import|from|module\.exports|const .* = require\().*)')
_LINKS = re.compile(r"(?m)^(#+ .*|[-*] \[.*\]\(.*\))$")
_HEADING = re.compile(r'(?:"""|/\*+|//|#(?!!))\s*.{0,200}')
_NUMBER = re.compile(r"(?<![\w.])\d+(?!\w|\.\d)")
_FOR_A_TEST = re.compile(
    r"(?i)\b(add|write|new|need|update|change|which|what|in the|adicion\w+|escrev\w+|cri[ae]|qua\w+|nos?) "
    r"(\w+ ){0,3}test|\btest_"
)
_CRASH = re.compile(r"(?i:\b(crash|traceback|exception|throws|raises|quebra|estoura))|[a-z]Error\b")
_IDENTIFIER = re.compile(r"\b(?:\w+_\w+|[a-z]+[A-Z]\w*|[A-Z]{3,})\b")
_DEFINED = re.compile(
    r"""(?m)^[ \t]*(?:export |const |let |class |#+ |\[+|- )*["']?([\w. -]{1,60})["']?[ \t]*[:=\](]"""
)


class Match(Struct, frozen=True):
    """A passage, and how well it fits."""

    passage: Passage
    score: float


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
        return is_in(name) or (base.isupper() and len(base) > 3 and is_in(base))  # As in README.

    named = [path for path in files if is_named(path)]
    exact = {path.rpartition("/")[2] for path in named if is_in(path)}
    return [path for path in named if is_in(path) or path.rpartition("/")[2] not in exact]


def search(
    project: Path, files: Sequence[str], request: str, cancel: Cancel, to_change: bool = False
) -> list[Match]:
    """Best first. A change is seldom meant for the docs or the tests, unless it says so."""
    request = request[:MAX_REQUEST_CHARACTERS]
    named = named_files(request + " CHANGELOG" * asks_for_a_release(request), files)[:MAX_FILES_READ]
    scorer = _Scorer(project, files, request, named, cancel)
    matches = []
    for path in named or scorer.likely_files():
        weight = 1 if named else _prior(path, request, scorer.wanted, to_change)
        text = read_text(project, path) or ""
        heading = _HEADING.match(text) if language_of(path) else None
        title = os.path.splitext(path)[0] + (f" {heading[0]}" if heading else "")
        for passage in cut(path, text):
            if len(passage.text) <= FUNCTION_CHARACTERS:
                plumbing = _PLUMBING if language_of(path) else _LINKS
                substance = 1 if plumbing.sub("", passage.text).strip() else 0.4
                matches.append(Match(passage, scorer.score(passage, title) * weight * substance))
    matches.sort(key=lambda each: -each.score)
    matches = _with_callees(matches, scorer)
    weakest = WEAKEST_TO_CHANGE if to_change else WEAKEST
    return [each for each in matches[:MAX_PASSAGES] if named or each.score >= weakest]


def _with_callees(matches: list[Match], scorer: "_Scorer") -> list[Match]:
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
    if _IS_NOISE.search(path):
        return 1 if wanted & stems(os.path.basename(path)) else 0.4
    if _IS_PROSE.search(path) and to_change:
        return 1 if wanted & {"doc", "documentation", "documentaca"} else 0.3
    return 0.6 if to_change and not language_of(path) and _CRASH.search(request) else 1


class _Scorer:
    """Weighs each word of the request by how few files have it, and by where a passage has it."""

    def __init__(
        self, project: Path, files: Sequence[str], request: str, named: list[str], cancel: Cancel
    ) -> None:
        for path in named:  # The name has done its work, and would favour passages that mention it.
            request = request.replace(path, " ").replace(os.path.basename(path), " ")
        self.wanted = telling_stems(request)
        self._literals = {*quoted_texts(request), *_IDENTIFIER.findall(request)}
        # Of several numbers, the last is usually the new value. The others are in the text now.
        self._old_numbers = {each for each in _NUMBER.findall(request)[:-1] if len(each) > 1}
        keys = {key for each in self.wanted for key in (f"{each} ", _root(each))}
        self._holders = files_with(project, files, sorted(keys), cancel)
        rarest = math.log(1 + len(files))
        self._rarity = {
            key: math.log(1 + len(files) / len(holders)) / rarest if holders else 0
            for key, holders in self._holders.items()
        }

    def likely_files(self) -> list[str]:
        totals: Counter[str] = Counter()
        weights = {key: round(1000 * rarity) for key, rarity in self._rarity.items()}
        for key, holders in self._holders.items():
            for path in holders:
                totals[path] += weights[key]
        best = sorted(totals, key=lambda path: (-totals[path], path))[: MAX_FILES_READ * 10]
        # A long file has more words by chance, so its name counts for more than they do.
        best.sort(key=lambda path: -totals[path] / 1000 - 2 * self.weight_of(stems(path)))
        return best[:MAX_FILES_READ]

    def score(self, passage: Passage, title: str) -> float:
        """`title` says what its file is about."""
        text = passage.text
        names = [passage.name] if passage.name else _DEFINED.findall(text)
        best_name = max((self._fit(stems(name)) for name in names), default=0)
        literals: float = sum(literal in text for literal in self._literals)
        literals += OLD_NUMBER_WEIGHT * len(self._old_numbers.intersection(_NUMBER.findall(text)))
        defines = sum(name.strip().rpartition(".")[2] in self._literals for name in names)
        total = self.weight_of(stems(f"{text} {passage.name} {title}")) + 0.3 * self.weight_of(stems(title))
        return (total + best_name + literals + min(defines, 1)) / (1 + len(text) / PASSAGE_CHARACTERS / 12)

    def _fit(self, name: set[str]) -> float:
        """High for a name that the request spells out whole."""
        roots = {_root(each) for each in self.wanted}
        return self.weight_of(name) * sum(_root(each) in roots for each in name) / max(len(name), 1)

    def weight_of(self, present: set[str]) -> float:
        roots = {_root(each) for each in present}
        starts = {each[:SHORTEST_ROOT] for each in present}
        total = 0.0
        for each in sorted(self.wanted):
            if each in present:
                total += self._rarity[f"{each} "] * (0.5 if each.isdigit() else 1)
            elif _root(each) in roots or _root(each) in starts:
                total += ROOT_WEIGHT * self._rarity[_root(each)]
        return total


def _root(stem: str) -> str:
    return stem[:ROOT_LETTERS] if len(stem) >= SHORTEST_ROOT and not stem.isdigit() else f"{stem} "


def widened(project: Path, passage: Passage, most_characters: int) -> Passage:
    """The whole of a short source file, so that its constants and helpers are seen too."""
    text = (read_text(project, passage.path) or "").rstrip("\n")
    is_whole = language_of(passage.path) and 0 < len(text) <= most_characters
    return Passage(passage.path, 1, text.count("\n") + 1, text) if is_whole else passage


def worth_showing(project: Path, matches: Sequence[Match]) -> list[Passage]:
    """The best, and those nearly as good while they fit."""
    close = [each.passage for each in matches if each.score >= NEARLY * matches[0].score]
    shown: list[Passage] = []
    room = SHOWN_CHARACTERS
    for passage in dict.fromkeys(widened(project, each, WHOLE_CHARACTERS) for each in close):
        room -= len(passage.text)
        if shown and (room < 0 or len(shown) == MAX_SHOWN):
            break
        shown.append(passage)
    return shown
