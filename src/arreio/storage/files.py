"""Writes that a crash cannot tear, and locks that a crash cannot leave behind."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from arreio.storage.folders import make_private, state_folder


def open_private(path: Path) -> BinaryIO:
    """Open for reading and appending, unbuffered. A new file is readable by this user alone."""
    return open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_all(file: BinaryIO, content: bytes) -> None:
    """An unbuffered write may stop short, when the disk fills, without raising."""
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


def try_lock(file: BinaryIO) -> bool:
    """Take the exclusive lock if it is free. It is held until the file closes or the process ends."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, patience: float = 60) -> Iterator[None]:
    """Between processes and threads. It goes ahead in the end, so that a stopped process blocks no other."""
    with open_private(path) as file:
        deadline = time.monotonic() + patience
        while not try_lock(file) and time.monotonic() < deadline:
            time.sleep(0.002)
        yield


@contextmanager
def replacing(path: Path, staging: Path | None = None) -> Iterator[Path]:
    """A temporary name, beside `path` or in `staging`, which takes its place if the block succeeds."""
    temporary = (staging or path.parent) / f".arreio-{os.getpid()}-{os.urandom(6).hex()}.tmp"
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, new_mode: int = 0o666) -> None:
    """Readers see the old bytes or the new. An existing file keeps its mode, owner and symlinks."""
    target = Path(os.path.realpath(path))
    folder = target.parent.stat()
    # Made in a folder of our own, it leaves nothing behind if the harness is killed. That cannot be done
    # from another file system, or where the target's folder gives new files their group.
    with suppress(OSError):
        staging = make_private(staging_folder())
        if folder.st_dev == staging.stat().st_dev and not folder.st_mode & stat.S_ISGID:
            _write(target, content, new_mode, staging)
            return
    _write(target, content, new_mode, None)


def staging_folder() -> Path:
    return state_folder() / "staging"


def _write(target: Path, content: bytes, new_mode: int, staging: Path | None) -> None:
    old = target.stat() if target.exists() else None
    with replacing(target, staging) as temporary:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else new_mode)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if old:
                with suppress(PermissionError):  # Only root may give a file away.
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            os.fsync(descriptor)
