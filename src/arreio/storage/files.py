"""Writes that a crash cannot tear, and locks that a crash cannot leave behind."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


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
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`, which takes its place if the block succeeds."""
    temporary = path.with_name(f".arreio-{os.urandom(6).hex()}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, new_mode: int = 0o666) -> None:
    """Readers see the old bytes or the new. An existing file keeps its mode, owner and symlinks."""
    target = Path(os.path.realpath(path))
    old = target.stat() if target.exists() else None
    with replacing(target) as temporary:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else new_mode)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if old:
                with suppress(PermissionError):  # Only root may give a file away.
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            os.fsync(descriptor)
