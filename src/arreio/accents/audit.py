"""From a text to its corrected text and its verdicts, with the user's decisions taken into account."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from arreio.accents.document import ProseDocument
from arreio.accents.headings import Link
from arreio.accents.judge import Judge, Ruling
from arreio.accents.languages import WordOdds
from arreio.accents.ledger import FileRecord
from arreio.accents.letters import composed, only_adds_accents, respell, uses_decomposed_accents
from arreio.accents.lexicon import DATA, Lexicon
from arreio.accents.objections import Objections
from arreio.accents.prose import Format
from arreio.accents.ranker import Ranker
from arreio.core.errors import ArreioError
from arreio.core.verdicts import Entry, Verdict

NOT_PROSE = "words of code or markup"


@dataclass(frozen=True)
class Source:
    """A text to audit, with what the user has already decided about its words."""

    text: str
    path: str = "-"
    """As the report shows it."""
    name: str = "-"
    """From the folder of its decisions file. The ids that are stored there depend on it."""
    format: Format = "markdown"
    record: FileRecord = field(default_factory=FileRecord)
    own_words: Collection[str] = ()
    """In lower case, without accents."""
    full_name: str = "-"
    """The same from every working folder. The report's ids depend on it."""
    links_elsewhere: Callable[[], Collection[Link]] = tuple


@dataclass
class AuditedText:
    """The corrected text, and the report's entries that explain it."""

    text: str = ""
    entries: list[Entry] = field(default_factory=list)
    unlisted_skips: Counter[str] = field(default_factory=Counter)
    record: FileRecord = field(default_factory=FileRecord)
    """What to remember for the next run."""
    decided: set[str] = field(default_factory=set)
    """The ids, among those given, that this text knew."""


@dataclass(frozen=True)
class Policy:
    """The user's choices for a whole run: how much to doubt, and what to apply."""

    is_strict: bool = False
    accepts_best: bool = False
    is_applied: bool = True
    decisions: Mapping[str, str] = field(default_factory=dict)
    applies_only_decisions: bool = False


class Auditor:
    """Audits any number of texts under one policy, loading the lexicon and the ranker only once."""

    def __init__(self, policy: Policy, data: Path = DATA) -> None:
        self.lexicon = Lexicon(data)
        self.ranker = Ranker(data)
        self.odds = WordOdds()
        self._policy = policy

    def audit(self, source: Source) -> AuditedText:
        """Raises `ArreioError` if a decision names a word that is no candidate."""
        document = ProseDocument(source.name, source.text, self.lexicon, source.format)
        objections = Objections(document, self.odds, source.links_elsewhere)
        judge = Judge(objections, self.ranker, source.own_words, self._policy.is_strict, source.record.open)
        findings = judge.findings()
        if self._policy.decisions:
            findings = self._with_those_decided(findings, objections, source)
        if objections.identifiers.hidden_words:
            judge.unlisted[NOT_PROSE] = objections.identifiers.hidden_words
        return _Writer(objections, source, self._policy, judge.unlisted).write(findings)

    def _with_those_decided(
        self, findings: list[Ruling], objections: Objections, source: Source
    ) -> list[Ruling]:
        """Any id can be decided: one that only `--strict` showed, and one that is already fixed."""
        document = objections.document

        def ids(finding: Ruling) -> set[str]:
            own = _id_of(document, finding)
            return {own, document.id_under(source.full_name, own)}

        unknown = set(self._policy.decisions).difference(*map(ids, findings))
        if not unknown:
            return findings
        every = Judge(objections, self.ranker, source.own_words, True, {}).findings()
        added = {each.at: each for each in every if each.is_name and ids(each) & unknown}
        for at, word in enumerate(document.words):
            if word.forms and ids(ruling := Ruling(at, "REVIEW", "")) & unknown:
                ruling.candidates = (*(form.text for form in word.forms), word.key)
                added[at] = ruling
        return sorted(({each.at: each for each in findings} | added).values(), key=lambda each: each.at)


def _id_of(document: ProseDocument, finding: Ruling) -> str:
    if finding.is_name or finding.verdict == "SKIP":
        return document.id_for(f"{finding.verdict} {composed(document.written[finding.at])}")
    return document.id_of(finding.at)


class _Writer:
    """Turns one document's rulings and the user's decisions into edits and report entries."""

    def __init__(
        self, objections: Objections, source: Source, policy: Policy, unlisted: Counter[str]
    ) -> None:
        self._document = objections.document
        self._headings = objections.headings
        self._source = source
        self._policy = policy
        self._decompose = uses_decomposed_accents(source.text)
        self._audit = AuditedText(unlisted_skips=unlisted, record=FileRecord(dict(source.record.kept)))
        self._edits: dict[tuple[int, int], str] = {}

    def write(self, findings: list[Ruling]) -> AuditedText:
        ids = [_id_of(self._document, finding) for finding in findings]
        uses, seen = Counter(ids), set()
        for finding, entry_id in zip(findings, ids, strict=True):
            if finding.verdict == "FIX":
                self._fix_unless_refused(finding, entry_id)
            elif finding.verdict == "SKIP":
                self._add(finding, entry_id, "SKIP", finding.reason)
            else:
                self._review(finding, entry_id, entry_id in seen, uses[entry_id])
            seen.add(entry_id)
        pieces: list[str] = []
        copied = 0
        for (begin, end), replacement in sorted(self._edits.items()):
            pieces += self._source.text[copied:begin], replacement
            copied = end
        self._audit.text = "".join([*pieces, self._source.text[copied:]])
        return self._audit

    def _fix_unless_refused(self, finding: Ruling, entry_id: str) -> None:
        if not (self._policy.decisions or self._source.record.kept):  # The usual case, kept quick.
            is_applied = not self._policy.applies_only_decisions
            return self._fix(finding, entry_id, finding.candidates[0], finding.reason, is_applied)
        written = composed(self._document.written[finding.at]).lower()
        finding.candidates += (written,)
        choice, reason = self._decision(finding, entry_id, written)
        if choice == written:
            return self._keep(finding, entry_id, reason)
        is_applied = choice is not None or not self._policy.applies_only_decisions
        return self._fix(finding, entry_id, finding.candidates[0], reason or finding.reason, is_applied)

    def _review(self, finding: Ruling, entry_id: str, is_repeat: bool, uses: int) -> None:
        """A name is one entry, and its decision holds wherever it was in doubt."""
        document, audit = self._document, self._audit
        written = composed(document.written[finding.at]).lower()
        choice, reason = self._decision(finding, entry_id, written)
        if choice is None and self._policy.accepts_best:
            choice, reason = finding.candidates[0], "top candidate accepted"
        if choice is None and finding.depends_on_losses:
            audit.record.open[document.id_of(finding.at)] = document.words[finding.at].key
        if choice is not None and choice != written:
            self._fix(finding, document.id_of(finding.at) if is_repeat else entry_id, choice, reason)
        elif is_repeat:
            audit.unlisted_skips["a name that is listed once"] += 1
        elif choice is None:
            places = f" ({uses} places)" if uses > 1 else ""
            self._add(finding, entry_id, "REVIEW", finding.reason + places)
        else:
            self._keep(finding, entry_id, reason)

    def _keep(self, finding: Ruling, entry_id: str, reason: str) -> None:
        self._audit.record.kept.setdefault(entry_id, self._document.context(finding.at))
        self._add(finding, entry_id, "SKIP", reason)

    def _decision(self, finding: Ruling, entry_id: str, written: str) -> tuple[str | None, str]:
        """A stored id is taken too: it is what the first release's reports showed."""
        for named in (self._document.id_under(self._source.full_name, entry_id), entry_id):
            if (given := self._policy.decisions.get(named)) is None:
                continue
            if (choice := composed(given).lower()) not in finding.candidates:
                raise ArreioError(
                    f"{given!r} is no candidate for {named}, so nothing was changed. "
                    f"Choose {' or '.join(self._spelt(finding))}, or edit the file."
                )
            self._audit.decided.add(named)
            return choice, "kept by decision" if choice == written else "decided"
        if entry_id in self._source.record.kept:
            return written, "kept by decision"
        return None, ""

    def _fix(self, finding: Ruling, entry_id: str, form: str, reason: str, is_applied: bool = True) -> None:
        document, kept = self._document, self._audit.record.kept
        written, offset = document.written[finding.at], document.tokens.offset(finding.at)
        replacement = respell(written, form, self._decompose or composed(written) != written)
        if is_applied:
            self._edits[offset, offset + len(written)] = replacement
            if anchor := self._headings.anchor(document.place(finding.at)[0]):
                self._edits[anchor.offset, anchor.offset] = f'<a id="{escape(anchor.fragment)}"></a>'
        if written.isascii() or only_adds_accents(composed(written).lower(), form):
            kept.pop(entry_id, None)
        else:  # An earlier fix was refused.
            kept[entry_id] = document.context(finding.at)
        self._add(finding, entry_id, "FIX", reason, replacement, is_applied and self._policy.is_applied)

    def _add(
        self,
        finding: Ruling,
        entry_id: str,
        verdict: Verdict,
        reason: str,
        replacement: str | None = None,
        is_applied: bool = True,
    ) -> None:
        document, is_review = self._document, verdict == "REVIEW"
        line, column = document.place(finding.at)
        entry = Entry(
            document.id_under(self._source.full_name, entry_id),
            verdict,
            self._source.path,
            line,
            column,
            document.written[finding.at],
            replacement,
            self._spelt(finding) if is_review else (),
            document.context(finding.at) if is_review else None,
            reason,
            applied=is_applied,
        )
        self._audit.entries.append(entry)

    def _spelt(self, finding: Ruling) -> tuple[str, ...]:
        written = self._document.written[finding.at]
        return tuple([respell(written, form, False) for form in finding.candidates])
