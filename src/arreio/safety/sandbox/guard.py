"""Protected paths that a mount cannot cover: those that do not exist yet, symlinks, and git's settings.

Covering them would mean leaving placeholders in the project. Instead, what a sandboxed command does to
one is put back as soon as the command ends.
"""

import os
from pathlib import Path

from arreio.safety.sandbox.launcher import Limits
from arreio.safety.sandbox.repositories import RepositoryGuard, quarantine
from arreio.storage.folders import state_folder

_PRESENT = "\0"


def _state(path: Path) -> str | None:
    if path.is_symlink():
        return os.readlink(path)
    return _PRESENT if os.path.lexists(path) else None


class Guard:
    """Remembers how protected paths stood, and moves what a command put there into quarantine."""

    def __init__(self, limits: Limits) -> None:
        self.is_idle = True
        """No command runs, so a change to what is already known is the user's."""
        self.is_config_open = False
        """Whether a command could write the project's own git config, since this last began to watch."""
        self._quarantine = state_folder() / "blocked"
        self._roots = limits.roots
        writable = [*limits.writable, *(each.private for each in limits.stand_ins)]
        self._repositories = RepositoryGuard(self._quarantine, writable, limits.git_folders)
        self._before: dict[Path, str | None] = {}

    def watch(self, paths: list[Path], searches: bool) -> None:
        self.is_config_open = False
        self._before = {path: _state(path) for path in sorted(paths)}
        self._repositories.watch(self._roots if searches else None)

    def put_back(self, is_thorough: bool) -> list[str]:
        """What had to be moved, and where to. Only a thorough look finds every new repository."""
        moved = self.put_back_git(is_thorough)
        for path, before in self._before.items():
            now = _state(path)
            if now == before or before == _PRESENT:
                continue
            # `git init` and `git clone` must work, and have lost whatever would run code.
            is_new_git = path.name == ".git" or (
                path.parent.name == ".git" and path.name in ("hooks", "config")
            )
            if before is None and now == _PRESENT and is_new_git and (path.is_dir() or path.name == "config"):
                self._before[path] = now
            elif now is not None:
                moved.append(f"{path} to {quarantine(path, self._quarantine)}")
            if before is not None:
                path.symlink_to(before)
        return moved

    def last_round(self) -> list[str]:
        if self.is_idle:
            self.watch([], searches=False)
        return self.put_back(is_thorough=True)

    def put_back_git(self, is_thorough: bool) -> list[str]:
        return self._repositories.put_back(self._roots, is_thorough, self.is_config_open)
