"""From a text to its corrected text and its verdicts, with the user's decisions taken into account."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arreio.accents.document import ProseDocument
from arreio.accents.judge import Judge, Ruling
from arreio.accents.ledger import FileRecord
from arreio.accents.letters import composed, respell, uses_decomposed_accents
from arreio.accents.lexicon import DATA, Lexicon
from arreio.accents.ranker import Ranker
from arreio.core.errors import ArreioError
from arreio.core.verdicts import Entry, Verdict


@dataclass(frozen=True)
class Source:
    """A text to audit, with what the user has already decided about its words."""

    text: str
    path: str = "-"
    """As the report shows it."""
    name: str = "-"
    """The same from every working folder. Ids depend on it."""
    indent_is_code: bool = True
    record: FileRecord = field(default_factory=FileRecord)
    own_words: Collection[str] = ()
    """In lower case, without accents."""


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


class Auditor:
    """Audits any number of texts under one policy, loading the lexicon and the ranker only once."""

    def __init__(self, policy: Policy, data: Path = DATA) -> None:
        self.lexicon = Lexicon(data)
        self.ranker = Ranker(data)
        self._policy = policy

    def audit(self, source: Source) -> AuditedText:
        """Raises `ArreioError` if a decision names a word that is no candidate."""
        document = ProseDocument(source.name, source.text, self.lexicon, source.indent_is_code)
        judge = Judge(document, self.ranker, source.own_words, self._policy.is_strict, source.record.open)
        findings = judge.findings()
        if self._policy.decisions and not self._policy.is_strict:
            findings = self._with_those_decided(findings, document, source)
        return _Writer(document, source, self._policy, judge.unlisted).write(findings)

    def _with_those_decided(
        self, findings: list[Ruling], document: ProseDocument, source: Source
    ) -> list[Ruling]:
        """An id that only `--strict` showed can be decided without that flag."""
        unknown = self._policy.decisions.keys() - {_id_of(document, each) for each in findings}
        if not unknown:
            return findings
        every = Judge(document, self.ranker, source.own_words, True, {}).findings()
        added = [each for each in every if each.verdict == "REVIEW" and _id_of(document, each) in unknown]
        return sorted([*findings, *added], key=lambda finding: finding.at)


def _id_of(document: ProseDocument, finding: Ruling) -> str:
    if finding.is_name or finding.verdict == "SKIP":
        return document.id_for(f"{finding.verdict} {composed(document.written[finding.at])}")
    return document.id_of(finding.at)


class _Writer:
    """Turns one document's rulings and the user's decisions into edits and report entries."""

    def __init__(
        self, document: ProseDocument, source: Source, policy: Policy, unlisted: Counter[str]
    ) -> None:
        self._document = document
        self._source = source
        self._policy = policy
        self._decompose = uses_decomposed_accents(source.text)
        self._audit = AuditedText(unlisted_skips=unlisted, record=FileRecord(dict(source.record.kept)))
        self._pieces: list[str] = []
        self._copied = 0

    def write(self, findings: list[Ruling]) -> AuditedText:
        ids = [_id_of(self._document, finding) for finding in findings]
        uses, seen = Counter(ids), set()
        for finding, entry_id in zip(findings, ids, strict=True):
            if finding.verdict == "FIX":
                self._fix(finding, entry_id, finding.candidates[0], finding.reason)
            elif finding.verdict == "SKIP":
                self._add(finding, entry_id, "SKIP", finding.reason)
            else:
                self._review(finding, entry_id, entry_id in seen, uses[entry_id])
            seen.add(entry_id)
        self._audit.text = "".join([*self._pieces, self._source.text[self._copied :]])
        return self._audit

    def _review(self, finding: Ruling, entry_id: str, is_repeat: bool, uses: int) -> None:
        """A name is one entry, and its decision holds wherever it was in doubt."""
        document, audit = self._document, self._audit
        written = composed(document.written[finding.at]).lower()
        choice, reason = self._choice(finding, entry_id, written)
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
            audit.record.kept.setdefault(entry_id, document.context(finding.at))
            self._add(finding, entry_id, "SKIP", reason)

    def _choice(self, finding: Ruling, entry_id: str, written: str) -> tuple[str | None, str]:
        if (given := self._policy.decisions.get(entry_id)) is not None:
            if (choice := composed(given).lower()) not in finding.candidates:
                raise ArreioError(
                    f"{given!r} is no candidate for {entry_id}, so nothing was changed. "
                    f"Choose {' or '.join(self._spelt(finding))}, or edit the file."
                )
            self._audit.decided.add(entry_id)
            return choice, "kept by decision" if choice == written else "decided"
        if entry_id in self._source.record.kept:
            return written, "kept by decision"
        if self._policy.accepts_best:
            return finding.candidates[0], "top candidate accepted"
        return None, ""

    def _fix(self, finding: Ruling, entry_id: str, form: str, reason: str) -> None:
        written, offset = self._document.written[finding.at], self._document.tokens.offset(finding.at)
        replacement = respell(written, form, self._decompose or composed(written) != written)
        self._pieces += self._source.text[self._copied : offset], replacement
        self._copied = offset + len(written)
        self._add(finding, entry_id, "FIX", reason, replacement)

    def _add(
        self, finding: Ruling, entry_id: str, verdict: Verdict, reason: str, replacement: str | None = None
    ) -> None:
        document, is_review = self._document, verdict == "REVIEW"
        line, column = document.place(finding.at)
        entry = Entry(
            entry_id,
            verdict,
            self._source.path,
            line,
            column,
            document.written[finding.at],
            replacement,
            self._spelt(finding) if is_review else (),
            document.context(finding.at) if is_review else None,
            reason,
            applied=self._policy.is_applied or verdict != "FIX",
        )
        self._audit.entries.append(entry)

    def _spelt(self, finding: Ruling) -> tuple[str, ...]:
        written = self._document.written[finding.at]
        return tuple([respell(written, form, False) for form in finding.candidates])
