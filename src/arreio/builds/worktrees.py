"""Working trees beside the user's, each with its own sandbox, port and scratch space."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from arreio.api import Project
from arreio.builds.checkout import keep_on_side_ref
from arreio.builds.contexts import Contexts, Watcher
from arreio.builds.impact import Impact
from arreio.builds.options import Options
from arreio.builds.pool import Order
from arreio.builds.repository import Repository
from arreio.builds.round import Round, RoundOutcome
from arreio.builds.site import Site
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.storage.folders import cache_folder, key_for, make_private


class Worktree:
    """One job's tree. It is kept from round to round, so that installed packages are too."""

    def __init__(self, main: Repository, project: Project, folder: Path, start: str, impact: Impact) -> None:
        self.is_idle = True
        self._impact = impact
        self._main = main
        self._folder = folder
        self._project = project.moved_to(folder)
        main.text("worktree", "add", "-q", "--detach", "--no-checkout", str(folder), start)
        self._repository = Repository(folder)
        self._repository.prepare()

    def run(self, order: Order, options: Options, watcher: Watcher, cancel: Cancel) -> RoundOutcome:
        """One round, unchanged. A stopped one's unfinished work is in the outcome too."""
        repository, task = self._repository, order.task
        self.is_idle = False
        repository.note_published(task.base)
        repository.restore(task.base)
        repository.text("update-ref", "--no-deref", "HEAD", task.base)
        repository.text("read-tree", "--reset", task.base)
        with closing(Site(repository, self._project, options, cancel, self._impact)) as site:
            outcome = Round(Contexts(site, options, watcher, order.title), task).run()
        site.collect_evidence(self._main.private / "evidence" / order.slug)
        if outcome.kind == "stopped" and outcome.used_model:
            outcome.doubt = ""
            outcome.work = repository.commit(
                repository.snapshot(task.base), "An unfinished attempt", task.base
            )
        # What it holds is now in the outcome, so a later clean-up need not keep it.
        repository.text("update-ref", "--no-deref", "HEAD", outcome.work or task.base)
        self.is_idle = True
        return outcome

    def remove_if_idle(self) -> None:
        if self.is_idle:
            self._main.maybe("worktree", "remove", "-f", "-f", str(self._folder))


def _place(main: Repository) -> Path:
    return make_private(cache_folder() / "worktrees" / key_for(main.folder)).resolve()


def remove_worktrees(main: Repository) -> list[str]:
    """Also those of a build that was killed. Returns the refs that now hold what they had unfinished."""
    kept = []
    for folder in _place(main).iterdir():
        with suppress(ArreioError):
            left = Repository(folder)
            if left.common_folder == main.common_folder and (head := left.head()):
                left.prepare()
                tree = left.snapshot(head)
                if any(kind != "D" for kind in left.changes(head, tree).values()):
                    kept.append(keep_on_side_ref(main, "unfinished", tree, head))
        main.maybe("worktree", "remove", "-f", "-f", str(folder))
        shutil.rmtree(folder, ignore_errors=True)
    return kept


@contextmanager
def worktrees(
    main: Repository, project: Project, count: int, impact: Impact, start: str = "HEAD"
) -> Iterator[list[Worktree]]:
    """Only for the holder of the main tree's lock."""
    remove_worktrees(main)
    trees: list[Worktree] = []
    try:
        for number in range(1, count + 1):
            trees.append(Worktree(main, project, _place(main) / str(number), start, impact))
        yield list(trees)
    finally:
        for tree in trees:
            tree.remove_if_idle()
        remove_worktrees(main)
