"""Turning what a model did to the tree into a commit, without what it may not change."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from arreio.builds.site import Site

_CACHE = re.compile(r"__pycache__|\.(\w+_)?cache")
GROWS_BY_ITSELF = (".log", ".pid", ".out", ".db", ".sqlite", ".sqlite3")


class Taken(Struct, frozen=True):
    """The model's work as a commit, and what was kept out of it."""

    commit: str
    paths: list[str]
    put_back: list[str]
    set_aside: list[str]
    changes_ignored: bool
    """Whether the model wrote to a dependency folder, or to another ignored file that stays."""


class Work:
    """Made once init.sh has run, so that what it leaves lying about is not taken for the model's."""

    def __init__(self, site: Site, base: str) -> None:
        self._site = site
        self._repository = site.repository
        self._base = base
        self._start_from(base)

    def take(self, forbidden: Callable[[dict[str, str]], list[str]]) -> Taken:
        """Ends whatever is running first, so that nothing changes the tree afterwards."""
        repository, base = self._repository, self._base
        self._site.stop()
        whole = repository.snapshot(base)
        ignored = repository.ignored()
        set_aside = repository.set_aside_ignored(ignored, self._ignored) + repository.remove_empty_folders()
        touched = repository.changes(self._started, whole)
        litter = [path for path in self._litter if path not in touched or path.endswith(GROWS_BY_ITSELF)]
        tree = repository.overlay(whole, self._commit, litter)
        changes = repository.changes(base, tree)
        put_back = forbidden(changes)
        tree = repository.overlay(tree, base, put_back)
        paths = [path for path in changes if path not in put_back]
        changes_ignored = any(
            _has_changed(repository.folder / each, self._began) for each in ignored - {*set_aside}
        )
        return Taken(repository.commit(tree, "An attempt", base), paths, put_back, set_aside, changes_ignored)

    def resume(self, commit: str) -> None:
        """Hand the tree back to the model, without what the checks left in it."""
        self._site.refresh(commit)
        self._start_from(commit)

    def _start_from(self, commit: str) -> None:
        repository = self._repository
        self._commit = commit
        self._started = repository.snapshot(commit)
        self._litter = repository.changes(commit, self._started)
        self._ignored = repository.ignored()
        self._began = time.time_ns()


def _has_changed(path: Path, since: int) -> bool:
    """Caches change whenever code runs. The last audit is there for a forged one."""
    if _CACHE.fullmatch(path.name) or path.name.endswith(GROWS_BY_ITSELF):
        return False
    with suppress(OSError):
        if path.is_symlink() or not path.is_dir():
            return path.lstat().st_ctime_ns >= since
        return any(_has_changed(each, since) for each in path.iterdir())
    return False
