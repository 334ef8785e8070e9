"""What is known about each word, looked up by its spelling without accents.

scripts/accents/build_lexicon.py decides the facts. This file fixes how they are stored.
"""

import re
from pathlib import Path
from typing import Literal, cast

import marisa_trie
from msgspec import Struct
from msgspec.structs import replace

from arreio.accents.letters import composed, strip_accents
from arreio.accents.prose.marks import BREAK
from arreio.accents.tokens import is_word
from arreio.core.errors import ArreioError

DATA = Path(__file__).with_name("data")
FILE = "lexicon.marisa"
MAX_WORD_LETTERS = 60
MIN_COINED_LETTERS = 8

Kind = Literal["P", "C", "N", "E", "R", "A", "L", "F", "U", "M"]
PLAIN: Kind = "P"
"""Portuguese, and takes no accent."""
CERTAIN: Kind = "C"
"""Has one right form, and no plausible use without its accents."""
CERTAIN_UNLESS_NAME: Kind = "N"
CERTAIN_UNLESS_ENGLISH: Kind = "E"
RARELY_PLAIN: Kind = "R"
"""Without its accents it is a form of a verb that hardly anyone uses: `historia`, `ate`."""
AMBIGUOUS: Kind = "A"
LOANWORD: Kind = "L"
"""English, and commoner in Portuguese text than any accented look-alike."""
FOREIGN: Kind = "F"
UNKNOWN: Kind = "U"
MARK: Kind = "M"
"""Punctuation, a number or code."""
RANKED = (AMBIGUOUS, RARELY_PLAIN)

_MARKS = {
    mark: alike[0]
    for alike in (f".!?{BREAK}", ",", ";", ":", "([", ")]", "-\u2013\u2014", "\"'\u201c\u201d\u2018\u2019«»")
    for mark in alike
}
_ENDINGS = [
    (ending, strip_accents(ending))
    for ending in (
        "ção",
        "ções",
        "são",
        "sões",
        "ável",
        "áveis",
        "ível",
        "íveis",
        "ência",
        "ências",
        "ário",
        "ários",
    )
]
_PREFIX = re.compile(
    "(?:micro|macro|pseudo|multi|auto|anti|sub|super|inter|hiper|ultra|infra|meta|bio|geo)(?=.{6})"
)
_EDIT = re.compile(r"(\d+)(\D)")


class Form(Struct, frozen=True, gc=False):
    """One accented spelling that a word typed without accents may stand for."""

    text: str
    prior: int
    """The natural logarithm of its odds against the plain spelling, before any context."""
    role: str


class Word(Struct, frozen=True, gc=False):
    """The lexicon's entry for a token, shared by every spelling that differs only in accents or case."""

    key: str
    """Lower case, without accents."""
    kind: Kind
    role: str
    """One letter for its usual part of speech. A mark stands for itself."""
    foreignness: int = 0
    """The natural logarithm of how much commoner it is in English, or a neighbouring language."""
    forms: tuple[Form, ...] = ()
    """Its plausible accented spellings, commonest first."""
    has_rarer_forms: bool = False
    """Others exist, too rare to be candidates. A writer who typed one of them meant it."""


def encode(word: Word) -> str:
    """Accents are placed from the word's end, so that records share their tails in the trie."""
    forms = [
        "".join(f"{at}{letter}" for at, letter in enumerate(reversed(form.text)) if not letter.isascii())
        + f" {form.prior}{form.role}"
        for form in word.forms
    ]
    return "\t".join([word.key, f"{word.kind}{word.role}{word.has_rarer_forms:d}{word.foreignness}", *forms])


def _decode(record: str) -> Word:
    key, facts, *stored = record.split("\t")
    forms = []
    for each in stored:
        edits, rest = each.split(" ")
        letters = list(key)
        for at, letter in _EDIT.findall(edits):
            letters[-1 - int(at)] = letter
        forms.append(Form("".join(letters), int(rest[:-1]), rest[-1]))
    return Word(key, cast(Kind, facts[0]), facts[1], int(facts[3:]), tuple(forms), facts[2] == "1")


def _guess(key: str) -> Word:
    """Technical writing coins words faster than a dictionary lists them, with regular endings."""
    if len(key) >= MIN_COINED_LETTERS and key.isascii():
        for ending, plain in _ENDINGS:
            if key.endswith(plain):
                return Word(key, AMBIGUOUS, "n", -3, (Form(key[: -len(plain)] + ending, 4, "n"),))
    return Word(key, UNKNOWN, "c" if key[0] == "-" else "u")


def missing_data(path: Path) -> ArreioError:
    return ArreioError(
        f"The accent lexicon is missing or damaged: {path}. Reinstall Arreio, or mend --lexicon."
    )


def open_trie(path: Path) -> marisa_trie.Trie:
    trie = marisa_trie.Trie()
    try:
        trie.mmap(str(path))
    except (OSError, RuntimeError) as error:
        raise missing_data(path) from error
    return trie


class Lexicon(dict[str, Word]):
    """From a token as written to its word. Each is looked up once."""

    def __init__(self, folder: Path = DATA) -> None:
        self._trie = open_trie(folder / FILE)

    def __missing__(self, token: str) -> Word:
        word = self[token] = self._look_up(token)
        return word

    def _look_up(self, token: str) -> Word:
        if len(token) <= MAX_WORD_LETTERS and is_word(token):
            key = strip_accents(composed(token).lower())
            return self._stored(key) or self._with_prefix(key) or _guess(key)
        symbol = BREAK if token[0] == BREAK else token
        mark = "0" if token[0].isdigit() else _MARKS.get(symbol, "`")
        return Word(mark, MARK, mark)

    def _stored(self, key: str) -> Word | None:
        records = self._trie.keys(f"{key}\t")
        return _decode(records[0]) if records else None

    def _with_prefix(self, key: str) -> Word | None:
        """A prefix moves no accent: `multiusuário`."""
        prefix = _PREFIX.match(key)
        stem = self._stored(key[prefix.end() :]) if prefix else None
        if not prefix or not stem or stem.kind not in (CERTAIN, *RANKED):
            return None
        forms = tuple(replace(form, text=prefix[0] + form.text) for form in stem.forms)
        return replace(stem, key=key, forms=forms)
