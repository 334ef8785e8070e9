"""Which language each passage is in, from how common its words are in each.

The usual identifiers go by letter sequences, and take a third of short Portuguese without accents for
something else. scripts/accents/build_languages.py makes the table that is used in their place.
"""

import struct
from bisect import bisect_right
from functools import cache
from operator import add

from arreio.accents.document import ProseDocument
from arreio.accents.letters import composed
from arreio.accents.lexicon import DATA, MAX_WORD_LETTERS, open_trie

FILE = "languages.marisa"
LANGUAGES = {
    "en": "English",
    "es": "Spanish",
    "it": "Italian",
    "fr": "French",
    "ca": "Catalan",
    "ro": "Romanian",
    "de": "German",
    "gl": "Galician",
    "other": "foreign",
}
ZERO = ord("m")
"""A word has a letter for each language: its log odds there against Portuguese, counted from this one."""
COMPOUND = "+"
"""Starts the record of a hyphenated word that the dictionary lists."""

SURELY_PORTUGUESE = -2
SURELY_FOREIGN = 1
"""Log odds of the likeliest other language. Between the two, a word is at most a REVIEW."""
PULL = 3
"""The most that the passages on one side can say about a passage."""
REACH = 8
"""How many of them are heard."""
CLEAR = 4
SAMPLES = 200
RARE_SHARE = 0.15
FOREIGN_DOCUMENT = 4
"""Counts against every passage of a text in which Portuguese is rare."""
WHOLE_TEXT = 20
"""The log odds, over the whole text, at which a language is no longer taken to be rare."""
FOREIGN_PHRASE = 7
"""The log odds at which a word's nearest neighbours outweigh its passage."""

_PRIOR = [-4 if each in ("gl", "other") else -1 for each in LANGUAGES]
"""Whoever runs this has Portuguese in mind. Galician and unlisted languages are rarest."""
_UNLISTED = chr(ZERO) * (len(LANGUAGES) - 1) + chr(ZERO + 2)
_EDGES = frozenset('."():')
_FIELDS = struct.Struct(f"<{len(LANGUAGES)}i")
_SIGNS = sum(1 << 32 * at + 31 for at in range(len(LANGUAGES)))


class WordOdds(dict[str, int]):
    """From a token to its log odds in each language, packed into one number so that `sum` adds them all."""

    def __init__(self) -> None:
        self._trie = open_trie(DATA / FILE)

    def __missing__(self, token: str) -> int:
        word = composed(token).lower().strip("-") if len(token) <= MAX_WORD_LETTERS else ""
        records = self._trie.keys(f"{word}\t") if word.isalpha() else ()
        letters = records[0][len(word) + 1 :] if records else _UNLISTED * (word == token and word.isalpha())
        packed = self[token] = sum(ord(each) - ZERO << 32 * at for at, each in enumerate(letters))
        return packed

    def is_rare(self, word: str) -> bool:
        return not self._trie.keys(f"{word}\t")

    def is_compound(self, first: str, second: str) -> bool:
        """Both are in lower case, without accents."""
        return any(
            f"{COMPOUND}{one}-{other}" in self._trie
            for one in {first, first.removesuffix("s")}
            for other in {second, second.removesuffix("s")}
        )


def _unpack(packed: int) -> tuple[int, ...]:
    return _FIELDS.unpack(((packed + _SIGNS) ^ _SIGNS).to_bytes(_FIELDS.size, "little"))


class Passages:
    """A document cut at the ends of sentences, quotations and brackets."""

    def __init__(self, document: ProseDocument, odds: WordOdds) -> None:
        self._odds = [*map(odds.__getitem__, document.written)]
        self._starts = [at for at, word in enumerate(document.words) if word.role in _EDGES]
        self._own = cache(self._own_odds)
        self._judged = cache(self._judge)
        count = len(self._starts) - 1
        sampled = [self._own(each) for each in range(0, count, 1 + count // SAMPLES)]
        clear = [max(each) < 0 for each in sampled if abs(max(each)) >= CLEAR]
        against = FOREIGN_DOCUMENT if sum(clear) < RARE_SHARE * len(clear) else 0
        totals = [sum(each[at] for each in sampled) for at in range(len(LANGUAGES))]
        self._prior = [
            against + (0 if total > WHOLE_TEXT else prior)
            for prior, total in zip(_PRIOR, totals, strict=True)
        ]

    def rival(self, at: int) -> tuple[int, str]:
        """The likeliest other language of the word's passage: its log odds, and its name."""
        found = self._judged(bisect_right(self._starts, at) - 1)
        if found[0] <= SURELY_PORTUGUESE:
            # English is left out, since Portuguese borrows whole phrases from it.
            near = _unpack(sum(self._odds[at - 3 : at + 4]))[1:]
            if max(near) >= FOREIGN_PHRASE:
                return 0, [*LANGUAGES.values()][1 + near.index(max(near))]
        return found

    def _own_odds(self, passage: int) -> tuple[int, ...]:
        return _unpack(sum(self._odds[self._starts[passage] : self._starts[passage + 1]]))

    def _judge(self, passage: int) -> tuple[int, str]:
        odds = [*map(add, self._own(passage), self._prior)]
        if max(odds) + 2 * PULL > SURELY_PORTUGUESE:
            left = self._pull(range(max(0, passage - REACH), passage))
            right = self._pull(range(min(len(self._starts) - 2, passage + REACH), passage, -1))
            odds = [sum(each) for each in zip(odds, left, right, strict=True)]
        return max(odds), [*LANGUAGES.values()][odds.index(max(odds))]

    def _pull(self, passages: range) -> list[int]:
        pull = [0] * len(LANGUAGES)
        for own in filter(any, map(self._own, passages)):
            pull = [max(-PULL, min(PULL, had + has)) for had, has in zip(pull, own, strict=True)]
        return pull
