"""Snapshots of a working tree, in a git store of our own."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.text import byte_size
from arreio.snapshots import ignored
from arreio.storage.folders import cache_folder, data_folder, key_for, make_private, secret_paths
from arreio.storage.programs import Git

MAX_FILE_BYTES = 20_000_000
MAX_TOTAL_BYTES = 2_000_000_000
MAX_FILES = 200_000

_SET_UP = {
    # A project's own attributes must not convert line endings or run filters: bytes come back as they were.
    "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
    "info/exclude": "node_modules/\n.venv/\n__pycache__/\n",
    "config": (
        "[core]\nrepositoryformatversion = 0\nfilemode = true\nsymlinks = true\nignorecase = false\n"
        "ignorestat = false\nsplitindex = false\nsparsecheckout = false\n"
        "loosecompression = 1\nprotectntfs = false\n"
    ),
    "HEAD": "ref: refs/heads/none\n",
}


class Snapshot(Struct, frozen=True):
    """The project's files at one moment: a git tree, and what a tree cannot record."""

    tree: str
    modes: dict[str, int]
    """Of the files whose permissions git would not restore."""
    skipped: list[str]
    """What was there but is not in the tree. A folder ends in a slash."""
    absent: list[str] = []
    """Files inside skipped folders that are known not to have been there."""


class Version(Struct, frozen=True):
    """One state of one file."""

    git_mode: str
    blob: str
    mode: int | None


def is_listed(name: str, names: set[str]) -> bool:
    """Itself, or a folder above it."""
    return name in names or any(name[: at + 1] in names for at, each in enumerate(name) if each == "/")


def with_contents(names: Iterable[str]) -> set[str]:
    """For `is_listed`, where any of the names may be a folder's."""
    return {form for name in names for form in (name, f"{name}/")}


class Store:
    """Copies a project's files into a private git folder, and reads them back for undo."""

    def __init__(self, project: Path, private: Sequence[Path] = ()) -> None:
        """`private` paths are never copied."""
        self.project = project
        self.folder = data_folder() / "snapshots" / key_for(project)
        self._git = Git([project])
        inside = [str(each.relative_to(project)) for each in private if project in each.parents]
        self._private = with_contents(inside)

    def new_index(self) -> Path:
        return self.folder / f"index-{os.getpid()}-{os.urandom(4).hex()}"

    @contextmanager
    def working_index(self) -> Iterator[Path]:
        """A copy of the index that remembers which files are unchanged, so that runs cannot collide."""
        if not (self.folder / "HEAD").exists():
            for folder in ("objects", "refs", "info"):
                make_private(self.folder / folder)
            for name, content in _SET_UP.items():
                (self.folder / name).write_text(content)
        index = self.new_index()
        with suppress(FileNotFoundError):
            shutil.copy2(self.folder / "index", index)
        try:
            yield index
        finally:
            with suppress(FileNotFoundError):
                index.replace(self.folder / "index")

    def take(self, index: Path, also: Iterable[str] = ()) -> Snapshot:
        """Everything that git would not ignore, and `also` those files even if it would."""
        listed, skipped = self._list("")
        return self._take(index, [*listed, *also], skipped)

    def take_with_ignored(self, index: Path) -> tuple[Snapshot, dict[str, int]]:
        """With the small files that git ignores. Also returns the marks of all that has no copy."""
        listed, skipped = self._list("")
        surveyed = ignored.survey(self.project, self._public(skipped))
        count = len(skipped)
        snapshot = self._take(index, [*listed, *(small := ignored.small_files(surveyed))], skipped)
        surveyed |= ignored.survey(self.project, self._public(snapshot.skipped[count:]))
        copied = {*listed, *small}.difference(snapshot.skipped[count:])
        return snapshot, ignored.marks(surveyed, copied)

    def marks(self, snapshot: Snapshot, copied: set[str]) -> dict[str, int]:
        surveyed = ignored.survey(self.project, self._public(snapshot.skipped))
        return ignored.marks(surveyed, copied)

    def differences(self, one: str, other: str) -> list[str]:
        return os.fsdecode(self.git("diff-tree", "-r", "-z", "--name-only", one, other)).split("\0")[:-1]

    def keep(self, content: bytes) -> str:
        """Returns the blob's name."""
        command, environment = ("hash-object", "-w", "--stdin"), self._environment(None)
        return self._git.run(*command, cwd=self.project, given=content, env=environment).decode().strip()

    def _public(self, names: Iterable[str]) -> list[str]:
        """Without those that are private, or hold what is."""
        return [
            name
            for name in names
            if not is_listed(name, self._private)
            and not any(each.startswith(name) for each in self._private if name[-1] == "/")
        ]

    def _take(self, index: Path, names: Iterable[str], skipped: list[str]) -> Snapshot:
        modes: dict[str, int] = {}
        kept = self._keepable(set(names), modes, skipped)
        if stale := set(self.files(index)) - set(kept):
            self.git("update-index", "--force-remove", "-z", "--stdin", index=index, names=stale)
        return Snapshot(self._write(index, kept), modes, skipped)

    def extend(self, index: Path, snapshot: Snapshot, name: str) -> Snapshot:
        """The snapshot in `index`, with one more file that it had skipped."""
        modes, skipped = dict(snapshot.modes), list(snapshot.skipped)
        return Snapshot(self._write(index, self._keepable([name], modes, skipped)), modes, skipped)

    def files(self, index: Path) -> list[str]:
        return self._git.names("ls-files", "-z", cwd=self.project, env=self._environment(index))

    def versions(self, snapshot: Snapshot) -> dict[str, Version]:
        found = {}
        for line in os.fsdecode(self.git("ls-tree", "-r", "-z", snapshot.tree)).split("\0")[:-1]:
            facts, _, name = line.partition("\t")
            git_mode, _, blob = facts.split()
            found[name] = Version(git_mode, blob, snapshot.modes.get(name))
        return found

    def git(self, *arguments: str, index: Path | None = None, names: Iterable[str] = ()) -> bytes:
        given = b"".join(os.fsencode(name) + b"\0" for name in names)
        return self._git.run(*arguments, cwd=self.project, given=given, env=self._environment(index))

    def _environment(self, index: Path | None, inside: str = "") -> dict[str, str]:
        return {
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(self.project / inside),
            "GIT_INDEX_FILE": str(index or self.folder / "index"),
        }

    def _write(self, index: Path, names: Iterable[str]) -> str:
        self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", index=index, names=names)
        return self.git("write-tree", index=index).decode().strip()

    def _list(self, inside: str) -> tuple[list[str], list[str]]:
        """The files to copy, and what is ignored. Nested repositories are entered."""
        folder = self.project / inside
        environment = self._environment(self.folder / "no-index", inside)
        others = ("ls-files", "-z", "--others", "--exclude-standard")
        found = self._git.names(*others, cwd=folder, env=environment)
        passed_over = self._git.names(*others, "--ignored", "--directory", cwd=folder, env=environment)
        if passed_over:
            with suppress(
                ArreioError
            ):  # In a repository, a tracked file counts even if a pattern matches it.
                found += self._git.names("ls-files", "-z", cwd=folder)
            # git also lists a folder that merely holds nothing but ignored files. Keep those files instead.
            passed_over.sort()
            passed_over = [
                each
                for each, after in zip(passed_over, [*passed_over[1:], ""], strict=True)
                if not (each.endswith("/") and after.startswith(each))
            ]
        files, skipped = [], [inside + name for name in passed_over]
        for name in found:
            if name.endswith("/"):
                more, more_skipped = self._list(inside + name)
                files += more
                skipped += more_skipped
            else:
                files.append(inside + name)
        return files, skipped

    def _keepable(self, names: Iterable[str], modes: dict[str, int], skipped: list[str]) -> list[str]:
        kept, total, root = [], 0, os.path.join(self.project, "")

        @cache
        def is_real_folder(name: str) -> bool:
            return not name or (not os.path.islink(root + name) and is_real_folder(name.rpartition("/")[0]))

        for name in sorted(names):
            try:
                facts = os.lstat(root + name)
            except OSError:
                continue
            is_file, mode = stat.S_ISREG(facts.st_mode), stat.S_IMODE(facts.st_mode)
            if not (is_file or stat.S_ISLNK(facts.st_mode)) or not is_real_folder(name.rpartition("/")[0]):
                continue
            is_unreadable = is_file and mode & 0o444 != 0o444 and not os.access(root + name, os.R_OK)
            if (
                facts.st_size > MAX_FILE_BYTES
                or is_unreadable
                or (self._private and is_listed(name, self._private))
            ):
                skipped.append(name)
                continue
            if is_file and mode not in (0o644, 0o755):
                modes[name] = mode
            kept.append(name)
            total += facts.st_size
            if len(kept) > MAX_FILES or total > MAX_TOTAL_BYTES:
                raise ArreioError(
                    f"the folder holds over {MAX_FILES} files or {byte_size(MAX_TOTAL_BYTES)}; "
                    "add the bulky ones to .gitignore"
                )
        return kept


def snapshot_store(project: Path) -> Store:
    return Store(project, [*secret_paths(), Path(os.path.realpath(cache_folder()))])
