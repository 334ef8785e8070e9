"""Cutting masked prose into words, punctuation, and runs that must not be touched.

Markdown does not mark up bare URLs, paths, flags or identifiers, so they are told by their shape.
"""

import re
from itertools import accumulate

from arreio.accents.prose.marks import BREAK, MARKUP, OPAQUE

_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u036f]"
_SOLID = rf"[\w\u0300-\u036f{OPAQUE}]"
_END = (
    rf"(?!{_SOLID}|[/\\@=]|[-.:&]{_SOLID}|:[:/]|{MARKUP}++{_SOLID}|\((?![aeo]?s\)|a\))\S|\[[\w'\"]{{1,40}}\])"
)
_PRONOUN = "(?i:l?[ao]s?|[mts]e|n[ao]s?|vos|lhes?)"
_WORDS = (
    rf"{_LETTER}++(?=[ ,\n])",  # Nine words in ten, so it comes first.
    rf"{_LETTER}++-(?i:l[ao]s?){_END}",  # The pronoun puts an accent on the verb: usá-lo.
    rf"(?i:pr[eéoó]\u0301?|p[oó]\u0301?s)-(?={_LETTER}++{_END})",
    rf"{_LETTER}++{_END}",
    rf"{_LETTER}{{2,}}+(?=-{_LETTER}++{_END})",  # Three parts or more make a slug.
    rf"(?<={_LETTER})-{_PRONOUN}{_END}",
)
_UNTOUCHABLE = (
    rf"(?:[A-Za-z][\w+.-]{{0,20}}://|www\.|mailto:)[^\s{BREAK}]++",
    r"\{[^{}\n]{0,200}+\}",  # A template's variable.
    r":[a-z_]{2,40}+:",
    rf"(?:(?<!{_LETTER})(?:[-/\\@#$~%&]|\.(?!\.\.?\w)|\.\./){{1,4}})?{_SOLID}++"
    rf"(?>(?:[-./\\@=:?&%#+~{MARKUP}]++|[(\[]){_SOLID}++)*+(?:[/\\@=(\[]|:[:/])?",
)
_MARKS = (r"\.{2,}+", f"{BREAK}++", rf"[^\s{MARKUP}]")
_TOKEN = re.compile(f"({'|'.join([*_WORDS, *_UNTOUCHABLE, *_MARKS])})")
_WORD = re.compile(rf"-?{_LETTER}++(?:-(?i:l[ao]s?)?)?")


def is_word(token: str) -> bool:
    return _WORD.fullmatch(token) is not None


class Tokens:
    """The tokens of a masked text, between breaks, so that every real one has neighbours."""

    MARGIN = 4

    def __init__(self, masked: str) -> None:
        self._parts = _TOKEN.split(masked)
        self._ends = list(accumulate(map(len, self._parts)))
        margin = [BREAK] * self.MARGIN
        self.texts: list[str] = [*margin, *self._parts[1::2], *margin]

    def offset(self, at: int) -> int:
        return self._ends[2 * (at - self.MARGIN)]

    def space_before(self, at: int) -> str:
        space: str = self._parts[2 * (at - self.MARGIN)]
        return space
