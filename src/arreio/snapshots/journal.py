"""The turns that changed files, one JSON file each, and the pruning of old ones."""

import json
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.snapshots.store import Snapshot, Store
from arreio.storage.files import write_atomically
from arreio.storage.folders import make_private, remove_older_than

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


class Journal:
    """The list from which undo picks a turn, kept beside the snapshots that it refers to."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.folder / "turns"

    def newest_first(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.json"), reverse=True)

    def save(self, change: Change, path: Path | None = None) -> Path:
        path = path or make_private(self._folder) / f"{time.time_ns():020}.json"
        # The standard library, because it can carry a file name that is not UTF-8.
        write_atomically(path, json.dumps(msgspec.to_builtins(change)).encode(), new_mode=0o600)
        return path

    def load(self, path: Path) -> Change:
        try:
            stored = json.loads(path.read_bytes())
            if isinstance(stored, dict) and stored.get("version", 0) > FORMAT_VERSION:
                raise ArreioError(f"{path} is from a newer Arreio. Upgrade to use it.")
            return msgspec.convert(stored, Change)
        except (ValueError, TypeError) as error:
            raise ArreioError(f"{path} is damaged ({error}). Delete it to reach older turns.") from error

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
            # The delay spares what another run has stored but not yet recorded.
            self._store.git("prune", "--expire=1.hour.ago", *trees)
        remove_older_than(self._store.folder, "index-*", KEEP_DAYS)
        remove_older_than(self._store.folder.parent, "*", KEEP_DAYS)
