"""The repository's side of a turn: its branches, tags, stash, index and settings, and putting them back."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from arreio.snapshots.history import HistoryCopy
from arreio.snapshots.store import Store
from arreio.storage.files import write_atomically
from arreio.storage.folders import git_folders, repository_root
from arreio.storage.programs import Git

HEAD = "HEAD"
_FILES = ("config", "logs/refs/stash")
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
}


class RepositoryState(Struct, frozen=True):
    """A repository at one moment."""

    parts: dict[str, str]
    """Each ref's commit. For HEAD and the files that undo restores, their text."""
    index: str
    """A blob in the store, which lists its entries."""
    elsewhere: list[str] = []
    """Branches that another working tree had checked out."""
    unfinished: list[str] = []


class GitPlan(Struct, frozen=True):
    """What an undo would do to the repository."""

    steps: dict[str, str | None] = {}
    """What each part becomes. `None` removes it."""
    staged: dict[str, list[str]] = {}
    conflicts: list[str] = []
    remarks: list[str] = []
    """What cannot be put back."""


def read_state(store: Store) -> RepositoryState | None:
    folders, git = git_folders(store.project), Git([store.project])
    if not folders or not (folders[-1] / "objects").is_dir() or not (folders[-1] / "refs").is_dir():
        return None
    root = repository_root(store.project)
    parts, elsewhere = {HEAD: os.fsdecode((folders[0] / HEAD).read_bytes()).strip()}, []
    listed = git.run(
        "for-each-ref", "--format=%(refname) %(objectname) %(symref) %(worktreepath)%00", cwd=root
    )
    for line in os.fsdecode(listed).split("\0\n")[:-1]:
        name, commit, symbolic, tree = line.split(" ", 3)
        if tree and parts[HEAD] != f"ref: {name}":
            elsewhere.append(name)
        elif not symbolic and not name.startswith("refs/arreio/"):
            parts[name] = commit
    for name in (each for each in _FILES if (folders[-1] / each).is_file()):
        parts[name] = os.fsdecode((folders[-1] / name).read_bytes())
    index = store.keep(git.run("ls-files", "--stage", "-z", cwd=root))
    return RepositoryState(
        parts, index, elsewhere, [what for name, what in _UNFINISHED.items() if (folders[0] / name).exists()]
    )


def plan_git(
    store: Store, before: RepositoryState | None, after: RepositoryState | None, now: RepositoryState | None
) -> GitPlan:
    if before is None:
        return GitPlan(remarks=["the new repository (to remove it: rm -r .git)"] if after and now else [])
    end, present = (each.parts if each else {} for each in (after, now))
    others = {name for each in (before, after, now) if each for name in each.elsewhere}
    changed = [
        name
        for name in sorted((before.parts.keys() | end.keys()) - others)
        if before.parts.get(name) not in (end.get(name), present.get(name))
    ]
    # These say what a remote holds, and a push cannot be taken back from here.
    remote = [name for name in changed if name.startswith("refs/remotes/") and name in end]
    steps = {name: before.parts.get(name) for name in changed if name not in remote}
    remarks = [f"{name.removeprefix('refs/remotes/')} (a push or fetch moved it)" for name in remote]
    for what in now.unfinished if now and after else ():
        if what not in before.unfinished and after and what in after.unfinished:
            remarks.append(f"an unfinished {what} (to end it: git {what} --quit)")
    conflicts = [name for name in steps if present.get(name) != end.get(name)]
    return GitPlan(steps, dict(_staged(store, before, after, now)), conflicts, remarks)


def _staged(
    store: Store, before: RepositoryState, after: RepositoryState | None, now: RepositoryState | None
) -> Iterator[tuple[str, list[str]]]:
    if after and before.index == after.index:
        return
    old, end, present = (_entries(store, each) for each in (before, after, now))
    for name in old.keys() | end.keys():
        if old.get(name) != end.get(name) == present.get(name):
            yield name, old.get(name, [])


def _entries(store: Store, state: RepositoryState | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entry in os.fsdecode(store.git("cat-file", "blob", state.index)).split("\0")[:-1] if state else ():
        found.setdefault(entry.partition("\t")[2], []).append(entry)
    return found


def apply_git(store: Store, plan: GitPlan) -> None:
    history, git, root = HistoryCopy(store.project), Git([store.project]), repository_root(store.project)
    refs = {name: commit for name, commit in plan.steps.items() if name.startswith("refs/")}
    if not history.is_recognisable:
        history.bring_back(is_whole=True)
    needed = [*refs.values(), *(each.split(" ")[1] for entries in plan.staged.values() for each in entries)]
    needed += [each for each in [plan.steps.get(HEAD)] if each and not each.startswith("ref: ")]
    if b"missing" in git.run(
        "cat-file", "--batch-check", cwd=root, given="\n".join(filter(None, needed)).encode()
    ):
        history.bring_back(is_whole=False)
    removals = "".join(f"delete {name}\n" for name, commit in refs.items() if not commit)
    updates = "".join(f"update {name} {commit}\n" for name, commit in refs.items() if commit)
    for orders in filter(None, (removals, updates)):  # Apart, since `a` and `a/b` cannot both exist.
        git.run(
            "update-ref", "--no-deref", "-m", "arreio undo", "--stdin", cwd=root, given=os.fsencode(orders)
        )
    if head := plan.steps.get(HEAD):
        is_branch = head.startswith("ref: ")
        how = ("symbolic-ref",) if is_branch else ("update-ref", "--no-deref")
        git.run(*how, "-m", "arreio undo", HEAD, head.removeprefix("ref: "), cwd=root)
    for name in plan.steps.keys() & _FILES:
        _put(history.source / name, plan.steps[name])
    if plan.staged:
        nothing = "0" * (64 if b"256" in git.run("rev-parse", "--show-object-format", cwd=root) else 40)
        lines = (line for name, entries in plan.staged.items() for line in (f"0 {nothing}\t{name}", *entries))
        git.run("update-index", "-z", "--index-info", cwd=root, given=os.fsencode("\0".join([*lines, ""])))


def _put(path: Path, text: str | None) -> None:
    if os.path.realpath(path) != str(path):
        return
    if text is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, os.fsencode(text))
