"""Saving a person's decisions on a report's entries at once, and taking them back."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arreio.core.errors import EXIT_DECIDE, EXIT_OK, ArreioError
from arreio.core.text import shorten
from arreio.core.verdicts import Entry, Report
from arreio.storage.files import write_atomically
from arreio.storage.folders import data_folder, key_for, make_private
from arreio.storage.jsonfile import read_stored
from arreio.verdicts.applying import deciding_command, with_choice

VERSION = 1
MAX_FILE_BYTES = 20_000_000
DECIDING_SECONDS = 120

Contents = dict[Path, bytes | None]
"""None is a file that does not exist."""


class KeptEntries(Struct):
    """What a person kept in one file, for a tool that has no command to remember it."""

    version: int = VERSION
    ids: set[str] = set()


@dataclass
class SavedChoice:
    """One choice, with the files that it changed as they were before and after."""

    entry: Entry
    choice: str
    before: Contents
    after: Contents


def read_small_file(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES else None


class SavedChoices:
    """Applies each through the report's `decide` command or, if it has none, to the file itself."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._folder = Path(os.path.abspath(report.folder or "."))
        self.made: list[SavedChoice] = []

    def file_of(self, entry: Entry) -> Path:
        return self._folder / (entry.path or "").replace("\0", "?")

    def was_kept(self, entry: Entry) -> bool:
        return not self._report.decide and entry.id in self._kept(entry).ids

    def moved(self, entry: Entry) -> Entry:
        """With its column as the earlier choices on its line have left it."""
        if not entry.column:
            return entry
        shift = sum(
            len(each.choice) - len(each.entry.original or "")
            for each in self.made
            if (each.entry.path, each.entry.line) == (entry.path, entry.line)
            and (each.entry.column or entry.column) < entry.column
        )
        return replace(entry, column=entry.column + shift)

    def make(self, entry: Entry, choice: str) -> None:
        """The entry's own text keeps it."""
        remembering = [self._folder / each for each in self._report.decision_files]
        files = [self.file_of(entry), self._kept_file(entry), *remembering]
        before = {path: read_small_file(path) for path in files}
        if self._report.decide:
            self._run_tool(entry, choice)
        elif choice == (entry.original or ""):
            kept = KeptEntries(ids=self._kept(entry).ids | {entry.id})
            make_private(self._kept_file(entry).parent)
            write_atomically(self._kept_file(entry), msgspec.json.encode(kept, order="deterministic"))
        else:
            self._edit(entry, choice, before[files[0]])
        after = {path: now for path in files if (now := read_small_file(path)) != before[path]}
        self.made.append(SavedChoice(entry, choice, {path: before[path] for path in after}, after))

    def take_back(self) -> None:
        last = self.made[-1]
        for path, content in last.after.items():
            if read_small_file(path) != content:
                raise ArreioError(f"{path} has changed since that decision, so it stays. Edit the file.")
        for path, content in last.before.items():
            if content is None:
                path.unlink()
            else:
                write_atomically(path, content)
        self.made.pop()

    def _run_tool(self, entry: Entry, choice: str) -> None:
        command = deciding_command(self._report.decide, entry, choice, str(self.file_of(entry)))
        try:
            done = subprocess.run(
                command,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=DECIDING_SECONDS,
            )
        except (ValueError, subprocess.TimeoutExpired) as error:
            raise ArreioError(f"{command[0]} did not decide it: {error}") from error
        if done.returncode not in (EXIT_OK, EXIT_DECIDE):
            raise ArreioError(shorten(done.stderr.strip(), 400) or f"{command[0]} exited {done.returncode}.")

    def _edit(self, entry: Entry, choice: str, content: bytes | None) -> None:
        text = (content or b"").decode(errors="surrogateescape")
        if (changed := with_choice(text, self.moved(entry), choice)) is None:
            raise ArreioError("That text is not where the report says. Run the tool again.")
        write_atomically(self.file_of(entry), changed.encode(errors="surrogateescape"))

    def _kept_file(self, entry: Entry) -> Path:
        return data_folder() / "kept" / key_for(self._report.tool) / f"{key_for(self.file_of(entry))}.json"

    def _kept(self, entry: Entry) -> KeptEntries:
        path = self._kept_file(entry)
        return (
            read_stored(path, KeptEntries, VERSION, "Delete it to decide again.")
            if path.exists()
            else KeptEntries()
        )
