"""Putting files back. Nothing is overwritten that the new snapshot could not bring back again."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.snapshots.branches import GitPlan, RepositoryState, apply_git, plan_git, read_state
from arreio.snapshots.company import sort_out
from arreio.snapshots.journal import Change, Journal
from arreio.snapshots.store import Snapshot, Store, Version, is_listed


class UndoPlan(Struct, frozen=True):
    """What an undo would do, worked out before anything is touched."""

    record: Path
    change: Change
    now: Snapshot
    steps: dict[str, Version | None]
    """What each file becomes. `None` removes it."""
    conflicts: list[str]
    """Steps on files that changed again after the turn."""
    uncovered: list[str]
    """Changed, but beyond reach: too large, or something else is in their place."""
    git: GitPlan = GitPlan()
    git_now: RepositoryState | None = None
    theirs: list[str] = []
    """Changed during the turn, but by another run."""
    is_shared: bool = False
    """Some of the conflicts may be that run's."""

    @property
    def needs_a_decision(self) -> bool:
        return bool(self.conflicts or self.git.conflicts)

    @property
    def loses_work(self) -> bool:
        """A large folder that merely changed, as after an install, does not count."""
        beyond = self.change.beyond.items()
        return bool(self.uncovered) or any(
            what == "removed" or (what == "changed" and not name.endswith("/")) for name, what in beyond
        )


def plan_undo(store: Store, redo: bool = False, turn: tuple[str, int] | None = None) -> UndoPlan | None:
    """For the latest turn, or with `redo` the latest undo, that still has an effect.

    `turn` limits it to one request of one conversation.
    """
    journal = Journal(store)
    for record in journal.newest_first():
        change = journal.load(record)
        if change.is_undo == redo and turn in (None, (change.session_id, change.turn)):
            others = [] if redo else journal.alongside(record, change)
            plan = _with_git(store, _without_others(store, _plan(store, record, change), others), others)
            has_news = set(change.beyond.values()) - {"made"} or plan.git.steps or plan.git.staged
            if plan.steps or plan.uncovered or has_news:
                return plan
    return None


def _without_others(store: Store, plan: UndoPlan, others: list[Change]) -> UndoPlan:
    theirs, doubtful = sort_out(store, plan.change, others, list(plan.steps), plan.now.tree)
    steps = {name: version for name, version in plan.steps.items() if name not in theirs}
    conflicts = sorted(doubtful.union(plan.conflicts) - theirs)
    return replace(plan, steps=steps, conflicts=conflicts, theirs=sorted(theirs), is_shared=bool(doubtful))


def _with_git(store: Store, plan: UndoPlan, others: list[Change]) -> UndoPlan:
    change, now = plan.change, None
    if not change.started or (change.after and change.git_before == change.git_after):
        return plan
    with suppress(ArreioError, OSError):
        now = read_state(store)
    git = plan_git(store, change.git_before, change.git_after if change.after else now, now)
    is_shared = any(each.after is None or each.git_before != each.git_after for each in others)
    if change.after is None or is_shared:
        git = replace(git, conflicts=list(git.steps))
    return replace(plan, git=git, git_now=now, is_shared=plan.is_shared or (is_shared and bool(git.steps)))


def kept_in_git(plan: UndoPlan, overwrite: bool) -> list[str]:
    """All or nothing, since a branch may be removed only once HEAD has left it."""
    return list(plan.git.steps) if plan.git.conflicts and not overwrite else []


def changes_since_start(store: Store, session_id: str) -> str:
    """A unified diff, from before the conversation's first change to now."""
    journal = Journal(store)
    changes = [each for each in map(journal.load, journal.newest_first()) if each.session_id == session_id]
    if not (changes := [each for each in changes if not each.is_undo]):
        return ""
    start = min(changes, key=lambda each: each.turn).before
    with store.working_index() as index:
        now = store.take(index, also=store.versions(start))
    options = (
        "-c",
        "core.quotepath=false",
        "diff-tree",
        "-r",
        "-p",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
    )
    return store.git(*options, start.tree, now.tree).decode(errors="replace")


def _plan(store: Store, record: Path, change: Change) -> UndoPlan:
    before = store.versions(change.before)
    after = store.versions(change.after) if change.after else {}
    with store.working_index() as index:
        snapshot = store.take(index, also=[*before, *after, *change.before.absent])
    now = store.versions(snapshot)
    end = after if change.after else now
    not_copied = set(change.before.skipped)
    steps, uncovered = {}, []
    for name in sorted(before.keys() | end.keys()):
        if before.get(name) in (end.get(name), now.get(name)):
            continue
        # It may have been there all along, ignored or too large, so it cannot be removed as new.
        was_unseen = name not in before and name not in change.before.absent and is_listed(name, not_copied)
        if not was_unseen:
            steps[name] = before.get(name)
    for name in list(steps):
        if name not in now and _is_obstructed(store.project, name, steps):
            uncovered.append(name)
    for name in uncovered:
        del steps[name]
    conflicts = [name for name in steps if change.after is None or now.get(name) != after.get(name)]
    return UndoPlan(record, change, snapshot, steps, conflicts, uncovered)


def _is_obstructed(project: Path, name: str, steps: dict[str, Version | None]) -> bool:
    """Whether writing it would destroy something that is neither saved nor due to be removed."""

    def stays(path: Path) -> bool:
        return steps.get(str(path.relative_to(project)), True) is not None

    for parent in (project / each for each in Path(name).parents[-2::-1]):
        if parent.is_symlink() or (parent.exists() and not parent.is_dir()):
            return stays(parent)
    path = project / name
    if path.is_dir():
        return any(stays(each) for each in path.rglob("*") if each.is_symlink() or not each.is_dir())
    return os.path.lexists(path)


def apply(store: Store, plan: UndoPlan, overwrite: bool) -> dict[str, Version | None]:
    """Returns the steps taken. Without `overwrite`, the conflicts are left as they are."""
    kept = set() if overwrite else set(plan.conflicts)
    steps = {name: version for name, version in plan.steps.items() if name not in kept}
    restored = {
        name: version for name, version in steps.items() if version and not (kept and _blocked_by(name, kept))
    }
    removed = [name for name, version in steps.items() if version is None]
    has_git_work = bool(plan.git.steps or plan.git.staged) and not kept_in_git(plan, overwrite)
    if has_git_work:
        apply_git(store, plan.git)
    _remove(store, removed)
    _check_out(store, restored)
    saved = store.versions(plan.now)
    with store.working_index() as index:
        after = store.take(index, also=[*saved, *restored])
    before = replace(plan.now, absent=[name for name in restored if name not in saved])
    inverse = replace(plan.change, before=before, after=after, is_undo=not plan.change.is_undo, beyond={})
    git_after = read_state(store) if has_git_work and plan.git_now else None
    Journal(store).save(replace(inverse, git_before=plan.git_now if git_after else None, git_after=git_after))
    plan.record.unlink(missing_ok=True)
    return {**dict.fromkeys(removed), **restored}


def go_back_to(store: Store, snapshot: Snapshot, only: set[str] | None = None) -> None:
    """Within a turn, to drop an attempt. It leaves no record, since the turn's own covers it."""
    steps = _plan(store, Path(), Change("", "", snapshot)).steps
    steps = {name: version for name, version in steps.items() if only is None or name in only}
    _remove(store, [name for name, version in steps.items() if version is None])
    _check_out(store, {name: version for name, version in steps.items() if version})


def _remove(store: Store, names: list[str]) -> None:
    for name in names:
        (store.project / name).unlink(missing_ok=True)
    for name in names:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # Only a folder that is now empty goes.
                (store.project / parent).rmdir()


def _blocked_by(name: str, kept: set[str]) -> bool:
    """A kept file stands where this one needs a folder, or inside a folder that has this one's name."""
    return any(str(parent) in kept for parent in Path(name).parents) or any(
        each.startswith(f"{name}/") for each in kept
    )


def _check_out(store: Store, versions: dict[str, Version]) -> None:
    index = store.new_index()
    try:
        entries = [f"{version.git_mode} {version.blob}\t{name}" for name, version in versions.items()]
        store.git("update-index", "-z", "--index-info", index=index, names=entries)
        store.git("checkout-index", "--all", "--force", index=index)
    finally:
        index.unlink(missing_ok=True)
    for name, version in versions.items():
        if version.git_mode != "120000":
            (store.project / name).chmod(
                int(version.git_mode[3:], 8) if version.mode is None else version.mode
            )
