"""Following symbolic links for many paths at once."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

MAX_REMEMBERED_DEPTH = 100


def resolver() -> Callable[[Path], Path]:
    """`os.path.realpath` for one pass over many paths. It remembers their folders, so do not keep it."""

    @cache
    def resolved(path: str) -> str:
        folder, _, name = path.rpartition("/")
        if not folder or name in ("", ".", "..") or path.count("/") > MAX_REMEMBERED_DEPTH:
            return os.path.realpath(path)
        entry = f"{resolved(folder).rstrip('/')}/{name}"
        return os.path.realpath(entry) if os.path.islink(entry) else entry

    def resolve(path: Path) -> Path:
        real = resolved(written := str(path))
        return path if real == written else Path(real)

    return resolve


def real_paths(paths: Iterable[Path]) -> list[Path]:
    return list(map(resolver(), paths))
