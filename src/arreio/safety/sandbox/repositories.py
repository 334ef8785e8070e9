"""Keeping every repository that commands can write to from running a program later.

Commands may make repositories, and change names, remotes and branches. Any other setting or hook that
they change is put back, and what they wrote goes into quarantine.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from arreio.core.errors import ArreioError
from arreio.safety.sandbox.git_settings import (
    CONFIG_FILES,
    GitSettings,
    is_plain,
    local_remotes,
    read_settings,
)
from arreio.storage.files import replacing, write_atomically
from arreio.storage.folders import make_private
from arreio.storage.programs import Git

MAX_FILE_BYTES = 5_000_000
MAX_FOLDERS = 50_000
# Nobody works in these. One that the project's own repository takes in is found through its index.
_NOT_SEARCHED = {".git", "node_modules", ".venv", "__pycache__", "site-packages", ".tox"}
_GITLINK_MODE = (0o160000).to_bytes(4)

Held = dict[str, tuple[int, bytes]]
"""By name inside a git folder: a file's mode, and its bytes or, for a link, its target."""


class RepositoryGuard:
    """Remembers each repository's settings and hooks as the user left them."""

    def __init__(self, quarantine: Path, writable: Sequence[Path], own: Sequence[Path]) -> None:
        """`own` are the project's git folders. Mounts protect them, but for the config while git runs."""
        self.held: dict[Path, Held] = {}
        self._quarantine = quarantine
        self._writable = [*writable, *own]
        self._own = own
        self._git = Git(writable)
        self._index_stamps: dict[Path, tuple[int, int]] = {}
        self._linked: dict[Path, list[Path]] = {}
        self._settings: dict[bytes, GitSettings] = {}

    def watch(self, searched: Sequence[Path] | None) -> None:
        """With `searched`, those folders are looked through for repositories again."""
        known = [*self.held, *self._own]
        if searched is not None:
            known = list(self._reachable([*known, *_search(searched), *self._gitlinks()]))
        self.held = {each: _files_of(each) for each in known}

    def put_back(self, searched: Sequence[Path], is_thorough: bool, own_too: bool) -> list[str]:
        found = [*_search(searched)] if is_thorough else [each / ".git" for each in searched]
        found += self._gitlinks()
        moved = []
        for folder in self._reachable([*self.held, *found]) if is_thorough else self._near(found):
            before, now = self.held.get(folder, {}), _files_of(folder)
            if now != before and (own_too or folder not in self._own) and folder.is_dir():
                moved += self._mend(folder, before, now)
                now = _files_of(folder)
            self.held[folder] = now
        return moved

    def _near(self, found: Sequence[Path]) -> list[Path]:
        new = [each for each in found if each not in self.held and os.path.lexists(each)]
        return list(dict.fromkeys([*self.held, *self._reachable(new)]))

    def _reachable(self, starts: Iterable[Path]) -> Iterator[Path]:
        """The git folders that these are, or lead to. Each is given before its settings are followed."""
        pending, seen = list(starts), set()
        while pending:
            path = Path(os.path.realpath(pending.pop()))
            if path in seen:
                continue
            seen.add(path)
            if path.is_file():
                pending.append(path.parent / _text(path).removeprefix("gitdir:").strip())
            elif path.is_dir() and any(map(path.is_relative_to, self._writable)) and _is_git_folder(path):
                yield path
                pending += [path / common] if (common := _text(path / "commondir").strip()) else []
                pending += [each.parent for each in path.glob("worktrees/*/HEAD")]
                for remote in self._remotes(path):
                    for base in (path, path.parent):
                        pending += [Path(f"{base / remote}{end}") for end in ("", ".git", "/.git")]

    def _remotes(self, folder: Path) -> list[str]:
        content = _files_of(folder).get("config", (0, b""))[1]
        with suppress(ArreioError):
            if b"url" in content.lower() or b"remote" in content.lower():
                return [os.path.expanduser(each) for each in local_remotes(self._read(content))]
        return []

    def _gitlinks(self) -> list[Path]:
        """`git status` enters every repository that the index lists."""
        for folder in [*self.held] or self._own:
            with suppress(OSError, ArreioError):
                facts = (folder / "index").stat()
                if self._index_stamps.get(folder) != (stamp := (facts.st_ino, facts.st_ctime_ns)):
                    self._index_stamps[folder], self._linked[folder] = stamp, self._listed_links(folder)
        return [each for links in self._linked.values() for each in links]

    def _listed_links(self, folder: Path) -> list[Path]:
        if not (folder / "index").is_file() or _GITLINK_MODE not in (folder / "index").read_bytes():
            return []
        marker = _text(folder / "gitdir").strip()
        tree = (folder / marker if marker else folder).parent
        entries = self._git.names(f"--git-dir={folder}", "ls-files", "--stage", "-z", cwd=tree)
        return [tree / each.partition("\t")[2] / ".git" for each in entries if each.startswith("160000")]

    def _read(self, content: bytes) -> GitSettings:
        if content and content not in self._settings:
            self._settings[content] = read_settings(self._git, content)
        return self._settings.get(content, {})

    def _mend(self, folder: Path, before: Held, now: Held) -> list[str]:
        moved = []
        for name in sorted(now.keys() | before.keys()):
            old, new, path = before.get(name), now.get(name), folder / name
            if old == new:
                continue
            plain: GitSettings = {}
            if name in CONFIG_FILES and new and stat.S_ISREG(new[0]):
                plain, refused = self._changes(folder, old[1] if old else b"", new[1])
                if not refused:
                    continue
            if new and old and new[0] == old[0] and stat.S_ISREG(new[0]):
                # It is replaced in one move, so that git never finds a repository without its settings.
                copy = _place_in_quarantine(path, self._quarantine)
                copy.write_bytes(new[1])
                moved.append(f"{path} to {copy}")
            elif new:
                moved.append(f"{path} to {quarantine(path, self._quarantine)}")
            if old and (new or folder in self._own):
                _restore(path, *old)
            elif name == "config" and new:
                path.touch()
            for key, values in plain.items():
                self._git.run("config", "-f", str(path), "--unset-all", key, cwd="/", codes=(0, 5))
                for value in values:
                    self._git.run("config", "-f", str(path), "--add", key, value, cwd="/")
        return moved

    def _changes(self, folder: Path, old: bytes, new: bytes) -> tuple[GitSettings, bool]:
        """The plain ones, and whether there was any other."""
        try:
            before, after = self._read(old), self._read(new)
        except ArreioError:
            return {}, True
        changed = {key: after.get(key, []) for key in before | after if before.get(key) != after.get(key)}
        plain = {key: each for key, each in changed.items() if is_plain(key, each, folder, self._writable)}
        # A repository that was made afresh has none of the old one's settings.
        is_harmless = folder not in self._own and not any(changed[key] for key in changed.keys() - plain)
        return plain, len(plain) < len(changed) and not is_harmless


def quarantine(path: Path, folder: Path) -> Path:
    target = _place_in_quarantine(path, folder)
    shutil.move(path, target)
    return target


def _place_in_quarantine(path: Path, folder: Path) -> Path:
    path.parent.chmod(path.parent.stat().st_mode | 0o700)  # The command may have locked the folder.
    return make_private(folder) / f"{time.time_ns()}-{path.name}"


def _restore(path: Path, mode: int, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    if stat.S_ISLNK(mode):
        with replacing(path) as temporary:
            temporary.symlink_to(os.fsdecode(content))
    else:
        write_atomically(path, content, stat.S_IMODE(mode))


def _is_git_folder(path: Path) -> bool:
    """Also one that lacks only its HEAD, which a later command could add."""
    has = {name for name in ("objects", "refs", "commondir") if os.path.lexists(path / name)}
    return path.name == ".git" or "commondir" in has or {"objects", "refs"} <= has


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < 10_000:
            return os.fsdecode(path.read_bytes()).replace("\0", "")
    return ""


def _files_of(folder: Path) -> Held:
    names, hooks = list(CONFIG_FILES), f"{folder}/hooks"
    if os.path.islink(hooks) or (os.path.isdir(hooks) and not os.access(hooks, os.R_OK)):
        names.append("hooks")
    elif os.path.isdir(hooks):
        names += [f"hooks/{each}" for each in os.listdir(hooks) if not each.endswith(".sample")]
    held = {}
    for name in names:
        with suppress(OSError):
            facts = os.lstat(path := f"{folder}/{name}")
            held[name] = (0, str(facts.st_ctime_ns).encode())  # All that is known if it cannot be read.
            if stat.S_ISLNK(facts.st_mode):
                held[name] = (facts.st_mode, os.fsencode(os.readlink(path)))
            elif stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_FILE_BYTES:
                with open(path, "rb") as file:
                    held[name] = (facts.st_mode, file.read())
    return held


def _search(roots: Sequence[Path]) -> Iterator[Path]:
    """Nearest first."""
    folders = [str(each) for each in roots]
    for count, folder in enumerate(folders):
        if count > MAX_FOLDERS:
            return
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name in (".git", "HEAD"):
                    yield Path(entry.path if entry.name == ".git" else folder)
                if entry.name not in _NOT_SEARCHED and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
