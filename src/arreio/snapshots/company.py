"""Telling one run's changes from another's, where two worked in a project at once."""

from collections.abc import Iterable

from arreio.snapshots.journal import Change
from arreio.snapshots.store import Store, is_listed, with_contents


def only_theirs(names: Iterable[str], own: Iterable[str], others: Iterable[Change]) -> set[str]:
    """Those that another run's calls named, and none of this one's."""
    ours = with_contents(own)
    theirs = with_contents(name for other in others for name in other.named)
    return (
        {name for name in names if is_listed(name, theirs) and not is_listed(name, ours)} if theirs else set()
    )


def sort_out(
    store: Store, change: Change, others: list[Change], names: list[str], now: str
) -> tuple[set[str], set[str]]:
    """Of the files that changed during a turn: another run's, and those that may be either's."""
    theirs = only_theirs(names, change.named, others)
    ours = with_contents(change.named)
    doubtful: set[str] = set()
    for other in others:
        seen = set(store.differences(other.before.tree, other.after.tree if other.after else now))
        claimed = with_contents(other.named)
        doubtful.update(
            name for name in names if name in seen and (is_listed(name, claimed) or not is_listed(name, ours))
        )
    return theirs, doubtful - theirs
