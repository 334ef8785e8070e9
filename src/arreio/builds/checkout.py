"""The user's own checkout: its lock, its branch, their uncommitted work, and recovery after a kill."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arreio.builds.features import LIST, FeatureList
from arreio.builds.frozen import Frozen
from arreio.builds.repository import REPLACED, Repository
from arreio.builds.state import Attempt, State
from arreio.core.errors import ArreioError
from arreio.core.text import counted, shorten
from arreio.storage.files import open_private, try_lock
from arreio.storage.programs import Git

SECONDS_FOR_THE_LOCK = 1
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "BISECT_LOG")


def open_repository(project: Path) -> Repository:
    """A folder that no repository tracks gets its own."""
    if not (project / ".git").exists():
        git = Git([project])
        tracked = b""
        with suppress(ArreioError):
            tracked = git.run("ls-files", cwd=project)
        if tracked:
            raise ArreioError(f"{project} is part of a larger repository. Run the build at its root.")
        git.run("init", "-q", cwd=project)
    return Repository(project)


def is_locked(repository: Repository) -> bool:
    if not (repository.private / "running").exists():
        return False
    with open_private(repository.private / "running") as file:
        return not try_lock(file)


@contextmanager
def locked(repository: Repository) -> Iterator[None]:
    repository.private.mkdir(exist_ok=True)
    with open_private(repository.private / "running") as file:
        deadline = time.monotonic() + SECONDS_FOR_THE_LOCK  # `--status` holds it for a moment.
        while not try_lock(file):
            if time.monotonic() > deadline:
                raise ArreioError(
                    "Another build is running in this folder. See it with: arreio build --status"
                )
            time.sleep(0.05)
        repository.prepare()
        yield


class Checkout:
    """Moves the user's branch and files for a build, without ever losing work of theirs."""

    def __init__(self, repository: Repository, state: State, notify: Callable[[str], None]) -> None:
        self.repository = repository
        self._state = state
        self._notify = notify
        self._saving = threading.Lock()
        self._death = repository.private / "ended"

    def save(self) -> None:
        with self._saving:  # Jobs report from their own threads, and an older state must not land last.
            self._state.save(self.repository.private)

    @contextmanager
    def witnessed(self) -> Iterator[None]:
        """Notes the moment at which this process ends, however it ends. What changes later is the user's."""
        self._death.unlink(missing_ok=True)
        script = ["/bin/sh", "-c", 'read -r _; : >"$1"', "sh", str(self._death)]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            script, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ):
            yield

    def settle(self) -> str:
        """The commit to build on. Uncommitted work goes into it, so that no rollback can touch that work."""
        repository = self.repository
        branch = repository.branch()
        if not branch or any((repository.git_folder / each).exists() for each in _UNFINISHED):
            raise ArreioError(
                "Git is in the middle of something, or on no branch. Finish that, or check one out."
            )
        head = repository.head()
        base = head or repository.empty_tree()
        repository.mark_spared(base)
        tree = repository.snapshot(base)
        changes = repository.changes(base, tree)
        if head and not changes and not repository.text("diff-index", "--cached", "--name-only", head):
            repository.note_published(head)
            return head
        if (staged := repository.text("write-tree")) != tree:
            repository.keep(REPLACED, repository.commit(staged, "What was staged"))
        if changes or not head:
            message = "Keep the uncommitted work found by the build" if changes else "Start the project"
            head = repository.commit(tree, message, *filter(None, [head]))
        if changes:
            names = shorten(", ".join(changes), 120)
            self._notify(f"Committed {counted(len(changes), 'uncommitted file')} first: {names}")
        repository.move_branch(branch, head)
        return head

    def begin(self, base: str, slug: str) -> None:
        branch = self.repository.branch()
        assert branch
        self._state.attempt = Attempt(
            base, branch, slug, *map(sorted, (self.repository.spared, self.repository.empty_folders))
        )
        self.save()

    def has_moved(self) -> bool:
        attempt = self._state.attempt
        assert attempt
        return (self.repository.head(), self.repository.branch()) != (attempt.base, attempt.branch)

    def keep_attempt(self, commit: str | None = None) -> str | None:
        """The side ref that now holds the tree and any commits made in it, if there was anything."""
        repository, attempt = self.repository, self._state.attempt
        assert attempt
        tree, head = (
            repository.tree_of(commit) if commit else repository.snapshot(attempt.base),
            repository.head(),
        )
        if head == attempt.base and not repository.changes(attempt.base, tree):
            return None
        return keep_on_side_ref(repository, attempt.slug, tree, attempt.base, head or attempt.base)

    def finish(self, commit: str) -> None:
        """The branch and the tree come to `commit`. From the first save on, so does a recovery."""
        attempt = self._state.attempt
        assert attempt
        attempt.base = commit
        self.save()
        self.repository.restore(commit)
        self.repository.move_branch(attempt.branch, commit)
        self._state.attempt = None
        self.save()

    def hand_over(self) -> None:
        """Someone else has moved the branch. Leave them the tree, but for what no model may change."""
        repository, attempt = self.repository, self._state.attempt
        assert attempt
        head = repository.head() or attempt.base
        self._restore_all_but(head, lambda path: True)
        self._state.attempt = None
        self.save()

    def recover(self) -> None:
        """Undo an attempt that was killed. Whatever the user has done since stays."""
        repository, attempt = self.repository, self._state.attempt
        if attempt is None:
            return
        repository.spared, repository.empty_folders = set(attempt.spared), set(attempt.empty_folders)
        if self._death.exists():
            ended = self._death.stat().st_ctime_ns
        else:  # The machine went down, so anything since the last save may be the user's.
            ended = (repository.private / "build.json").stat().st_ctime_ns

        def is_newer(path: Path) -> bool:
            return os.path.lexists(path) and path.lstat().st_ctime_ns > ended

        ref = self.keep_attempt()
        kept = f" Its unfinished work is kept on {ref}." if ref else ""
        self._notify(f"The last build was killed.{kept}")
        if self.has_moved() and is_newer(repository.git_folder / "logs/HEAD") and not self._was_landing():
            self.hand_over()
            return
        self._restore_all_but(attempt.base, lambda path: is_newer(repository.folder / path))
        repository.move_branch(attempt.branch, attempt.base)
        self._state.attempt = None
        self.save()

    def _was_landing(self) -> bool:
        attempt = self._state.attempt
        assert attempt
        is_behind = self.repository.maybe("merge-base", "--is-ancestor", "HEAD", attempt.base) is not None
        return is_behind and self.repository.branch() == attempt.branch

    def _restore_all_but(self, commit: str, is_users: Callable[[str], bool]) -> None:
        repository = self.repository
        tree = repository.snapshot(commit)
        changes = repository.changes(commit, tree)
        frozen = Frozen(repository, commit, FeatureList.parse(repository.read(commit, LIST) or b"[]")).among(
            changes
        )
        if frozen:
            self._notify(
                f"Put back {shorten(', '.join(frozen), 200)}. If you edited that, see: git show {REPLACED}"
            )
        undone = {path for path in changes if path in frozen or not is_users(path)}
        repository.restore(repository.commit(repository.overlay(tree, commit, undone), "Recovered", commit))


def keep_on_side_ref(repository: Repository, slug: str, tree: str, *parents: str) -> str:
    folder = f"refs/arreio/attempts/{slug}"
    taken = repository.text("for-each-ref", "--format=%(refname:lstrip=-1)", f"{folder}/").split()
    ref = f"{folder}/{1 + max(map(int, filter(str.isdecimal, taken)), default=0)}"
    repository.keep(ref, repository.commit(tree, f"An attempt at {slug}", *parents))
    return ref
