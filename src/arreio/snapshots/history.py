"""A copy of the project's git folder, from which a damaged or deleted history comes back."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from arreio.core.errors import ArreioError
from arreio.core.patterns import lazy_pattern
from arreio.core.text import byte_size
from arreio.storage.files import locked, replacing
from arreio.storage.folders import data_folder, git_folders, key_for, make_private, repository_root
from arreio.storage.programs import Git

MAX_COPIED_BYTES = 2_000_000_000
LINKED_FROM_BYTES = 20_000_000
"""A larger pack is linked, which takes no time or space, and saves it from all but being overwritten."""
KEEP_DAYS = 30

_STAMPED = (".", "HEAD", "index", "packed-refs", "logs/HEAD", "refs/heads", "refs/tags")
_OBJECT = lazy_pattern(r"(modules/.+/)?objects/([0-9a-f]{2}/[0-9a-f]+|pack/pack-.+)")
_LEFT_OUT = lazy_pattern(r"(.*/)?(lfs|arreio|tmp_.*|.*\.lock|.*\.sample)")


class HistoryCopy:
    """Objects stay in it for a month after they leave the repository. Other files are as last saved."""

    def __init__(self, project: Path) -> None:
        self._project = project
        found = git_folders(project)
        self.source = found[-1] if found else repository_root(project) / ".git"
        self.folder = data_folder() / "snapshots" / key_for(self.source.parent) / "history"
        self._git = Git([project])
        self._saved_at: list[int] = []

    @property
    def is_recognisable(self) -> bool:
        return all(os.path.exists(f"{self.source}/{name}") for name in ("HEAD", "objects", "refs"))

    @property
    def was_saved(self) -> bool:
        return bool(self._saved_at)

    def save(self) -> None:
        """Quick when git has done nothing since the last time."""
        stamp = self._stamp()
        if stamp == self._saved_at or not self.is_recognisable or (self.was_saved and self.is_damaged()):
            return
        with locked(make_private(self.folder).with_suffix(".lock")):
            theirs, ours = dict(_files(self.source)), dict(_files(self.folder))
            if sum(min(each.st_size, LINKED_FROM_BYTES) for each in theirs.values()) > MAX_COPIED_BYTES:
                raise ArreioError(f"the git history is over {byte_size(MAX_COPIED_BYTES)}; keep a remote")
            for name, facts in theirs.items():
                kept = ours.get(name)
                is_same = kept and (kept.st_size, kept.st_mtime_ns) == (facts.st_size, facts.st_mtime_ns)
                if not (is_same or (kept and _OBJECT.fullmatch(name))):
                    with suppress(FileNotFoundError):  # git may be tidying up meanwhile.
                        _copy(self.source / name, self.folder / name, facts.st_size >= LINKED_FROM_BYTES)
            for name in ours.keys() - theirs.keys():
                self._let_go(name, ours[name])
            os.utime(self.folder.parent)
        self._saved_at = stamp

    def is_damaged(self) -> bool:
        """Since it was saved. Packing also removes files, so git has the last word."""
        checks: list[tuple[str, ...]] = []
        if self._stamp() != self._saved_at:
            checks += [("for-each-ref", "--count=1"), ("ls-files", "--", "no such file")]
        if any(not os.path.exists(f"{self.folder}/{name}.gone") for name in self._missing_objects()):
            checks.append(("fsck", "--connectivity-only", "--no-dangling", "--no-progress"))
        try:
            for check in checks:
                self._git.run(f"--git-dir={self.source}", *check, cwd=self._project)
        except ArreioError:
            return True
        return False

    def bring_back(self, is_whole: bool) -> None:
        """Objects only add to a repository. With `is_whole`, its refs and index go back too."""
        for name in self._missing_objects():
            _copy(self.folder / name, self._place_for(name), may_link=False)
        if not is_whole:
            return
        for name in ("objects", "refs"):
            self._place_for(name).mkdir(exist_ok=True)
        for name, _ in _files(self.folder):
            is_replaced = name in ("HEAD", "index", "packed-refs") or name.startswith("refs/")
            if not name.endswith(".gone") and (is_replaced or not os.path.lexists(self.source / name)):
                _copy(self.folder / name, self._place_for(name), may_link=False)

    def _place_for(self, name: str) -> Path:
        """Never through a link, which a command could have left there."""
        path = self.source / name
        if path.parent.resolve() != path.parent:
            raise ArreioError(f"{path.parent} is now a link")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _missing_objects(self) -> list[str]:
        theirs = {name: facts.st_size for name, facts in _files(self.source)}
        saved = ((name, facts) for name, facts in _files(self.folder) if not name.endswith(".gone"))
        return [
            name for name, facts in saved if _OBJECT.fullmatch(name) and theirs.get(name) != facts.st_size
        ]

    def _let_go(self, name: str, facts: os.stat_result) -> None:
        path = self.folder / name
        if name.endswith(".gone"):
            if facts.st_mtime < time.time() - KEEP_DAYS * 86400:
                path.with_suffix("").unlink(missing_ok=True)
                path.unlink()
        elif not _OBJECT.fullmatch(name):
            path.unlink()
        elif not (note := Path(f"{path}.gone")).exists():
            note.touch()

    def _stamp(self) -> list[int]:
        paths = (f"{self.source}/{name}" for name in _STAMPED)
        return [os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in paths]


def _files(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    folders = [""]
    for folder in folders:
        with suppress(OSError), os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                if _LEFT_OUT.fullmatch(entry.name) and not folder.startswith("refs/"):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    with suppress(OSError):
                        yield folder + entry.name, entry.stat()


def _copy(source: Path, target: Path, may_link: bool) -> None:
    if target.parent.is_file():  # A branch's name may have become a folder of branches.
        target.parent.unlink()
    with replacing(make_private(target.parent) / target.name) as temporary:
        with suppress(OSError):
            if may_link:
                os.link(source, temporary)
        if not temporary.exists():
            shutil.copy2(source, temporary)
        if target.is_dir():
            shutil.rmtree(target)
