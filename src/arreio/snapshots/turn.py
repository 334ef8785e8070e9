"""Recording what one turn does to the files and the repository."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.text import shorten, well_formed
from arreio.snapshots import ignored
from arreio.snapshots.branches import RepositoryState, read_state
from arreio.snapshots.company import only_theirs
from arreio.snapshots.history import HistoryCopy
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
        self._history: HistoryCopy | None = None
        self._marks: dict[str, int] = {}
        self._written: set[str] = set()
        self._named: set[str] = set()
        self._is_over = False
        self._changed: list[str] = []

    def before_change(self, target: Path | None, named: Sequence[Path] = ()) -> None:
        """`target` is a file about to be written, and is covered even if large or deep in an ignored folder.

        `named` are the paths that a command says it will change.
        """
        with self._lock:
            try:
                if not self._is_over:
                    self._begin()
                    self._note([target] if target else named)
                    if target:
                        self._cover(target)
                    else:
                        self._save_history()
            except (ArreioError, OSError) as error:
                self._is_over = self._open is None
                self._emit(Notice(f"Undo will not cover this: {error}."))

    def mend_history(self, is_thorough: bool, mends_the_gutted: bool = True) -> bool:
        """Whether a command had damaged it. A thorough look takes time, so it is not always done.

        A repository that was removed outside the sandbox went with the user's leave, and waits for an undo.
        """
        with self._lock:
            history = self._history
            if not history or not history.was_saved:
                return False
            try:
                is_gutted = not history.is_recognisable
                if not (mends_the_gutted if is_gutted else is_thorough and history.is_damaged()):
                    return False
                history.bring_back(is_whole=is_gutted)
                if history.is_damaged():
                    history.bring_back(is_whole=True)
                self._emit(Notice("A command damaged the git history, so it was put back."))
            except (ArreioError, OSError) as error:
                self._emit(Notice(f"The git history is damaged ({error}). A copy is in {history.folder}."))
            return True

    def changed_files(self) -> list[str]:
        """So far in this turn, by commands too."""
        with self._lock, suppress(ArreioError, OSError):
            if self._open:
                return list(map(well_formed, self._ours(self._open[2].before, self._now(self._open[0]))))
        return []

    def checkpoint(self) -> Snapshot | None:
        """The files as they are now, for `go_back`. `None` if undo does not cover the turn."""
        self.before_change(None)
        with self._lock, suppress(ArreioError, OSError):
            if self._open:
                return self._now(self._open[0])
        return None

    def changed_since(self, checkpoint: Snapshot) -> list[str]:
        with self._lock, suppress(ArreioError, OSError):
            if self._open:
                return self._ours(checkpoint, self._now(self._open[0]))
        return []

    def go_back(self, checkpoint: Snapshot, only: Sequence[str] | None = None) -> None:
        names = self.changed_since(checkpoint) if only is None else only
        with self._lock:
            try:
                go_back_to(self._store, checkpoint, set(names))
            except (ArreioError, OSError) as error:
                self._emit(Notice(f"Could not put the files back: {error}."))

    def content_before(self, name: str, checkpoint: Snapshot | None = None) -> bytes | None:
        """Of a regular file, as the turn found it or the checkpoint holds it."""
        with self._lock, suppress(ArreioError, OSError):
            if self._open:
                return self._store.git(
                    "cat-file", "blob", f"{(checkpoint or self._open[2].before).tree}:{name}"
                )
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

    def _ours(self, before: Snapshot, after: Snapshot) -> list[str]:
        """The files that differ, but for those that another run has written meanwhile."""
        assert self._open
        names = self._store.differences(before.tree, after.tree)
        others = self._journal.alongside(self._open[1], self._open[2]) if names else []
        theirs = only_theirs(names, self._named, others)
        return [name for name in names if name not in theirs]

    def _begin(self) -> None:
        store = self._store
        if self._open:
            return
        if store.project == store.project.parent:
            raise ArreioError("the project is the whole disk")
        started, index = time.time(), self._exit.enter_context(store.working_index())
        before, self._marks = store.take_with_ignored(index)
        change = Change(self._prompt, self._session_id, before, turn=self._turn, started=started)
        change = replace(change, git_before=self._git_state())
        path = self._journal.save(change)
        self._names_file = self._exit.enter_context(self._journal.running(path))
        self._open, self._history = (index, path, change), HistoryCopy(store.project)

    def _git_state(self) -> RepositoryState | None:
        with suppress(ArreioError, OSError):
            return read_state(self._store)
        return None

    def _save_history(self) -> None:
        history, self._history = self._history, None  # So that a failure is said only once.
        if history:
            history.save()
        self._history = history

    def _note(self, paths: Sequence[Path]) -> None:
        project = self._store.project
        new = {str(each.relative_to(project)) for each in paths if project in each.parents} - self._named
        self._named |= new
        self._names_file.write(b"".join(os.fsencode(name) + b"\0" for name in new))

    def _cover(self, target: Path) -> None:
        assert self._open
        store, (index, path, change) = self._store, self._open
        if store.project not in target.parents:
            return
        name = str(target.relative_to(store.project))
        is_new_to_it = name not in self._written and is_listed(name, set(change.before.skipped))
        if is_new_to_it and name not in store.files(index):
            before = store.extend(index, change.before, name)
            if not target.exists():
                before = replace(before, absent=[*before.absent, name])
            change = replace(change, before=before)
            self._open = index, self._journal.save(change, path), change
        self._written.add(name)

    def _finish(self) -> None:
        if self._open is None:
            return
        store, (index, path, change) = self._store, self._open
        # A file that the turn made git ignore is still there, and must not pass for deleted.
        copied = {*store.files(index), *self._written}
        after, git_after = store.take(index, also=copied), self._git_state()
        beyond = ignored.changes(store.project, self._marks, store.marks(after, copied), copied)
        is_same = (after.tree, after.modes, git_after) == (
            change.before.tree,
            change.before.modes,
            change.git_before,
        )
        if is_same and set(beyond.values()) <= {"made"}:
            path.unlink(missing_ok=True)
        else:
            ended = replace(change, after=after, git_after=git_after, ended=time.time())
            self._journal.save(replace(ended, beyond=beyond, named=sorted(self._named)), path)
            self._changed = list(map(well_formed, self._ours(change.before, after)))
            self._journal.make_newest(path)
        self._journal.prune()
