"""One run over several files. Nothing is written until every decision is known to be good."""

import gc
import os
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from arreio.accents.audit import AuditedText, Auditor, Policy, Source
from arreio.accents.diff import unified_diff
from arreio.accents.ledger import FileRecord
from arreio.accents.letters import composed
from arreio.accents.prose.marks import Malformed, PassedOver
from arreio.commands.accents.files import (
    STDIN,
    NotUtf8,
    files_in,
    format_of,
    is_prose,
    may_be_prose,
    read_text,
)
from arreio.commands.accents.links import links_under
from arreio.commands.accents.memory import DECISIONS, WORDS, DecisionsFile, nearest, read_words
from arreio.core.errors import ArreioError
from arreio.core.repository import nearest_repository
from arreio.core.text import well_formed
from arreio.core.verdicts import Entry, Report
from arreio.storage.files import write_atomically

NOT_PROSE = "not a Markdown or text file"
OTHER_FILES = "files of other kinds"


@dataclass
class _File:
    """A text that has been audited, and is held until the whole run may write."""

    path: Path | None
    """None is stdin."""
    source: Source
    decisions: DecisionsFile
    audit: AuditedText


class AccentsRun:
    """Audits the given files, then saves their decisions and their corrected texts."""

    def __init__(
        self,
        auditor: Auditor,
        policy: Policy,
        word_lists: Sequence[Path],
        wants_diff: bool,
        skips_unreadable: bool,
    ) -> None:
        self.printed = ""
        """The diff, or what stdin became."""
        self._auditor = auditor
        self._policy = policy
        self._wants_diff = wants_diff
        self._skips_unreadable = skips_unreadable
        self._links_under = cache(links_under)
        self._folders: list[Path] = []
        self._unlisted: Counter[str] = Counter()
        self._given_words = {word for path in word_lists for word in read_words(path)}
        self._words_in = cache(lambda path: self._given_words | (read_words(path) if path else set()))
        self._decisions: dict[Path, DecisionsFile] = {}
        self._held = ExitStack()
        self._errors: list[str] = []
        self._passed_over: list[Entry] = []

    def audit(self, paths: Sequence[str]) -> Report:
        gc.disable()  # An audit makes many small objects and no cycles.
        with self._held:
            files = [file for path in self._files(paths) if (file := self._audit_one(path))]
            self._refuse_stale(files)
            if self._policy.is_applied:
                self._remember(files)
                files = [file for file in files if self._write(file)]
        if self._wants_diff:
            diffs = (unified_diff(file.source.path, file.source.text, file.audit.text) for file in files)
            self.printed = "".join(diffs)
        elif files and files[0].path is None:
            self.printed = files[0].audit.text
        entries = [*(entry for file in files for entry in file.audit.entries), *self._passed_over]
        for file in files:
            self._unlisted.update(file.audit.unlisted_skips)
        decide = _deciding(entries, self._policy)
        return Report.of(
            "accents",
            entries,
            paths=[file.source.path for file in files],
            folder=well_formed(os.getcwd()),
            unlisted_skips=self._unlisted,
            settle=_way_forward(entries),
            errors=map(well_formed, self._errors),
            decide=decide,
            decision_files=[well_formed(str(each)) for each in self._decisions if decide],
        )

    def _files(self, paths: Sequence[str]) -> Iterator[Path | None]:
        seen: set[str] = set()
        self._folders = [Path(given).resolve() for given in paths if os.path.isdir(given)]
        for given in paths:
            path = Path(given)
            if given == STDIN:
                yield None
                continue
            for each in self._prose_in(path) if given and path.is_dir() else [path]:
                if (real := os.path.realpath(each)) not in seen:
                    seen.add(real)
                    yield each

    def _prose_in(self, folder: Path) -> Iterator[Path]:
        for path in files_in(folder, self._fail):
            if is_prose(path):
                yield path
            else:
                self._unlisted[OTHER_FILES] += 1

    def _audit_one(self, path: Path | None) -> _File | None:
        shown = well_formed(str(path or STDIN))
        try:
            if path and path.is_file() and not may_be_prose(path):
                raise PassedOver(NOT_PROSE)
            text = read_text(path)
        except (ArreioError, OSError, PassedOver) as error:
            self._pass_over(shown, error)
            return None
        source, decisions = self._source(path, shown, text)
        try:
            return _File(path, source, decisions, self._auditor.audit(source))
        except (Malformed, PassedOver) as error:
            self._pass_over(shown, error)
            return None

    def _pass_over(self, shown: str, error: Exception) -> None:
        is_unreadable = isinstance(error, NotUtf8 | Malformed)
        if isinstance(error, PassedOver) or (is_unreadable and self._skips_unreadable):
            reason = "not UTF-8" if isinstance(error, NotUtf8) else str(error)
            self._passed_over.append(Entry(f"file:{shown}", "SKIP", shown, reason=reason))
        else:
            self._errors.append(
                f"{shown} is {error}. Mend it." if isinstance(error, Malformed) else str(error)
            )

    def _source(self, path: Path | None, shown: str, text: str) -> tuple[Source, DecisionsFile]:
        here = Path.cwd()
        real = path.resolve() if path else here / STDIN
        home = here if real.is_relative_to(here) else real.parent
        place = nearest(DECISIONS, real.parent) or home / DECISIONS
        if place not in self._decisions:
            self._decisions[place] = DecisionsFile(place, self._held)
        decisions = self._decisions[place]
        name = composed(well_formed(str(real.relative_to(place.parent))))
        repository = nearest_repository(real.parent)
        full_name = composed(well_formed(str(real.relative_to(repository) if repository else real)))
        project = repository or next((each for each in self._folders if real.is_relative_to(each)), None)
        source = Source(
            text,
            shown,
            name,
            format_of(path or real),
            decisions.ledger.files.get(name, FileRecord()),
            self._words_in(nearest(WORDS, real.parent)),
            full_name if path else STDIN,
            partial(self._links_under, project or real.parent, project is not None) if path else tuple,
        )
        return source, decisions

    def _refuse_stale(self, files: list[_File]) -> None:
        known = {each for file in files for each in file.audit.decided}
        if stale := [each for each in self._policy.decisions if each not in known]:
            raise ArreioError(
                " ".join(self._errors)
                or f"No open entry has the id {', '.join(stale)}: it is stale, or of another file. "
                "Nothing was changed. Run the audit again for the current ids."
            )

    def _remember(self, files: list[_File]) -> None:
        """Before the texts change, so that a crash between the two loses no open entry."""
        for file in files:
            # What stdin left open has no file to come back to.
            record = file.audit.record if file.path else FileRecord(file.audit.record.kept)
            file.decisions.ledger.files[file.source.name] = record
        for decisions in self._decisions.values():
            decisions.save()

    def _write(self, file: _File) -> bool:
        path = file.path
        if path is None or file.audit.text == file.source.text:
            return True
        try:
            if not os.access(path, os.W_OK):
                raise ArreioError(f"{path} is read-only. Use --check or --diff.")
            if read_text(path) != file.source.text:
                raise ArreioError(f"{path} changed during the audit, and was left alone. Run it again.")
            write_atomically(path, file.audit.text.encode())
        except (ArreioError, OSError) as error:
            self._fail(error)
            return False
        return True

    def _fail(self, error: Exception) -> None:
        self._errors.append(str(error))


def _program() -> list[str]:
    # pre-commit puts its own copy on the PATH only while the hook runs.
    is_on_path = shutil.which("arreio") and not os.environ.get("PRE_COMMIT")
    return ["arreio", "accents"] if is_on_path else [sys.executable, "-m", "arreio", "accents"]


def _deciding(entries: list[Entry], policy: Policy) -> list[str]:
    if not any(entry.is_open and entry.path != STDIN for entry in entries):
        return []
    only = ["--only-decided"] if policy.applies_only_decisions or not policy.is_applied else []
    return [*_program(), "{path}", *only, "--decide", "{id}={choice}"]


def _way_forward(entries: list[Entry]) -> str | None:
    if not (still_open := [entry for entry in entries if entry.is_open]):
        return None
    paths = {entry.path or STDIN for entry in still_open}
    path = paths.pop() if len(paths) == 1 else "PATH"
    command = shlex.join([*_program(), f"./{path}" if path[0] == "-" and path != STDIN else path])
    if all(entry.verdict == "FIX" for entry in still_open):
        return f"To apply the fixes: {command}"
    return f"For each, choose a candidate: {command} --decide ID=WORD --decide ID=WORD"
