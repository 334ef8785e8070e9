"""What git ignores: the small part that undo copies, and marks by which it notices changes to the rest."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from arreio.core.patterns import lazy_pattern

MAX_FILE_BYTES = 5_000_000
MAX_FILES_IN_A_FOLDER = 200
MAX_TOTAL_BYTES = 50_000_000
MAX_FILES = 5000
MAX_ENTRIES_MARKED = 2000

# Running the tests rewrites these, which must not count as a turn's work.
_MADE_AGAIN = lazy_pattern(
    r"(?:.*/)?(?:__pycache__|\.(?:pytest|mypy|ruff|import_linter)_cache|\.hypothesis|\.cache|\.vite|\.DS_Store"
    r"|\.coverage|\.eslintcache|\.nyc_output|[^/]*\.(?:py[co]|tsbuildinfo|swp))(?:/.*)?"
)
_INSTALLED = lazy_pattern(r"(?:.*/)?(?:node_modules|\.?venv|\.tox|\.nox)/")

Files = list[tuple[str, os.stat_result]]


def survey(project: Path, skipped: Iterable[str]) -> dict[str, Files]:
    """The files that each skipped name stands for. Of a large folder, only those nearest its top."""
    return {name: list(_files(f"{project}/", name)) for name in skipped if not _MADE_AGAIN.fullmatch(name)}


def small_files(surveyed: dict[str, Files]) -> list[str]:
    """Single files first, since .env matters more than build/."""
    chosen: list[str] = []
    total = 0
    for name, files in sorted(surveyed.items(), key=lambda each: len(each[1])):
        if len(files) <= MAX_FILES_IN_A_FOLDER and not _INSTALLED.fullmatch(name):
            for path, facts in files:
                if facts.st_size <= min(MAX_FILE_BYTES, MAX_TOTAL_BYTES - total) and len(chosen) < MAX_FILES:
                    chosen.append(path)
                    total += facts.st_size
    return chosen


def marks(surveyed: dict[str, Files], copied: set[str]) -> dict[str, int]:
    """For each file that has no copy, or for a large folder as a whole, a number that changes with it."""
    found = {}
    for name, files in surveyed.items():
        rest = sorted((path, facts.st_size, facts.st_mtime_ns) for path, facts in files if path not in copied)
        if len(files) > MAX_FILES_IN_A_FOLDER or _INSTALLED.fullmatch(name):
            found[name] = zlib.crc32(repr(rest).encode())
        else:
            found |= {each[0]: zlib.crc32(repr(each).encode()) for each in rest}
    return found


def changes(project: Path, before: dict[str, int], after: dict[str, int], copied: set[str]) -> dict[str, str]:
    """By name: `made`, `changed` or `removed`."""
    found = {name: "made" for name in after if name not in before}
    for name in before.keys() - copied:
        if not os.path.lexists(project / name):
            found[name] = "removed"
        elif after.get(name, before[name]) != before[name]:
            found[name] = "changed"
    return dict(sorted(found.items()))


def _files(root: str, name: str) -> Iterator[tuple[str, os.stat_result]]:
    paths = [name.rstrip("/")]
    for path in paths:
        with suppress(OSError):
            facts = os.lstat(root + path)
            if not stat.S_ISDIR(facts.st_mode):
                yield path, facts
            elif len(paths) < MAX_ENTRIES_MARKED:
                inside = sorted(os.listdir(root + path))[:MAX_ENTRIES_MARKED]
                paths += [
                    f"{path}/{each}" for each in inside if each != ".git" and not _MADE_AGAIN.fullmatch(each)
                ]
