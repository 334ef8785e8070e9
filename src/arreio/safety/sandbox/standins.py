"""The sandbox's own /tmp and cache folder. Commands write there freely, and nothing outside runs it.

What the host has in those folders shows through where it is needed: a folder read-only, a file as a copy.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from arreio.storage.files import replacing
from arreio.storage.folders import cache_folder, make_private
from arreio.storage.links import real_paths

MAX_COPIED_BYTES = 50_000_000
# Programs and models that were installed into the cache, and that no command would fetch again by itself.
_INSTALLED_IN_CACHE = ("ms-playwright", "puppeteer", "Cypress", "huggingface", "pypoetry", "pre-commit")


class Cover(Struct, frozen=True):
    """A private folder in the place of one of the host's, and what of the host's still shows."""

    host: Path
    private: Path
    shown: Sequence[Path]

    def conceals(self, path: Path) -> bool:
        return self.host in path.parents and not any(map(path.is_relative_to, self.shown))


class StandIn:
    """One folder of the host's, and the private one that commands see in its place."""

    def __init__(self, host: Path, private: Path, is_cache: bool) -> None:
        self.host = host
        self.private = private
        self._is_cache = is_cache
        self._shown = set(_INSTALLED_IN_CACHE if is_cache else ())
        self._named = re.compile(rf"""(?<![\w.~-]){re.escape(str(host))}/([^/\s'"`;&|<>():,]+)""")

    def require(self, paths: Iterable[Path]) -> None:
        """Commands cannot do without these."""
        inside = f"{self.host}/"
        names = (each.removeprefix(inside) for each in map(str, paths) if each.startswith(inside))
        self._shown.update(each.partition("/")[0] for each in names)

    def show_named(self, text: str, hidden: Sequence[Path]) -> list[Path]:
        """What the text names, if the host has it. Returns what is new to the sandbox."""
        if self._is_cache or not (beginnings := set(self._named.findall(text))):
            return []
        # By its beginning, since a name may go on after a space or a wildcard.
        starts = tuple(re.split(r"[*?\[{\\$]", each)[0] or "/" for each in beginnings)
        names = [name for name in os.listdir(self.host) if name.startswith(starts)]
        named = [name for name in names if name in beginnings or beginnings.isdisjoint(names)]
        return [self.host / name for name in named[:32] if self._show(name, hidden)]

    def cover(self) -> Cover:
        shown = [self.host / name for name in sorted(self._shown) if self._can_mount(name)]
        return Cover(self.host, make_private(self.private), shown)

    def private_form(self, path: Path) -> Path | None:
        """Where a file tool finds what commands know by this path. `None` if that is the path itself."""
        if self.host not in path.parents:
            return None
        inside = path.relative_to(self.host)
        ours, theirs = self.private / inside.parts[0], self.host / inside.parts[0]
        if inside.parts[0] in self._shown and os.path.lexists(theirs):
            return None
        if not os.path.lexists(ours) or (self._is_cache and not os.path.lexists(self.private / inside)):
            return None if os.path.lexists(theirs) else self.private / inside
        is_outdated = theirs.is_file() and theirs.stat().st_mtime_ns > ours.lstat().st_mtime_ns
        return None if is_outdated or (theirs.is_dir() and _is_empty(ours)) else self.private / inside

    def _show(self, name: str, hidden: Sequence[Path]) -> bool:
        ours, theirs = make_private(self.private) / name, self.host / name
        with suppress(OSError):
            if name in self._shown or any(map(theirs.resolve().is_relative_to, hidden)):
                return False
            if theirs.is_file() and theirs.stat().st_size <= MAX_COPIED_BYTES and not theirs.is_symlink():
                if os.path.lexists(ours) and ours.lstat().st_mtime_ns >= theirs.stat().st_mtime_ns:
                    return False
                with replacing(ours) as temporary:
                    shutil.copy2(theirs, temporary)
                return True
            if self._can_mount(name) and (not ours.exists() or _is_empty(ours)):
                self._shown.add(name)
                return True
        return False

    def _can_mount(self, name: str) -> bool:
        """A link, on either side, would put the mount somewhere else."""
        ours, theirs = f"{self.private}/{name}", f"{self.host}/{name}"
        is_folder = os.path.isdir(theirs)
        if not (is_folder or os.path.isfile(theirs)) or os.path.islink(theirs) or os.path.islink(ours):
            return False
        return not os.path.exists(ours) or os.path.isdir(ours) == is_folder


def _is_empty(path: Path) -> bool:
    """As a mount leaves it."""
    return not (any(path.iterdir()) if path.is_dir() else path.lstat().st_size)


def stand_ins(scratch: Path, writable: Sequence[Path]) -> list[StandIn]:
    """Beside the scratch folder and not in it, where a command could swap one for a link."""
    hosts = {
        Path("/tmp").resolve(): "tmp",
        (Path.home() / ".cache").resolve(): "home-cache",
        cache_folder().parent.resolve(): "cache",
    }
    found = [
        StandIn(host, scratch.with_name(f"{scratch.name}-{name}"), name != "tmp")
        for host, name in hosts.items()
        if not any(host.is_relative_to(each) or each in scratch.parents for each in writable)
    ]
    needed = [Path.home(), cache_folder(), Path(sys.prefix), Path(sys.base_prefix), Path(__file__), *writable]
    needed += [Path(each) for value in os.environ.values() for each in value.split(":") if each[:1] == "/"]
    for each in found:
        each.require([*needed, *real_paths(needed)])
    return sorted(found, key=lambda each: each.host)
