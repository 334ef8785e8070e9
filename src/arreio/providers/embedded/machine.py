"""What this computer has for a model: cores, memory and disk. Loads nothing heavy."""

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from arreio.core.errors import ArreioError
from arreio.core.text import byte_size

CONTROL_GROUP = Path("/sys/fs/cgroup")
"""In a container, its limits count, and not the host's size."""


class NoRoom(ArreioError):
    """The model does not fit this machine's disk or memory."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = (CONTROL_GROUP / "cpu.max").read_text().split()
        return min(cores, max(round(int(quota) / int(period)), 1))
    return cores


def memory_bytes() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        return min(installed, int((CONTROL_GROUP / "memory.max").read_text()))
    return installed


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(_nearest(folder)).free


def require_space(sizes: Mapping[Path, int]) -> None:
    """Folders on one disk need room for all their files together."""
    disks = {folder: _nearest(folder).stat().st_dev for folder in sizes}
    needed: Counter[int] = Counter()
    for folder, size in sizes.items():
        needed[disks[folder]] += size
    for folder, disk in disks.items():
        if free_bytes(folder) < needed[disk]:
            raise NoRoom(
                f"The model needs {byte_size(needed[disk])} on the disk of {folder}, which has "
                f"{byte_size(free_bytes(folder))} free. Make room (see: arreio models disk), or set HF_HOME "
                "and XDG_CACHE_HOME to another disk."
            )


def require_memory(name: str, size: int, gpu_bytes: int) -> None:
    memory = memory_bytes() + gpu_bytes
    if size > memory:
        raise NoRoom(
            f"{name} takes {byte_size(size)}, and this machine has {byte_size(memory)} of "
            "memory. Choose a smaller model or quantisation."
        )


def _nearest(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.exists())
