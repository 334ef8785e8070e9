"""The turns that changed files, one JSON file each, and the pruning of old ones."""

import fcntl
import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.snapshots.branches import RepositoryState
from arreio.snapshots.store import Snapshot, Store
from arreio.storage.files import open_private, try_lock, write_atomically
from arreio.storage.folders import make_private, remove_left_by_the_dead, remove_older_than

FORMAT_VERSION = 1
KEEP_TURNS = 50
KEEP_DAYS = 30
PRUNE_AT_A_TIME = 10


class Change(Struct, frozen=True):
    """Reverting a change turns it into its own inverse, which is how an undo is undone."""

    prompt: str
    session_id: str
    before: Snapshot
    after: Snapshot | None = None
    """Missing while the turn runs, and for good if it was killed."""
    is_undo: bool = False
    turn: int = 0
    """Which of the conversation's requests made it, from 1."""
    version: int = FORMAT_VERSION
    started: float = 0
    ended: float = 0
    named: list[str] = []
    """The paths that its calls said they would change, which tells its work from another run's."""
    beyond: dict[str, str] = {}
    """What it `made`, `changed` or `removed` among the files that have no copy."""
    git_before: RepositoryState | None = None
    git_after: RepositoryState | None = None


class Journal:
    """The list from which undo picks a turn, kept beside the snapshots that it refers to."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.folder / "turns"

    def newest_first(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.json"), reverse=True)

    def save(self, change: Change, path: Path | None = None) -> Path:
        path = path or self._new_path()
        # The standard library, because it can carry a file name that is not UTF-8.
        write_atomically(path, json.dumps(msgspec.to_builtins(change)).encode(), new_mode=0o600)
        return path

    def make_newest(self, path: Path) -> None:
        """Of two turns that ran side by side, the last is the one that ended last."""
        path.rename(self._new_path())

    def _new_path(self) -> Path:
        return make_private(self._folder) / f"{time.time_ns():020}.json"

    def load(self, path: Path) -> Change:
        try:
            stored = json.loads(path.read_bytes())
            if isinstance(stored, dict) and stored.get("version", 0) > FORMAT_VERSION:
                raise ArreioError(f"{path} is from a newer Arreio. Upgrade to use it.")
            change = msgspec.convert(stored, Change)
            if change.after is None and (names := path.with_suffix(".named")).exists():
                return replace(change, named=os.fsdecode(names.read_bytes()).split("\0")[:-1])
            return change
        except (ValueError, TypeError) as error:
            raise ArreioError(f"{path} is damaged ({error}). Delete it to reach older turns.") from error

    @contextmanager
    def running(self, path: Path) -> Iterator[BinaryIO]:
        """A file for the names that the turn's calls give. Its lock shows that the turn is alive."""
        with open_private(path.with_suffix(".named")) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            path.with_suffix(".named").unlink(missing_ok=True)

    def alongside(self, record: Path, change: Change) -> list[Change]:
        """The turns of other conversations that ran during this one."""
        found = []
        for path in self.newest_first() if change.started else ():
            with suppress(OSError, ArreioError):
                if path != record and (last := self._last_alive(path)) >= change.started - 0.1:
                    other = self.load(path)
                    overlaps = (
                        other.started < (change.ended or math.inf) and (other.ended or last) > change.started
                    )
                    found += [other] if overlaps and other.session_id != change.session_id else []
        return found

    def renumber(self, session_id: str, is_undo: bool, first: int, to: int) -> None:
        """The conversation has dropped its turns from `first` on, and will use their numbers again."""
        for path in self.newest_first():
            change = self.load(path)
            if (change.session_id, change.is_undo) == (session_id, is_undo) and change.turn >= first:
                self.save(replace(change, turn=to), path)

    def _last_alive(self, path: Path) -> float:
        with suppress(FileNotFoundError), path.with_suffix(".named").open("rb") as file:
            return os.fstat(file.fileno()).st_mtime if try_lock(file) else math.inf
        return path.stat().st_mtime

    def prune(self) -> None:
        """In batches, because freeing the space reads every kept snapshot."""
        paths = self.newest_first()
        oldest_kept = time.time() - KEEP_DAYS * 86400
        old = [
            path for at, path in enumerate(paths) if at >= KEEP_TURNS or path.stat().st_mtime < oldest_kept
        ]
        if old and (len(old) >= PRUNE_AT_A_TIME or old[-1].stat().st_mtime < oldest_kept):
            for path in old:
                path.unlink(missing_ok=True)
            kept = [self.load(path) for path in self.newest_first()]
            trees = {each.tree for change in kept for each in (change.before, change.after) if each}
            trees |= {each.index for change in kept for each in (change.git_before, change.git_after) if each}
            # The delay spares what another run has stored but not yet recorded.
            self._store.git("prune", "--expire=1.hour.ago", *trees)
        remove_left_by_the_dead(self._store.folder, "index-")
        remove_older_than(self._folder, "*.named", KEEP_DAYS)
        remove_older_than(self._store.folder, "index-*", KEEP_DAYS)
        remove_older_than(self._store.folder.parent, "*", KEEP_DAYS)
