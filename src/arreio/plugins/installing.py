"""Copying a plugin or a marketplace as it is at one commit. Nothing of it runs."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.plugins.marketplace import Origin
from arreio.plugins.plugin import plugins_folder
from arreio.plugins.records import Copy, Records
from arreio.storage.folders import key_for, make_private
from arreio.storage.programs import Git

MAX_FILES = 100_000
MAX_BYTES = 1_000_000_000
_GIT_VARIABLES = ("GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_SSL_CAINFO", "GIT_CONFIG_GLOBAL")


class Delivery(Struct, frozen=True):
    """Files that wait, in a temporary folder, for the user's word."""

    origin: Origin
    commit: str
    root: Path

    def keep(self, name: str, entry: JsonObject) -> Copy:
        plain_name = re.sub(r"[^A-Za-z0-9_-]", "-", name)[:60]
        folder = f"copies/{plain_name}-{key_for(name + self.commit)[:12]}"
        copy = Copy(self.origin, self.commit, folder, entry)
        if not copy.root.exists():
            make_private(copy.root.parent)
            self.root.rename(copy.root)
        return copy


@contextmanager
def fetched(origin: Origin, commit: str = "", within: Path | None = None) -> Iterator[Delivery]:
    """`within` is a marketplace's copy that holds the files already, at `commit`."""
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=make_private(plugins_folder())) as temporary:
        root = Path(temporary, "files")
        if within:
            _copy(within / origin.folder, root, within)
        elif os.path.isdir(origin.address) and not _is_bare(origin.address) and not origin.ref:
            source = Path(origin.address)
            _copy(source / origin.folder, root, source)
            commit = _clean_commit(source) or _digest(root)
        else:
            clone = Path(temporary, "clone")
            commit = _clone(origin, clone)
            _copy(clone / origin.folder, root, clone)
        yield Delivery(origin, commit, root)


def remove_unused(records: Records) -> None:
    used = {each.root for each in (*records.plugins.values(), *records.marketplaces.values())}
    for folder in (plugins_folder() / "copies").glob("*"):
        if folder not in used:
            shutil.rmtree(folder, ignore_errors=True)


def _is_bare(folder: str) -> bool:
    return os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")


def _clone(origin: Origin, folder: Path) -> str:
    if origin.ref.startswith("-") or "\0" in origin.address + origin.ref:
        raise ArreioError(f"{origin.ref!r} is no branch, tag or commit.")
    git, given = Git([]), {name: os.environ[name] for name in _GIT_VARIABLES if name in os.environ}
    # Other transports can run a command that the address names.
    given |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    try:
        git.run(
            *("clone", "-q", "--no-checkout", *([] if origin.ref else ["--depth=1"])),
            *("--", origin.address, str(folder)),
            cwd=folder.parent,
            env=given,
        )
    except ArreioError as error:
        if "dumb http" not in str(error):
            raise ArreioError(f"{origin.address} could not be fetched. {error}") from error
        git.run(
            "clone", "-q", "--no-checkout", "--", origin.address, str(folder), cwd=folder.parent, env=given
        )
    for name in (origin.ref or "HEAD", f"origin/{origin.ref}"):
        found = git.run("rev-parse", "-q", "--verify", f"{name}^{{commit}}", cwd=folder, codes=(0, 1))
        if commit := found.decode().strip():
            git.run("checkout", "-q", "--detach", commit, cwd=folder)
            return commit
    raise ArreioError(f"{origin.address} has no {origin.ref or 'commit'}.")


def _clean_commit(folder: Path) -> str:
    git = Git([folder])
    head = git.run("log", "-1", "--format=%H", "--", ".", cwd=folder, codes=(0, 128)).decode().strip()
    return head if head and not git.run("status", "--porcelain", "--", ".", cwd=folder) else ""


def _digest(folder: Path) -> str:
    digest = sha256()
    for path in sorted(each for each in folder.rglob("*") if each.is_file()):
        digest.update(os.fsencode(path.relative_to(folder)) + b"\0" + sha256(path.read_bytes()).digest())
    return f"files-{digest.hexdigest()[:12]}"


def _copy(source: Path, target: Path, bounds: Path) -> None:
    """A link is copied as what it leads to. One that leaves `bounds` could lead to the user's keys."""
    real_bounds, files, size = bounds.resolve(), 0, 0
    if not source.is_dir() or not source.resolve().is_relative_to(real_bounds):
        raise ArreioError(f"There is no folder {os.path.relpath(source, bounds)} in the source.")

    def left_out(folder: str, names: list[str]) -> set[str]:
        nonlocal files, size
        real = {name: Path(os.path.realpath(f"{folder}/{name}")) for name in names if name != ".git"}
        here = Path(os.path.realpath(folder))
        kept = {
            name
            for name, path in real.items()
            if path.is_relative_to(real_bounds)
            and (path.is_file() or (path.is_dir() and not here.is_relative_to(path)))
        }
        files, size = files + len(kept), size + sum(real[name].stat().st_size for name in kept)
        if files > MAX_FILES or size > MAX_BYTES:
            raise ArreioError(f"{source} has over {MAX_FILES:,} files or 1 GB, too much for a plugin.")
        return set(names) - kept

    shutil.copytree(source, target, ignore=left_out)
