"""Protected paths that a mount cannot cover: those that do not exist yet, and symlinks.

Covering them would mean leaving placeholders in the project. Instead, one that a sandboxed command
creates or swaps is moved out of the project as soon as the command ends.
"""

import os
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from arreio.storage.folders import make_private

# All that `git init`, `git clone` and setting a name or a remote write. None of it runs a program.
_PLAIN_CONFIG = re.compile(
    r'\s*(\[(core|user|init|extensions|(remote|branch) "[^"]*")\]'
    r"|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf"
    r"|objectformat|refstorage|defaultbranch|name|email|url|fetch|remote|merge|tagopt)\s*=[^\\]*)?\s*",
    re.IGNORECASE,
)
_PRESENT = "\0"


def _state(path: Path) -> str | None:
    if path.is_symlink():
        return os.readlink(path)
    return _PRESENT if os.path.lexists(path) else None


class Guard:
    """Remembers how protected paths stood, and moves what a command put there into quarantine."""

    def __init__(self, quarantine: Path) -> None:
        self._quarantine = quarantine
        self._before: dict[Path, str | None] = {}

    def watch(self, paths: Sequence[Path]) -> None:
        self._before = {path: _state(path) for path in sorted(paths)}

    def put_back(self) -> list[str]:
        """What had to be moved, and where to."""
        moved = []
        for path, before in self._before.items():
            now = _state(path)
            if now == before or before == _PRESENT:
                continue
            is_new_in_git = before is None and now == _PRESENT and ".git" in path.parts[-2:]
            if is_new_in_git:
                moved += [self._move_out(intruder) for intruder in _unsafe_in_new_repository(path)]
            elif now is not None:
                moved.append(self._move_out(path))
            if before is not None:
                path.symlink_to(before)
        self.watch(list(self._before))
        return moved

    def _move_out(self, path: Path) -> str:
        target = make_private(self._quarantine) / f"{time.time_ns()}-{path.name}"
        path.parent.chmod(path.parent.stat().st_mode | 0o700)  # The command may have locked the folder.
        plain = (
            _plain_lines(path) if path.name == "config" and not path.is_symlink() and path.is_file() else None
        )
        shutil.move(path, target)
        if plain is not None:
            path.write_text("".join(f"{line}\n" for line in plain))
        return f"{path} to {target}"


def _plain_lines(config: Path) -> list[str]:
    sections = re.split(r"(?m)^(?=[ \t]*\[)", config.read_text(errors="replace"))
    kept = [
        section.split("\n") for section in sections if _PLAIN_CONFIG.fullmatch(section.partition("\n")[0])
    ]
    return [line for section in kept for line in section if line and _PLAIN_CONFIG.fullmatch(line)]


def _unsafe_in_new_repository(path: Path) -> list[Path]:
    """`git init` and `git clone` must work, so a new repository loses only what would run code."""
    if path.name == ".git" and path.is_dir():
        return []
    if path.name == "hooks" and path.is_dir():
        path.chmod(0o755)
        return [hook for hook in path.iterdir() if hook.suffix != ".sample"]
    if path.name == "config" and path.is_file():
        is_plain = all(map(_PLAIN_CONFIG.fullmatch, path.read_text(errors="replace").split("\n")))
        return [] if is_plain else [path]
    return [path]
