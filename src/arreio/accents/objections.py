"""What a word's surroundings have against changing it: another language, data, a name or a link."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from arreio.accents.document import ProseDocument
from arreio.accents.headings import Headings, Link
from arreio.accents.identifiers import Identifiers, any_near
from arreio.accents.languages import SURELY_FOREIGN, SURELY_PORTUGUESE, Passages, WordOdds
from arreio.accents.names import Names, Naming
from arreio.accents.prose import LOCALE_FORMATS
from arreio.accents.records import DataLines

NAME = "the name of something"
MAYBE_NAME = "may be the name of something"


class Objection(NamedTuple):
    """The most that a word may get, and why."""

    verdict: Literal["REVIEW", "SKIP"]
    reason: str
    may_pass: bool = False
    """It may no longer hold once the text has its accents, so the entry must be remembered."""


class Objections:
    """Asks first whether a passage is Portuguese prose, and then whether a word in it is a name."""

    def __init__(
        self, document: ProseDocument, odds: WordOdds, links_elsewhere: Callable[[], Collection[Link]] = tuple
    ) -> None:
        self.document = document
        self.headings = Headings(document, links_elsewhere)
        self.identifiers = Identifiers(document)
        self._odds = odds
        self._passages = Passages(document, odds)
        self._records = DataLines(document)
        self._names = Names(document, odds)
        self._named: dict[str, list[int]] = defaultdict(list)
        self._seen: dict[int, tuple[Objection | None, Naming, int]] = {}

    def is_plain_prose(self, at: int) -> bool:
        objection, naming, _ = self._look(at)
        return objection is None and naming == Naming.NO

    def against(self, at: int, is_careless: bool) -> Objection | None:
        """In a careful text, a lone word without its accents is more often a name than a slip."""
        document = self.document
        objection, naming, line = self._look(at)
        if objection and objection.verdict == "SKIP":
            return objection
        if naming == Naming.LIKELY:
            return Objection("REVIEW", MAYBE_NAME, may_pass=True) if is_careless else Objection("SKIP", NAME)
        if self.headings.anchor(line):
            # In reStructuredText the links repeat the heading's words, and no anchor can stand in for them.
            return Objection("SKIP" if document.format == "rst" else "REVIEW", "links point to this heading")
        if objection:
            return objection
        if naming == Naming.MAYBE or (naming == Naming.POSSIBLY and not is_careless):
            return Objection("REVIEW", MAYBE_NAME)
        form = document.words[at].forms[0].text
        if not is_careless and "-" not in form and self._odds.is_rare(form):
            return Objection("REVIEW", "a rare word, or a typing error")
        # In a locale file, a key repeats its text by design.
        if document.format in LOCALE_FORMATS or not self._names.can_name(at):
            return None
        word, offset = document.written[at], document.tokens.offset(at)
        is_named = not is_careless and any_near(self._named.get(word, ()), offset)
        if is_named or self.identifiers.is_near(word, offset):
            return Objection("REVIEW", "also an identifier nearby")
        return None

    def _look(self, at: int) -> tuple[Objection | None, Naming, int]:
        if at not in self._seen:
            line, _ = self.document.place(at)
            objection = self._against_passage(at, line)
            naming = Naming.NO if objection and objection.verdict == "SKIP" else self._names.naming(at)
            if naming == Naming.SURELY:
                objection = Objection("SKIP", NAME)
            if naming >= Naming.LIKELY:
                insort(self._named[self.document.written[at]], self.document.tokens.offset(at))
            self._seen[at] = objection, naming, line
        return self._seen[at]

    def _against_passage(self, at: int, line: int) -> Objection | None:
        odds, language = self._passages.rival(at)
        if odds > SURELY_FOREIGN:
            return Objection("SKIP", f"{language} passage")
        if self._records.holds(line):
            return Objection("SKIP", "data or code")
        if odds > SURELY_PORTUGUESE:
            return Objection("REVIEW", "may not be Portuguese", may_pass=True)
        return Objection("REVIEW", "may be data") if self._records.lists_values(line) else None
