"""The words that a document uses in its code, keys and paths."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from arreio.accents.document import ProseDocument
from arreio.accents.prose.marks import BREAK, MARKUP, OPAQUE

NEARBY_CHARACTERS = 3000
"""About a screen and a half, on either side."""

_HIDDEN = re.compile(f"[{OPAQUE}{BREAK}{MARKUP}]{{3,}}")
_ALTERNATIVES = re.compile(r"[^\W\d_]++(?>[-/][^\W\d_]++)++")
_ADDRESS_OR_WORD = re.compile(r"\]\([^()]{0,2000}+|://\S++|(\w++)")


def any_near(places: Sequence[int], offset: int) -> bool:
    first = bisect_left(places, offset - NEARBY_CHARACTERS)
    return first < len(places) and places[first] <= offset + NEARBY_CHARACTERS


class Identifiers:
    """Where each word stands outside the prose. A web address does not count: it repeats a page's title."""

    def __init__(self, document: ProseDocument) -> None:
        self._places: dict[str, list[int]] = defaultdict(list)
        self.hidden_words = 0
        """How many were set apart as code or markup."""
        for hidden in _HIDDEN.finditer(document.masked):
            self.hidden_words += self._read(document.text, *hidden.span())
        for at in [at for at, word in enumerate(document.words) if word.role == "`"]:
            if len(token := document.written[at]) <= 3:
                continue
            if _ALTERNATIVES.fullmatch(token):
                self.hidden_words += 1 + token.count("/")
            else:
                offset = document.tokens.offset(at)
                self.hidden_words += self._read(document.masked, offset, offset + len(token))
        for places in self._places.values():
            places.sort()

    def is_near(self, word: str, offset: int) -> bool:
        return any_near(self._places.get(word, ()), offset)

    def _read(self, text: str, begin: int, end: int) -> int:
        words = [found for found in _ADDRESS_OR_WORD.finditer(text, begin, end) if found[1]]
        for found in words:
            self._places[found[1]].append(found.start())
        return len(words)
