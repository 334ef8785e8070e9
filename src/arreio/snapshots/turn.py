"""Recording what one turn does to the files."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.text import shorten
from arreio.snapshots.journal import Change, Journal
from arreio.snapshots.store import Snapshot, Store, is_listed
from arreio.snapshots.undo import go_back_to


class TurnRecorder:
    """A turn that changes nothing costs nothing. A failure is said aloud and does not stop the turn."""

    def __init__(self, store: Store, session_id: str, prompt: str, emit: Emit, turn: int = 0) -> None:
        self._store = store
        self._journal = Journal(store)
        self._session_id = session_id
        self._prompt = shorten(prompt, 200)
        self._emit = emit
        self._turn = turn
        self._exit = ExitStack()
        self._lock = threading.Lock()
        self._open: tuple[Path, Path, Change] | None = None
        self._written: set[str] = set()
        self._is_over = False
        self._changed: list[str] = []

    def before_change(self, target: Path | None) -> None:
        """`target` is a file about to be written. It is covered even if git ignores it."""
        with self._lock:
            try:
                if not self._is_over:
                    self._before_change(target)
            except (ArreioError, OSError) as error:
                self._is_over = self._open is None
                self._emit(Notice(f"Undo will not cover this: {error}."))

    def changed_files(self) -> list[str]:
        """So far in this turn, by commands too."""
        with self._lock, suppress(ArreioError, OSError):
            if self._open:
                return self._differences(self._open[2].before, self._now(self._open[0]))
        return []

    def checkpoint(self) -> Snapshot | None:
        """The files as they are now, for `go_back`. `None` if undo does not cover the turn."""
        self.before_change(None)
        with self._lock, suppress(ArreioError, OSError):
            if self._open:
                return self._now(self._open[0])
        return None

    def go_back(self, checkpoint: Snapshot) -> None:
        with self._lock:
            try:
                go_back_to(self._store, checkpoint)
            except (ArreioError, OSError) as error:
                self._emit(Notice(f"Could not put the files back: {error}."))

    def content_before(self, name: str) -> bytes | None:
        """Of a regular file, as the turn found it."""
        with self._lock, suppress(ArreioError, OSError):
            if self._open:
                return self._store.git("cat-file", "blob", f"{self._open[2].before.tree}:{name}")
        return None

    def finish(self) -> list[str]:
        """Returns the files that the turn changed."""
        with self._lock:
            self._is_over = True
            try:
                with self._exit:
                    self._finish()
            except (ArreioError, OSError) as error:
                self._emit(Notice(f"Could not finish this turn's snapshot: {error}."))
            return self._changed

    def _now(self, first_index: Path) -> Snapshot:
        with self._store.working_index() as index:
            return self._store.take(index, also=self._store.files(first_index))

    def _differences(self, before: Snapshot, after: Snapshot) -> list[str]:
        names = self._store.git("diff-tree", "-r", "-z", "--name-only", before.tree, after.tree)
        return names.decode(errors="replace").split("\0")[:-1]

    def _before_change(self, target: Path | None) -> None:
        store = self._store
        if self._open is None:
            if store.project == store.project.parent:
                raise ArreioError("the project is the whole disk")
            index = self._exit.enter_context(store.working_index())
            change = Change(self._prompt, self._session_id, store.take(index), turn=self._turn)
            self._open = index, self._journal.save(change), change
        if target is None or store.project not in target.parents:
            return
        index, path, change = self._open
        name = str(target.relative_to(store.project))
        if name not in self._written and is_listed(name, set(change.before.skipped)):
            before = store.extend(index, change.before, name)
            if not target.exists():
                before = replace(before, absent=[*before.absent, name])
            change = replace(change, before=before)
            self._open = index, self._journal.save(change, path), change
        self._written.add(name)

    def _finish(self) -> None:
        if self._open is None:
            return
        index, path, change = self._open
        # A file that the turn made git ignore is still there, and must not pass for deleted.
        after = self._store.take(index, also=[*self._store.files(index), *self._written])
        if (after.tree, after.modes) == (change.before.tree, change.before.modes):
            path.unlink(missing_ok=True)
        else:
            self._journal.save(replace(change, after=after), path)
            self._changed = self._differences(change.before, after)
        self._journal.prune()
