"""Which entries a report opens, and which earlier ones it settles."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from arreio.core.verdicts import EntryKey, Held, OpenEntry, Report
from arreio.verdicts.writing import stable_id


class Reading:
    """A report with its paths resolved.

    `folders` are where the program may have run, likeliest first. `subject` is the file that a hook
    was called about.
    """

    def __init__(self, report: Report, folders: Sequence[str], subject: str | None = None) -> None:
        self.report = report
        named = {entry.path for entry in report.entries if entry.path}
        written = named.union(report.paths or ())
        starts = [os.path.join(folder, report.folder or "") for folder in folders]
        fitting = (
            each for each in starts if any(os.path.exists(os.path.join(each, path)) for path in written)
        )
        self.folder = _resolve(next(fitting, starts[0]))
        self._files = {path: _resolve(os.path.join(self.folder, path)) for path in written}
        self._covered = {self._files[path] for path in (named if report.paths is None else report.paths)}
        if report.paths is None and not named and subject:
            self._covered = {_resolve(subject)}
        self._covers_all = report.paths is None and not self._covered
        self.scope = stable_id(*sorted(self._covered))

    def key(self, path: str | None, entry_id: str) -> EntryKey:
        """An entry without a path belongs to all that the run examined."""
        whole = next(iter(self._covered)) if len(self._covered) == 1 else self.scope
        return self.report.tool, self._files[path] if path else whole, entry_id

    def opened(self) -> list[Held]:
        exists: dict[str, bool] = {}
        held = []
        for entry in (each for each in self.report.entries if each.is_open):
            place = self.key(entry.path, entry.id)[1]
            if place not in exists:
                exists[place] = os.path.isabs(place) and os.path.exists(place)
            held.append(Held(OpenEntry.of(self.report, entry, self.folder), place, exists[place]))
        return held

    def settled(self, keys: Iterable[EntryKey]) -> list[EntryKey]:
        """Those of the open `keys` that this report closes."""
        report = self.report
        still_open = {self.key(each.path, each.id) for each in report.entries if each.is_open}
        closed = {self.key(each.path, each.id) for each in report.entries if not each.is_open}
        closed_anywhere = {each.id for each in report.entries if not each.is_open and not each.path}
        # A report that was filtered on its way here says nothing by what it leaves out.
        is_whole = report.counts.review <= sum(each.verdict == "REVIEW" for each in report.entries)
        ours = [key for key in keys if key[0] == report.tool and key not in still_open]
        covered = {place for place in {key[1] for key in ours} if is_whole and self._covers(place)}
        return [
            key
            for key in ours
            if key in closed or key[1] in covered or (key[2] in closed_anywhere and not self._covered)
        ]

    def _covers(self, place: str) -> bool:
        if place in self._covered:
            return True
        if self.report.errors:  # The input that failed may be this one.
            return False
        folders = map(str, PurePath(place).parents)
        return self._covers_all or place == self.scope or not self._covered.isdisjoint(folders)


def _resolve(path: str) -> str:
    real = os.path.realpath(path.replace("\0", "?"))
    return real.encode(errors="backslashreplace").decode()
