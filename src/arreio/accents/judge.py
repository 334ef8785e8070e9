"""The verdict on each word of a document."""

import math
from collections import Counter
from collections.abc import Collection, Mapping

from msgspec import Struct

from arreio.accents import lexicon
from arreio.accents.doubt import CAREFUL, LossRate
from arreio.accents.letters import composed, only_adds_accents
from arreio.accents.names import OF
from arreio.accents.objections import Objections
from arreio.accents.ranker import Ranker
from arreio.core.verdicts import Verdict

DOUBT = 0.02
"""A word is raised when the odds that it lost an accent are above this."""
UNLIKELY = -5
"""The prior, in log odds, of `dê` and `quê`. Ranking every `de` and `que` would take most of a run."""
SURE = 100
"""The odds at which context rules out a rare verb."""
WITHOUT_ACCENTS = 0.5
CARELESS = 0.15
"""The share of lost accents past which one more is no sign of a name."""
BEFORE_A_VERB = frozenset(("eu", "tu", "ele", "ela", "voce", "que", "quem", "nao", "se", "me"))
PLURAL_SUBJECTS = ("eles", "elas")
SURNAMES = ("conceicao", "assuncao", "anunciacao", "encarnacao", "ressurreicao", "consolacao", "purificacao")
LONGEST_ACRONYM = 4
COMMON_IN_CAPITALS = frozenset(("nao", "voce", "sera", "apos", "alem", "tres"))
BEFORE_A_UNIT = frozenset(("0", "mil", "de", "por"))
"""`ha` is also the hectare."""
NO_DOUBT = "no reason for doubt"
ENGLISH_PASSAGE = "English passage"
_NOT_PORTUGUESE = (lexicon.LOANWORD, lexicon.FOREIGN, lexicon.UNKNOWN)


class Ruling(Struct, gc=False):
    """The verdict on one word, by its place among the document's words."""

    at: int
    verdict: Verdict
    reason: str
    candidates: tuple[str, ...] = ()
    """In lower case, likeliest first."""
    is_name: bool = False
    depends_on_losses: bool = False
    """A careful document would not have raised it, so it must be remembered once the fixes are in."""


class Judge:
    """Sorts a document's words into those to fix, to ask about and to leave. It changes no text."""

    def __init__(
        self,
        objections: Objections,
        ranker: Ranker,
        own_words: Collection[str],
        is_strict: bool,
        still_open: Mapping[str, str],
    ) -> None:
        """`still_open` maps the ids that an earlier run raised to their words."""
        self._document = objections.document
        self._objections = objections
        self._ranker = ranker
        self._own_words = own_words
        self._is_strict = is_strict
        self._still_open = still_open
        self._open_words = set(still_open.values())
        self._findings: list[Ruling] = []
        self._skipped: set[str] = set()
        self.unlisted: Counter[str] = Counter()

    def findings(self) -> list[Ruling]:
        """In the document's order."""
        document = self._document
        written, words = document.written, document.words
        ambiguous, lost, accented, half_done = [], [], [], []
        for at in [at for at, word in enumerate(words) if word.forms or word.kind in _NOT_PORTUGUESE]:
            word, token = words[at], written[at]
            if not token.isascii():
                accented.append(at)
                if word.kind == lexicon.CERTAIN and token != word.forms[0].text:
                    half_done.append(at)
            elif self._own_words and word.key in self._own_words:
                self._skip(at, "in your word list")
            elif word.kind in _NOT_PORTUGUESE:
                self._skip_foreign(at)
            elif document.is_in_foreign_passage(at):
                self._skip(at, ENGLISH_PASSAGE)
            elif word.key[-1] == "-" and words[at + 1].kind in (lexicon.LOANWORD, lexicon.FOREIGN):
                self._skip(at, "English loanword")
            elif not token.islower() and (reason := self._why_capitals_are_left(at)):
                self._skip(at, reason)
            elif word.kind not in lexicon.RANKED and self._is_certain(at):
                lost.append(at)
            else:
                ambiguous.append(at)
        # A name that has no accents shows no carelessness.
        rate = LossRate([at for at in lost if self._objections.is_plain_prose(at)], accented)
        for at in lost:
            self._rule(Ruling(at, "FIX", "one valid form", (words[at].forms[0].text,)), rate)
        for at in half_done:
            self._judge_partly_accented(at, rate)
        self._review(ambiguous, rate)
        return sorted(self._findings, key=lambda finding: finding.at)

    def ranked(self, at: int) -> list[tuple[float, str]]:
        """Every spelling with its log odds against the plain one, likeliest first."""
        word = self._document.words[at]
        if word.kind in lexicon.RANKED:
            odds = self._ranker.log_odds(self._document.words, at, not self._document.written[at].islower())
        else:
            odds = [form.prior for form in word.forms]
        return sorted([(0.0, word.key), *zip(odds, [form.text for form in word.forms], strict=True)])[::-1]

    def _review(self, places: list[int], rate: LossRate) -> None:
        document, quiet = self._document, 0
        needed = math.log(DOUBT / rate.highest)
        for at in places:
            word = document.words[at]
            is_asked_for = self._is_strict or self._was_raised(at)
            if not is_asked_for and word.forms[0].prior <= UNLIKELY and self._is_hopeless(at, needed):
                quiet += 1
                continue
            if word.kind == lexicon.CERTAIN and rate.near(at) > WITHOUT_ACCENTS and self._is_in_a_title(at):
                self._rule(Ruling(at, "FIX", "one valid form", (word.forms[0].text,)), rate)
                continue
            ranked = self.ranked(at)
            odds = sum([math.exp(score) for score, form in ranked if form != word.key])
            if word.kind == lexicon.RARELY_PLAIN and odds > SURE and self._is_ruled_out(at, rate):
                self._rule(Ruling(at, "FIX", "no plausible use here", (word.forms[0].text,)), rate)
                continue
            # A word that is certain in lower case needs no more reason than its capital letter.
            is_doubted = odds * CAREFUL > DOUBT or word.kind == lexicon.CERTAIN
            depends_on_losses = (
                not is_doubted and odds * rate.highest > DOUBT and odds * rate.near(at) > DOUBT
            )
            if not (is_doubted or depends_on_losses or is_asked_for):
                quiet += 1
                continue
            is_name = self._may_be_a_name(at)
            if is_name:
                reason = "may be a name"
            elif len(word.forms) > 1:
                reason = "several accented forms"
            else:
                reason = "also a word as written"
            is_remembered = depends_on_losses or (not is_doubted and document.id_of(at) in self._still_open)
            candidates = tuple([form for _, form in ranked])
            self._rule(Ruling(at, "REVIEW", reason, candidates, is_name, is_remembered), rate)
        if quiet:
            self.unlisted[NO_DOUBT] += quiet

    def _rule(self, ruling: Ruling, rate: LossRate) -> None:
        """Records what the word itself calls for, unless its surroundings call for less."""
        document, at = self._document, ruling.at
        is_open = self._was_raised(at)
        is_careless = rate.near(at) > CARELESS
        objection = self._objections.against(at, is_careless)
        if objection and objection.verdict == "SKIP" and not is_open:
            self._skip(at, objection.reason)
        elif ruling.verdict == "FIX" and (objection or is_open):
            reason = objection.reason if objection else "raised before"
            candidates = (*ruling.candidates, composed(document.written[at]).lower())
            is_remembered = is_open or bool(objection and objection.may_pass)
            self._findings.append(Ruling(at, "REVIEW", reason, candidates, False, is_remembered))
        else:
            ruling.depends_on_losses |= bool(objection and (objection.may_pass or is_open))
            self._findings.append(ruling)

    def _was_raised(self, at: int) -> bool:
        """By an earlier run, and is still open. The word is tested first, since an id is slow to make."""
        document = self._document
        return document.words[at].key in self._open_words and document.id_of(at) in self._still_open

    def _is_hopeless(self, at: int, needed: float) -> bool:
        document = self._document
        return document.written[at].islower() and self._ranker.glance(document.words, at) < needed

    def _is_certain(self, at: int) -> bool:
        is_also_english = self._document.words[at].kind == lexicon.CERTAIN_UNLESS_ENGLISH
        return not self._may_be_a_name(at) and (not is_also_english or self._reads_as_portuguese(at))

    def _is_ruled_out(self, at: int, rate: LossRate) -> bool:
        """A rare verb stays possible in a text that has accents, and wherever a verb could stand."""
        document = self._document
        return (
            rate.near(at) > WITHOUT_ACCENTS
            and document.words[at - 1].key not in BEFORE_A_VERB
            and (document.words[at - 1].key not in PLURAL_SUBJECTS or document.words[at].key[-1] != "m")
            and not self._may_be_a_name(at)
            and self._reads_as_portuguese(at)
            and not (self._still_open and document.id_of(at) in self._still_open)
        )

    def _reads_as_portuguese(self, at: int) -> bool:
        document = self._document
        word, token = document.words[at], document.written[at]
        before, after = document.words[at - 1], document.words[at + 1]
        if word.key.endswith("-"):
            return after.kind not in _NOT_PORTUGUESE
        if word.key in (before.key, after.key) or (word.key == "ha" and before.key in BEFORE_A_UNIT):
            return False
        is_quoted = before.role == after.role == '"'
        is_beside_english = any(
            near.foreignness > 1 and near.kind in _NOT_PORTUGUESE for near in (before, after)
        )
        starts_a_name = token[0].isupper() and document.written[at + 1].istitle()
        return not (is_quoted or is_beside_english or starts_a_name)

    def _may_be_a_name(self, at: int) -> bool:
        document = self._document
        token, word = document.written[at], document.words[at]
        if token.islower():
            return False
        if word.kind == lexicon.CERTAIN_UNLESS_NAME:
            return True
        return not document.starts_sentence(at) and not self._is_shouted(at)

    def _is_in_a_title(self, at: int) -> bool:
        """An abstract noun in a title of common words: `Liga das Nacoes`, `Revolucao Francesa`."""
        words, written = self._document.words, self._document.written
        if not words[at].key.endswith(("cao", "coes")) or words[at].key in SURNAMES or written[at].isupper():
            return False
        head = words[at - 2]
        if words[at - 1].key in OF and written[at - 2].istitle():
            return head.role in "njv" or head.key.endswith(("al", "sao"))
        return words[at + 1].role == "j" and written[at + 1].istitle()

    def _is_shouted(self, at: int) -> bool:
        """In capitals like the words around it, as in a heading."""
        written, words = self._document.written, self._document.words
        near = [each for each in (at - 2, at - 1, at + 1, at + 2) if words[each].kind != lexicon.MARK]
        if not written[at].isupper() or not all(written[each].isupper() for each in near):
            return False
        return any(len(written[each]) > 2 for each in near)  # Otherwise it is in a list of states.

    def _why_capitals_are_left(self, at: int) -> str:
        token, key = self._document.written[at], self._document.words[at].key
        if not token.isupper():
            return "" if token[1:].islower() else "name or brand"
        is_short = 1 < len(token) <= LONGEST_ACRONYM and key not in COMMON_IN_CAPITALS
        return "acronym" if is_short and not self._is_shouted(at) else ""

    def _judge_partly_accented(self, at: int, rate: LossRate) -> None:
        """`informaçao` has begun on its accents, and there is one way to finish."""
        word, token = self._document.words[at], self._document.written[at]
        spelt, form = composed(token).lower(), word.forms[0].text
        if spelt == form or not only_adds_accents(spelt, form) or word.has_rarer_forms:
            return
        if word.key in self._own_words:
            self._skip(at, "in your word list")
        elif self._may_be_a_name(at):
            self._rule(Ruling(at, "REVIEW", "may be a name", (form, spelt), is_name=True), rate)
        else:
            self._rule(Ruling(at, "FIX", "one valid form", (form,)), rate)

    def _skip_foreign(self, at: int) -> None:
        document = self._document
        token, word = document.written[at], document.words[at]
        if len(token) == 1 or token[0] == "-":
            return
        if not document.is_among_portuguese(at) and token.islower():
            if word.forms:
                self._skip(at, ENGLISH_PASSAGE)
            else:
                self.unlisted[ENGLISH_PASSAGE] += 1
        elif token.isupper():
            self._skip(at, "acronym")
        elif word.kind == lexicon.LOANWORD and (token.islower() or document.starts_sentence(at)):
            self._skip(at, "English loanword")
        else:
            self._skip(at, "not in the lexicon" if token.islower() else "name or brand")

    def _skip(self, at: int, reason: str) -> None:
        """Each word is listed once, and counted after that."""
        if (token := self._document.written[at]) in self._skipped:
            self.unlisted[reason] += 1
        else:
            self._skipped.add(token)
            self._findings.append(Ruling(at, "SKIP", reason))
