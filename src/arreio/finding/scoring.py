"""How well a passage fits a request, in units of one word that only one file has."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.finding.cutting import PASSAGE_CHARACTERS
from arreio.finding.entries import SettingEntry
from arreio.finding.index import files_with
from arreio.finding.passages import Passage
from arreio.finding.vocabulary import is_chatter, related_stems
from arreio.finding.words import FILLERS, ROOT_LETTERS, quoted_texts, stem, stems, words

ROOT_WEIGHT = 0.5
RELATED_WEIGHT = 0.85
CHATTER_WEIGHT = 0.25
NUMBER_WEIGHT = 0.5
OLD_NUMBER_WEIGHT = 1.5
TITLE_WEIGHT = 0.3
LINE_WEIGHT = 0.3
HEAD_WEIGHT = 0.5
FAINT = 0.2
SHORTEST_ROOT = 3

_NUMBER = re.compile(r"(?<![\w./:-])\d+(?![\w/:-]|\.\d)")
_IDENTIFIER = re.compile(r"\b(?:\w+_\w+|[a-z]+[A-Z]\w*|[A-Z]{3,})\b")
_DEFINED = re.compile(
    r"""(?m)^[ \t]*(?:export |const |let |class |#+ |\[+|- )*["']?([\w. -]{1,60})["']?[ \t]*[:=\](]"""
)
_HEAD = re.compile(r"""(?m)^(\[.*\]|#{2,6} .*|\s*(?!jobs:|services:)"?[\w.-]+"?:( \{)?)$""")
_STATEMENT = re.compile(r"(?m)(?:^[ \t]*(?:#|//).*\n){0,5}^.+")
"""A line, with the comment above it."""


class Scorer:
    """Weighs each word of the request by how few files have it, and by where a passage has it."""

    def __init__(self, project: Path, files: Sequence[str], request: str, cancel: Cancel) -> None:
        self._importance: dict[str, float] = {}
        for word in sorted(set(words(request)) - FILLERS):
            weight = NUMBER_WEIGHT if word.isdigit() else CHATTER_WEIGHT if is_chatter(word) else 1
            self._importance[stem(word)] = max(weight, self._importance.get(stem(word), 0))
        self.wanted = set(self._importance)
        self._related = {
            each: related_stems(each) - self.wanted if weight == 1 else set()
            for each, weight in self._importance.items()
        }
        self._beginnings = {each[:SHORTEST_ROOT] for each in self.wanted.union(*self._related.values())}
        self._literals = {*quoted_texts(request), *_IDENTIFIER.findall(request)}
        # Of several numbers, the last is usually the new value. The others are in the text now.
        self._old_numbers = {each for each in _NUMBER.findall(request)[:-1] if len(each) > 1}
        keys = {key for each in self.wanted for key in self._keys(each)}
        self._holders = files_with(project, files, sorted(keys), cancel)
        rarest = math.log(1 + len(files))
        self._rarity = {
            key: math.log(1 + len(files) / len(holders)) / rarest if holders else 0
            for key, holders in self._holders.items()
        }
        self._weights = {each: self._weights_of(each) for each in self._importance}

    def likely_files(self, most: int) -> list[str]:
        totals: Counter[str] = Counter()
        for each, weights in self._weights.items():
            for key, weight in zip(self._keys(each), weights, strict=True):
                points = round(1000 * weight)
                for path in self._holders[key]:
                    totals[path] += points
        best = sorted(totals, key=lambda path: (-totals[path], path))[: most * 10]
        # A long file has more words by chance, so its name counts for more than they do.
        best.sort(key=lambda path: -totals[path] / 1000 - 2 * self.weight_of(stems(path)))
        return best[:most]

    def score(self, passage: Passage, title: str) -> float:
        """`title` says what its file is about."""
        text = passage.text
        names = [passage.name] if passage.name else _DEFINED.findall(text)
        best_name = max((self._fit(stems(name)) for name in names), default=0)
        literals: float = sum(literal in text for literal in self._literals)
        literals += OLD_NUMBER_WEIGHT * len(self._old_numbers.intersection(_NUMBER.findall(text)))
        defines = sum(name.strip().rpartition(".")[2] in self._literals for name in names)
        total = self.weight_of(stems(f"{text} {passage.name} {passage.under} {title}"))
        total += TITLE_WEIGHT * self.weight_of(stems(title))
        total += LINE_WEIGHT * max(
            (self.weight_of(stems(each)) for each in _STATEMENT.findall(text)), default=0
        )
        if head := _HEAD.search(text):
            total += HEAD_WEIGHT * self.weight_of(stems(head[0]))
        total += best_name + literals + min(defines, 1)
        return total / (1 + len(text) / PASSAGE_CHARACTERS / 12)

    def score_of_setting(self, entry: SettingEntry, title: str) -> float:
        """On the scale of a passage's."""
        values = [each.bare for each in entry.items or [entry.value]]
        own, outer = stems(entry.keys[-1]), stems(" ".join(entry.keys[:-1]))
        total = self.weight_of(own | outer | stems(" ".join([entry.remark, title, *values])))
        total += (self._fit(own) + self.weight_of(own | outer)) / 2 + HEAD_WEIGHT * self.weight_of(outer)
        total += OLD_NUMBER_WEIGHT * (not entry.items and values[0] in self._old_numbers)
        return total + 2 * (entry.keys[-1] in self._literals) + bool(self._literals.intersection(values))

    def names(self, entry: SettingEntry) -> bool:
        values = [each.bare for each in entry.items or [entry.value]]
        outer = stems(" ".join(entry.keys[:-1]))
        own = stems(" ".join([entry.keys[-1], entry.remark, *values]))
        return self.weight_of(own | outer) - self.weight_of(outer) >= FAINT

    def weight_of(self, present: set[str]) -> float:
        """Each word of the request counts once: as it is, by a word that stands for it, or by its root."""
        if self._beginnings.isdisjoint([each[:SHORTEST_ROOT] for each in present]):
            return 0  # As most of a file does, it has nothing like a word of the request.
        roots = {_root(each) for each in present} | {each[:SHORTEST_ROOT] for each in present}
        return sum(
            exact
            if each in present
            else max(related * bool(self._related[each] & present), root * (_root(each) in roots))
            for each, (exact, related, root) in self._weights.items()
        )

    def _fit(self, name: set[str]) -> float:
        """High for a name that the request spells out whole."""
        return self.weight_of(name) * sum(bool(self.weight_of({each})) for each in name) / max(len(name), 1)

    def _keys(self, wanted: str) -> tuple[str, str, str]:
        """For the index."""
        return f"{wanted} ", " ".join([wanted, *sorted(self._related[wanted]), ""]), _root(wanted)

    def _weights_of(self, wanted: str) -> tuple[float, float, float]:
        exact, related, root = (self._importance[wanted] * self._rarity[key] for key in self._keys(wanted))
        return exact, RELATED_WEIGHT * related, ROOT_WEIGHT * root


def _root(stem: str) -> str:
    return stem[:ROOT_LETTERS] if len(stem) >= SHORTEST_ROOT and not stem.isdigit() else f"{stem} "
