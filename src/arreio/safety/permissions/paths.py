"""The path in a Read or Edit rule: a gitignore-style glob, anchored at a folder."""

import os
import re
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from arreio.core.globs import Segment, expand_braces, matches_names, segments

_FLAGS = re.IGNORECASE if sys.platform == "darwin" else 0  # Its disks ignore case by default.
_SETTLED_NS = 50_000_000


def _names(path: Path) -> list[str]:
    return unicodedata.normalize("NFC", str(path)).split("/")[1:]


class PathPattern:
    """Matches the paths that it names and everything below them."""

    def __init__(self, written: str, project: Path, root: Path, restricts: bool) -> None:
        """`root` is where a leading slash points. A rule that `restricts` is read the wider way."""
        self.shapes: list[tuple[Path, list[Segment]]] = []
        for each in expand_braces(written):
            folder, parts = _anchored(each, project, root, restricts)
            while parts and not re.search(r"[*?\[]", parts[0]):
                folder = folder / parts.pop(0)
            while parts[-1:] == ["**"]:
                parts.pop()
            rest = segments([unicodedata.normalize("NFC", part) for part in parts], _FLAGS)
            folders = [os.path.normpath(folder)]
            if restricts:
                folders.append(os.path.realpath(folder))
            self.shapes += [(Path(each), rest) for each in dict.fromkeys(folders)]
        self._whole = [
            [*(re.compile(re.escape(name) + r"\Z", _FLAGS) for name in _names(folder) if name), *rest, None]
            for folder, rest in self.shapes
        ]
        endings = [whole[-2] if len(whole) > 1 else None for whole in self._whole]
        self._ending = re.compile("|".join(each.pattern if each else "" for each in endings), _FLAGS)

    def matches(self, path: Path) -> bool:
        names = _names(path)
        return any(matches_names(whole, names) for whole in self._whole)

    def may_end_in(self, name: str) -> bool:
        """If not, it matches a file of that name only by matching the file's folder."""
        name = unicodedata.normalize("NFC", name)
        return self._ending.match(name) is not None


def _anchored(written: str, project: Path, root: Path, restricts: bool) -> tuple[Path, list[str]]:
    # Gitignore's backslash escape, in the form that fnmatch knows.
    written = re.sub(
        r"\\(.)", lambda escaped: f"[{escaped[1]}]" if escaped[1] in "*?[" else escaped[1], written
    )
    parts = [part for part in written.split("/") if part not in ("", ".")]
    if written.startswith("//"):
        return Path("/"), parts
    if written == "~" or written.startswith("~/"):
        return Path.home().resolve(), parts[1:]
    if written.startswith("/"):
        return root, parts
    is_anchored = written.startswith(("./", "..")) or not parts
    floats = len(parts) == 1 or (restricts and parts[1:] == ["**"])
    return project, ["**", *parts] if floats and not is_anchored else parts


class _Listing:
    """A folder's entries and the matches among them, cached until the folder changes."""

    def __init__(self, folder: str, stamp: int) -> None:
        with os.scandir(folder) as scan:
            entries = list(scan)
        # A second change within one clock tick would leave the same time behind.
        self.stamp = stamp if time.time_ns() - stamp > _SETTLED_NS else None
        self.folders = [
            each.path for each in entries if each.is_dir(follow_symlinks=False) and each.name != ".git"
        ]
        self._folder = folder
        self._names = [each.name for each in entries]
        self._matched: dict[re.Pattern[str], list[str]] = {}

    def matching(self, segment: re.Pattern[str]) -> list[str]:
        if segment not in self._matched:
            names = (name for name in self._names if segment.match(unicodedata.normalize("NFC", name)))
            self._matched[segment] = [os.path.join(self._folder, name) for name in names]
        return self._matched[segment]


class Finder:
    """The existing paths that patterns name. A folder is listed again only when it has changed."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}

    def find(self, shapes: Iterable[tuple[Path, Sequence[Segment]]]) -> Iterator[Path]:
        """Many patterns at once, so that each folder is looked at once."""
        listing, below = cache(self._listing), cache(self._with_subfolders)
        for folder, rest in shapes:
            paths = [str(folder)]
            listings: list[_Listing] | None = None
            for segment in rest:
                if segment is None:
                    listings = listings or list({each for path in paths for each in below(path)})
                else:
                    listings = listings or list(filter(None, map(listing, paths)))
                    paths, listings = [path for each in listings for path in each.matching(segment)], None
            yield from (Path(path) for path in paths if os.path.exists(path))

    def _with_subfolders(self, folder: str) -> list[_Listing]:
        found, pending = [], [folder]
        while pending:
            if listing := self._listing(pending.pop()):
                found.append(listing)
                pending += listing.folders
        return found

    def _listing(self, folder: str) -> _Listing | None:
        try:
            stamp, known = os.stat(folder).st_ctime_ns, self._listings.get(folder)
            if known is None or known.stamp != stamp:
                known = self._listings[folder] = _Listing(folder, stamp)
        except OSError:
            return None
        return known
