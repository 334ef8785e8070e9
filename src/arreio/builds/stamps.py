"""Telling that a small tree is as it was, without starting git."""

import os
import time
from collections.abc import Collection
from pathlib import Path

MAX_ENTRIES = 2000
"""In a larger tree, git is the quicker."""
CLOCK_TICK_NS = 10**7
"""Two writes that are closer than this can leave the same time."""

Stamp = dict[str, tuple[int, int, int]]


def stamp_of(folder: Path, skipped: Collection[str]) -> Stamp | None:
    """Any later write gives another. None where that is not certain. `skipped` folders are not entered."""
    stamp: Stamp = {}
    waiting = [""]
    try:
        while waiting:
            prefix = waiting.pop()
            with os.scandir(folder / prefix) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    if path == ".git" or path in skipped:
                        stamp[path] = (0, 0, 0)
                        continue
                    facts = entry.stat(follow_symlinks=False)
                    stamp[path] = (facts.st_ctime_ns, facts.st_ino, facts.st_size)
                    waiting += [f"{path}/"] if entry.is_dir(follow_symlinks=False) else []
                    if len(stamp) > MAX_ENTRIES:
                        return None
    except OSError:
        return None
    newest = max((each[0] for each in stamp.values()), default=0)
    is_coarse = newest % 10**6 == 0
    return None if is_coarse or time.time_ns() - newest < CLOCK_TICK_NS else stamp
