"""`--worktree`: a branch and a folder of the run's own."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arreio.core.errors import ArreioError
from arreio.display.safe import printable
from arreio.storage.files import locked
from arreio.storage.folders import data_folder, git_folders, key_for, make_private, repository_root
from arreio.storage.programs import Git

NAME = re.compile(r"\w[\w-]{0,59}(\.[\w-]+)*")


@contextmanager
def own_worktree(name: str, say: Callable[[str], object]) -> Iterator[Path]:
    """Yields this folder's counterpart there. One without a name is removed if nothing was done in it."""
    here = Path.cwd()
    root, git = repository_root(here), Git([repository_root(here)])
    if not (folders := git_folders(here)) or not git.run(
        "rev-parse", "-q", "--verify", "HEAD", cwd=root, codes=(0, 1)
    ):
        raise ArreioError("--worktree needs a git repository with a commit. Make one, or leave the flag out.")
    if name and not NAME.fullmatch(name):
        raise ArreioError(
            f"A worktree's name has only letters, digits, dots and dashes, unlike {name[:60]!r}."
        )
    label = name or os.urandom(3).hex()
    # Beside the data folder, which the sandbox hides, and not in the cache, which people empty.
    place = make_private(data_folder().with_name("arreio-worktrees") / key_for(folders[-1])).resolve()
    folder, branch = place / label, f"arreio/{label}"
    with locked(place / ".lock"):
        if not folder.is_dir():
            exists = git.run("branch", "--list", branch, cwd=root)
            git.run(
                "worktree",
                "add",
                "-q",
                *(["-f", str(folder), branch] if exists else ["-b", branch, str(folder)]),
                cwd=root,
            )
            if git.run("status", "--porcelain", cwd=root):
                say("· The worktree starts from the last commit, without your uncommitted changes.")
    start = git.run("rev-parse", "HEAD", cwd=folder)
    (inside := folder / here.relative_to(root)).mkdir(parents=True, exist_ok=True)
    try:
        yield inside
    finally:
        if name or not _removed_if_unused(git, root, folder, branch, start):
            where = f"The work is in {folder}, on the branch {branch}."
            say(printable(f"· {where} To go on: arreio -c --worktree={label}"))


def _removed_if_unused(git: Git, root: Path, folder: Path, branch: str, start: bytes) -> bool:
    with suppress(ArreioError, OSError):
        has_moved = git.run("rev-parse", "HEAD", branch, cwd=folder) != start * 2
        if not (has_moved or git.run("status", "--porcelain", "--ignored", cwd=folder)):
            git.run("worktree", "remove", str(folder), cwd=root)
            git.run("branch", "-D", branch, cwd=root)
            return True
    return False
