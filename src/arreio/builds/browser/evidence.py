"""Moving screenshots out of a folder that the model can write, and so may have filled with anything."""

import os
import re
import stat
from contextlib import suppress
from itertools import count
from pathlib import Path

from arreio.storage.files import write_atomically
from arreio.storage.folders import make_private

MAX_FILES = 300
MAX_FILE_BYTES = 5_000_000
MAX_TOTAL_BYTES = 50_000_000

_PNG = b"\x89PNG\r\n\x1a\n"


def move_screenshots(source: Path, folder: Path) -> list[Path]:
    """Keeps the newest that fit the limits, and returns them oldest first. Other files are deleted."""
    try:
        # Every later step goes through this descriptor, so swapping the folder for a link gains nothing.
        opened = os.open(source, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return []
    moved: list[Path] = []
    room = MAX_TOTAL_BYTES
    try:
        for name in _newest_first(opened):
            picture = _read_png(opened, name, min(room, MAX_FILE_BYTES)) if len(moved) < MAX_FILES else None
            if picture:
                moved.append(_unused(make_private(folder), name))
                write_atomically(moved[-1], picture)
                room -= len(picture)
            with suppress(OSError):
                os.unlink(name, dir_fd=opened)
    finally:
        os.close(opened)
    return moved[::-1]


def _newest_first(folder: int) -> list[str]:
    times = {}
    for name in os.listdir(folder):
        with suppress(OSError):
            times[name] = os.lstat(name, dir_fd=folder).st_mtime_ns
    return sorted(times, key=lambda name: (times[name], name), reverse=True)


def _read_png(folder: int, name: str, limit: int) -> bytes | None:
    with suppress(OSError):
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            facts = os.fstat(descriptor)
            if stat.S_ISREG(facts.st_mode) and facts.st_nlink == 1 and facts.st_size <= limit:
                content = os.read(descriptor, facts.st_size)
                return content if content.startswith(_PNG) else None
        finally:
            os.close(descriptor)
    return None


def _unused(folder: Path, name: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", name.removesuffix(".png"))[-60:].strip("-") or "screenshot"
    paths = (folder / (f"{stem}-{number}.png" if number > 1 else f"{stem}.png") for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))
