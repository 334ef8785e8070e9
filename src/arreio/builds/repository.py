"""One working tree, handled through git's plumbing and an index of our own.

Nothing here runs a program that the model could have planted, and nothing that it replaces is lost.
"""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath

from arreio.builds.features import CHECKS, LIST, NOTES, SETUP, SPEC
from arreio.builds.stamps import Stamp, stamp_of
from arreio.core.errors import ArreioError
from arreio.storage.programs import Git

REPLACED = "refs/arreio/replaced"
INSTALLED = (
    *("node_modules", ".venv", "venv", "__pycache__"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache"),
)
"""Folders that package managers and tools fill. They are never committed, and never cleaned away."""
LOCK_FILES = ("-lock.json", "-lock.yaml", ".lock", "go.sum")
"""How their names end."""
_BUILT = ("target", "vendor", ".gradle", ".next")
_BUILD_FILES = (LIST, NOTES, SETUP, SPEC, CHECKS)
MAX_REMEMBERED_BYTES = 64_000
MAX_REMEMBERED_BLOBS = 2000
_NOBODY = {"NAME": "Arreio", "EMAIL": "arreio@localhost"}


def _listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def is_under(path: str, places: Collection[str]) -> bool:
    return path in places or any(str(parent) in places for parent in PurePosixPath(path).parents)


class Repository:
    """The git operations of a build: snapshots, commits, merges and restoring files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._git = Git([folder])
        self.git_folder = Path(self.text("rev-parse", "--absolute-git-dir"))
        self.common_folder = (folder / self.text("rev-parse", "--git-common-dir")).resolve()
        self.private = self.git_folder / "arreio"
        self.spared: set[str] = set()
        """What git ignored, and the repositories inside this one, before the model began."""
        self.empty_folders: set[str] = set()
        """The user's, likewise."""
        # An object never changes, and starting git is most of what a round costs the harness.
        self._entries = lru_cache(8)(self._read_entries)
        self._changes = lru_cache(8)(self._read_changes)
        self._small_blobs: dict[str, bytes] = {}
        self._trees: dict[str, str] = {}
        self._published: set[str] = set()
        """Trees that a branch holds, so that replacing one loses nothing."""
        self._indexed: str | None = None
        """The tree that our index holds."""
        self._stamp: Stamp | None = None
        self._listings: dict[tuple[str | None, ...], list[str]] = {}
        """What git has listed of the working tree while it had that stamp, by the index's tree."""

    def text(self, *arguments: str, given: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self._git.run(*arguments, cwd=self.folder, given=given, env=env)).removesuffix(
            "\n"
        )

    def maybe(self, *arguments: str) -> str | None:
        """For a question that git answers by failing."""
        with suppress(ArreioError):
            return self.text(*arguments)
        return None

    def head(self) -> str | None:
        return self.maybe("rev-parse", "-q", "--verify", "HEAD^{commit}")

    def branch(self) -> str | None:
        return self.maybe("symbolic-ref", "-q", "HEAD")

    def read(self, tree: str, path: str) -> bytes | None:
        _, kind, name = self._listing(tree).get(path, "- - -").split()
        if kind != "blob":
            return None
        if name in self._small_blobs:
            return self._small_blobs[name]
        return self._remember(name, self._git.run("cat-file", "blob", name, cwd=self.folder))

    def tree_of(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.text("rev-parse", f"{commit}^{{tree}}")
        return self._trees[commit]

    def files(self, tree: str) -> list[str]:
        return list(self._listing(tree))

    def submodules(self, tree: str) -> list[str]:
        return [path for path, entry in self._listing(tree).items() if entry.startswith("160000")]

    def changes(self, old: str, new: str) -> dict[str, str]:
        """From each path that differs to A, D, M or T."""
        old, new = self._trees.get(old, old), self._trees.get(new, new)
        return {} if old == new else dict(self._changes(old, new))

    def rewritten(self, old: str, new: str) -> list[str]:
        """The changed paths that did more than gain lines."""
        rows = self._git.names(
            "diff-tree", "-r", "-z", "--numstat", "--diff-filter=a", old, new, cwd=self.folder
        )
        counts = (row.split("\t", 2) for row in rows)
        return [path for added, removed, path in counts if removed != "0" or added == "0"]

    def diff(self, old: str, new: str) -> str:
        """Attributes can make any file pass for binary, so only its content decides that."""
        patch = self._git.run(
            "-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-a", old, new, cwd=self.folder
        )
        parts = patch.split(b"\ndiff --git ")
        shown = [part.partition(b"\n")[0] + b"\n(binary)" if b"\0" in part else part for part in parts]
        return b"\ndiff --git ".join(shown).decode(errors="replace")

    def prepare(self) -> None:
        """Only for the holder of the tree's lock."""
        self.private.mkdir(exist_ok=True)
        for stale in self.private.glob("*.lock"):
            stale.unlink()
        exclude = self.common_folder / "info/exclude"
        known = exclude.read_bytes() if exclude.exists() else b""
        if b"# arreio build" not in known:
            exclude.parent.mkdir(exist_ok=True)
            lines = ["", "# arreio build", *(f"{name}/" for name in INSTALLED), ".env", ".env.local", ""]
            exclude.write_bytes(known + "\n".join(lines).encode())

    def mark_spared(self, base: str) -> None:
        self._index(base)
        nested = [path for path in self._names("ls-files", "-o", "--exclude-standard") if path.endswith("/")]
        if (self.folder / ".gitmodules").exists():
            staged = self._names("ls-files", "-s")
            nested += [line.partition("\t")[2] for line in staged if line.startswith("160000")]
        kept = (*self._ignored(), *nested)
        self.spared = {path.rstrip("/") for path in kept if not is_under(path.rstrip("/"), _BUILD_FILES)}
        self.empty_folders = set(self._untracked_folders())

    def snapshot(self, base: str) -> str:
        """The working tree, as a tree. The build's own files are in it even if git ignores them."""
        self._index(base)
        found = self._untracked()
        if nested := [path for path in found if path.endswith("/")]:
            self._set_aside(f"{path}.git" for path in nested)  # Its config could name programs to run.
            found = self._untracked()
        found += self._names("ls-files", "-o", "-x", "__pycache__", "--", *_BUILD_FILES)
        edited = self._names("diff-files", "--name-only", "--ignore-submodules")
        # A file behind a link is gone, and git refuses to look there.
        gone = [
            path for path in edited if (self.folder / path).parent.resolve() != (self.folder / path).parent
        ]
        if not (edited or found):
            return self.tree_of(base)
        self._indexed = None
        if gone:
            self._own("update-index", "--force-remove", "-z", "--stdin", given=_listed(gone))
        if paths := [path for path in (*edited, *found) if path not in gone and not path.endswith("/")]:
            self._own("update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=_listed(paths))
        self._indexed = self._own("write-tree")
        self._trees[self._indexed] = self._indexed
        return self._indexed

    def restore(self, commit: str) -> None:
        """Make the working tree hold `commit`. What it held stays in the reflog of `REPLACED`."""
        wanted = self.tree_of(commit)
        # From the last snapshot, an unchanged tree costs nothing. But that would not keep an ignored file.
        is_quick = self._stamp is not None and not self.holds_spared(commit)
        for _ in range(3):  # Putting .gitignore back can uncover more files.
            if (held := self.snapshot(self._indexed if is_quick and self._indexed else commit)) == wanted:
                break
            if held not in self._published:
                self.keep(REPLACED, self.commit(held, "What the working tree held", commit))
            self._indexed = None
            self._own("read-tree", "--reset", "-u", wanted)
            self._indexed = self._trees[wanted] = wanted
        self.remove_empty_folders()

    def holds_spared(self, commit: str) -> bool:
        """Whether restoring it would replace a file of the user's that git now ignores."""
        spared = self.spared - set(self.submodules(commit))
        return bool(spared) and any(is_under(path, spared) for path in self.files(commit))

    def remove_empty_folders(self) -> list[str]:
        """After a snapshot. No commit holds them, so no check may count on them."""
        removed = []
        for name in (each for each in self._untracked_folders() if each not in self.empty_folders):
            inside = list(islice(os.walk(self.folder / name), 1000))
            if not any(files for _, _, files in inside):
                with suppress(OSError):
                    for folder, _, _ in reversed(inside):
                        os.rmdir(folder)
                    removed.append(name)
        return removed

    def set_aside_ignored(self, ignored: Collection[str], known: Collection[str]) -> list[str]:
        """Move out what is `ignored` and not `known`. It would help a check, and not be in the commit."""
        new = [
            path
            for path in sorted(ignored)
            if not is_under(path, known)
            and not is_under(path, self.spared)
            and {*INSTALLED, *_BUILT}.isdisjoint(path.split("/"))
            and not any(each.startswith(f"{path}/") for each in self.spared)
        ]
        self._set_aside(new)
        return new

    def ignored(self) -> set[str]:
        return {path.rstrip("/") for path in self._ignored()}

    def overlay(self, tree: str, source: str, paths: Collection[str]) -> str:
        """`tree`, with these paths as `source` has them, or without them."""
        if not paths:
            return tree
        entries = self._listing(source)
        removals = [f"0 {'0' * len(source)}\t{path}" for path in paths]
        rows = [f"{entries[path]}\t{path}" for path in paths if path in entries]
        return self._edited(tree, removals + rows)

    def merge(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The merged tree, and the paths that conflict. No working tree is touched."""
        command = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
        tree, *conflicts = os.fsdecode(self._git.run(*command, cwd=self.folder, codes=(0, 1))).split("\0")
        return tree, list(filter(None, conflicts))

    def require_merging(self) -> None:
        if tuple(map(int, re.findall(r"\d+", self.text("version"))[:2])) < (2, 38):
            raise ArreioError("Building side by side needs git 2.38 or later. Upgrade git.")

    def with_files(self, tree: str, files: Mapping[str, bytes]) -> str:
        rows = []
        for path, content in files.items():
            blob = self.text("hash-object", "-w", "--stdin", given=content)
            self._remember(blob, content)
            rows.append(f"{100755 if path == SETUP else 100644} {blob}\t{path}")
        return self._edited(tree, rows)

    def commit(self, tree: str, message: str, *parents: str) -> str:
        links = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
        text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
        commit = self.text("commit-tree", tree, *links, given=text, env=self._identity)
        self._trees[commit] = tree
        return commit

    def keep(self, ref: str, commit: str) -> None:
        self.text(
            "-c",
            "core.filesRefLockTimeout=10000",
            "update-ref",
            "--create-reflog",
            ref,
            commit,
            env=self._identity,
        )

    def move_branch(self, branch: str, commit: str) -> None:
        """The branch, HEAD and the user's index all come to `commit`. The files are left as they are."""
        if self.branch() != branch:
            self.text("symbolic-ref", "HEAD", branch)
        self.text("update-ref", "-m", "arreio build", branch, commit, env=self._identity)
        self.text("read-tree", "--reset", commit)
        self.note_published(commit)

    def note_published(self, commit: str) -> None:
        self._published.add(self.tree_of(commit))

    def empty_tree(self) -> str:
        return self.text("mktree")

    @cached_property
    def _identity(self) -> dict[str, str]:
        """The user's, where git knows one."""
        identity = {}
        for part, fallback in _NOBODY.items():
            configured = self.maybe("config", f"user.{part.lower()}") or fallback
            for role in ("AUTHOR", "COMMITTER"):
                identity[f"GIT_{role}_{part}"] = os.environ.get(f"GIT_{role}_{part}") or configured
        return identity

    def _listing(self, tree: str) -> dict[str, str]:
        return self._entries(self._trees.get(tree, tree))

    def _read_entries(self, tree: str) -> dict[str, str]:
        """By path: the mode, kind and id. `tree` must be an id, since a name can move."""
        rows = self._git.names("ls-tree", "-r", "-z", tree, cwd=self.folder)
        return {path: entry for entry, _, path in (row.partition("\t") for row in rows)}

    def _read_changes(self, old: str, new: str) -> dict[str, str]:
        found = self._git.names("diff-tree", "-r", "-z", "--name-status", old, new, cwd=self.folder)
        return dict(zip(found[1::2], found[::2], strict=True))

    def _remember(self, name: str, content: bytes) -> bytes:
        if len(self._small_blobs) == MAX_REMEMBERED_BLOBS:
            self._small_blobs.clear()
        if len(content) <= MAX_REMEMBERED_BYTES:
            self._small_blobs[name] = content
        return content

    def _edited(self, tree: str, rows: list[str]) -> str:
        self._own("read-tree", tree, index="edits")
        self._own("update-index", "--replace", "-z", "--index-info", given=_listed(rows), index="edits")
        return self._own("write-tree", index="edits")

    def _untracked(self) -> list[str]:
        found = self._names("ls-files", "-o", "--exclude-standard")
        return [path for path in found if not is_under(path.rstrip("/"), self.spared)]

    def _untracked_folders(self) -> list[str]:
        found = self._names("ls-files", "-o", "--exclude-standard", "--directory")
        return [path for path in found if path.endswith("/") and not is_under(path[:-1], self.spared)]

    def _ignored(self) -> list[str]:
        found = self._names("ls-files", "-o", "-i", "--exclude-standard", "--directory")
        # git also lists a folder that merely holds nothing but ignored files, beside those files.
        return [
            each
            for at, each in enumerate(found, 1)
            if not (each[-1] == "/" and found[at : at + 1] and found[at].startswith(each))
        ]

    def _set_aside(self, paths: Iterable[str]) -> None:
        folder = self.private / "set-aside" / str(time.time_ns())
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                shutil.move(self.folder / path, folder / path)

    def _own(self, *arguments: str, given: bytes = b"", index: str = "index") -> str:
        env = {"GIT_INDEX_FILE": str(self.private / index)}
        return self.text(
            "-c", "core.ignoreStat=false", "-c", "submodule.recurse=false", *arguments, given=given, env=env
        )

    def _names(self, command: str, *arguments: str) -> list[str]:
        stamp = stamp_of(self.folder, self.spared)
        if stamp is None or stamp != self._stamp or self._indexed is None:
            self._listings = {}
        self._stamp, key = stamp, (self._indexed, command, *arguments)
        if key not in self._listings:
            self._listings[key] = self._own(command, "-z", *arguments).split("\0")[:-1]
        return list(self._listings[key])

    def _index(self, commit: str) -> None:
        if (tree := self.tree_of(commit)) != self._indexed:
            self._indexed = None
            self._own("read-tree", "--reset", tree)
            self._indexed = self._trees[tree] = tree
