"""Turning what a model did to the tree into a commit, without what it may not change."""

from collections.abc import Callable

from msgspec import Struct

from arreio.builds.site import Site

_GROWS_BY_ITSELF = (".log", ".pid", ".out", ".db", ".sqlite", ".sqlite3")


class Taken(Struct, frozen=True):
    """The model's work as a commit, and what was kept out of it."""

    commit: str
    paths: list[str]
    put_back: list[str]
    set_aside: list[str]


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
        set_aside = repository.set_aside_ignored(self._ignored) + repository.remove_empty_folders()
        touched = repository.changes(self._started, whole)
        litter = [path for path in self._litter if path not in touched or path.endswith(_GROWS_BY_ITSELF)]
        tree = repository.overlay(whole, self._commit, litter)
        changes = repository.changes(base, tree)
        put_back = forbidden(changes)
        tree = repository.overlay(tree, base, put_back)
        paths = [path for path in changes if path not in put_back]
        return Taken(repository.commit(tree, "An attempt", base), paths, put_back, set_aside)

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
