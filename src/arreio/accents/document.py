"""One text, read as words: where each stands, what surrounds it, and the id that names it."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import cached_property
from itertools import accumulate

from arreio.accents.lexicon import Lexicon, Word
from arreio.accents.prose import LOCALE_FORMATS, Format, mask
from arreio.accents.prose.marks import BREAK, OPAQUE
from arreio.accents.tokens import Tokens
from arreio.core.hashing import blake2b

CONTEXT_CHARACTERS = 45
PASSAGE_PULL = 5
"""The most that the words on one side can say about a word's language."""
PULL_ACROSS_SENTENCES = 2
WRAPPED_LINE_CHARACTERS = 60
_TITLES = re.compile("sr|sra|srs|dr|dra|prof|profa|av|sto|sta|gen|cel|pe|dep|sen|min|gov|eng")
_LINKS = re.compile("[dn]?[oa]s?|de|em|com|para|por|pel[oa]s?|aos?|e")


class ProseDocument:
    """A text's words, with the questions that the judge may ask about each one's surroundings."""

    def __init__(self, name: str, text: str, lexicon: Lexicon, form: Format = "markdown") -> None:
        self.name = name
        self.text = text
        self.format = form
        self.masked = mask(text, form)
        self.tokens = Tokens(self.masked)
        self.written = self.tokens.texts
        self.words = [*map(lexicon.__getitem__, self.written)]
        self._from_left = _pull(self.words)
        self._from_right = _pull(self.words[::-1])[::-1]
        self._ids: dict[int, str] = {}
        self._subjects: dict[str, str] = {}

    def is_in_foreign_passage(self, at: int) -> bool:
        return self._from_left[at] + self.words[at].foreignness + self._from_right[at + 1] > 0

    def is_among_portuguese(self, at: int) -> bool:
        """Whether its neighbours alone say so, as they do around a loanword."""
        return self._from_left[at] + self._from_right[at + 1] <= 0

    def starts_sentence(self, at: int) -> bool:
        """Whether a capital letter here says nothing about the word being a name."""
        back = at - 1
        while at - back < Tokens.MARGIN and (self.words[back].role in '("-' or self._is_symbol(back)):
            back -= 1
        before = self.words[back]
        if before.role == "0" and "." in self.written[back] and self.written[back - 1][0] == BREAK:
            return True  # After a section's number.
        if self.written[back] == "." and not self.tokens.space_before(back):
            shortened = self.words[back - 1]
            return not _TITLES.fullmatch(shortened.key) and not (
                len(shortened.key) == 1 and self.written[back - 1].isupper()
            )
        if before.role in ".:" or "\u2026" in self.written[back] or self.written[back].startswith(".."):
            return True
        if "\n" not in self.tokens.space_before(back + 1) or _LINKS.fullmatch(before.key):
            return False
        # A short line was ended on purpose, and so was any in a locale's string.
        return self.place(back)[1] < WRAPPED_LINE_CHARACTERS or self.format in LOCALE_FORMATS

    def place(self, at: int) -> tuple[int, int]:
        offset = self.tokens.offset(at)
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def context(self, at: int) -> str:
        """Its line, cut at spaces."""
        offset, (line, _) = self.tokens.offset(at), self.place(at)
        end = offset + len(self.written[at])
        first, last = self._line_starts[line - 1], self._line_starts[line]
        left = self.text[max(first, offset - CONTEXT_CHARACTERS) : offset]
        right = self.text[end : min(last, end + CONTEXT_CHARACTERS)]
        if offset - CONTEXT_CHARACTERS > first:
            left = "…" + left.partition(" ")[2]
        if end + CONTEXT_CHARACTERS < last - 2:
            right = right.rpartition(" ")[0] + "…"
        return f"{left}{self.written[at]}{right}".strip()

    def id_of(self, at: int) -> str:
        """It outlasts new accents and edits further away. An edit among its neighbours makes it stale."""
        if at not in self._ids:
            seen: Counter[str] = Counter()
            for each in self._places[self.words[at].key]:
                around = self._neighbourhood(each)
                seen[around] += 1
                self._ids[each] = self.id_for(f"{around} {seen[around]}")
        return self._ids[at]

    def id_for(self, subject: str) -> str:
        made = _digest(self.name, subject)
        self._subjects[made] = subject
        return made

    def id_under(self, name: str, own_id: str) -> str:
        """What one of its ids would be if the text had another name."""
        return own_id if name == self.name else _digest(name, self._subjects[own_id])

    def line_span(self, line: int) -> tuple[int, int]:
        """Its offsets, with its line end. Lines count from 1."""
        return self._line_starts[line - 1], self._line_starts[line]

    @property
    def line_count(self) -> int:
        return len(self._line_starts) - 1

    def _neighbourhood(self, at: int) -> str:
        keys, reach = self._keys, Tokens.MARGIN
        left = " ".join(keys[at - reach : at]).rpartition(".")[2]
        right = " ".join(keys[at + 1 : at + 1 + reach]).partition(".")[0]
        return f"{left}|{keys[at]}|{right}"

    def _is_symbol(self, at: int) -> bool:
        """A bullet, an emoji or the like."""
        token = self.written[at]
        is_sign = len(token) == 1 and not token.isalnum() and token not in ("…", OPAQUE)
        return is_sign and self.words[at].role == "`"

    @cached_property
    def _keys(self) -> list[str]:
        return [word.key for word in self.words]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for at, key in enumerate(self._keys):
            places[key].append(at)
        return places

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = (found.end() for found in re.finditer(r"\r\n?|\n", self.text))
        first = 1 if self.text.startswith("\ufeff") else 0
        return [first, *starts, len(self.text) + 1]


def _digest(name: str, subject: str) -> str:
    return blake2b(f"{name}\0{subject}".encode(errors="replace"), digest_size=5).hexdigest()


def _pull(words: list[Word]) -> list[int]:
    """For each place, how foreign the words before it are: the best path through a two-language chain."""

    def step(pull: int, word: Word) -> int:
        most = PULL_ACROSS_SENTENCES if word.role == "." else PASSAGE_PULL
        pull += word.foreignness
        if pull > most:  # Faster than `min` and `max`, and this runs for every word.
            return most
        return -most if pull < -most else pull

    return [*accumulate(words, step, initial=0)]
