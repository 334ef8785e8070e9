"""Which checks a change can affect, from what each opened and how long it took when it last ran."""

import math
import re
import time
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from arreio.builds.features import LIST, NOTES, SETUP, Feature
from arreio.builds.repository import Repository

CHEAP_SECONDS = 1
"""So much can always be spared, for the checks that a change may affect, or for all of a few."""
FEW = 3
WORK_PER_AUDIT = 4
"""Every check runs again once the build has gone on for so many times as long as they take."""


class Impact:
    """What this run has seen of the checks, by their commands. Jobs share it."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}
        self._opened: dict[str, frozenset[str] | None] = {}
        self._audited_at = time.monotonic()
        self.has_put_off = False
        """Whether a check was left out since every one last ran."""
        self.has_found_a_failure = False
        """Whether one of those is known to fail by now."""

    def note(self, check: str, seconds: float, opened: frozenset[str] | None) -> None:
        """A cache can spare a later run from opening a file, so what earlier runs opened still counts."""
        known = self._opened.get(check)
        self._seconds[check] = seconds
        self._opened[check] = opened if opened is None or known is None else opened | known

    def seconds_of(self, check: str) -> float:
        return self._seconds.get(check, 0)

    def opened_by(self, check: str) -> frozenset[str] | None:
        return self._opened.get(check)

    def due(
        self, guarded: Sequence[Feature], repository: Repository, base: str, commit: str, spare_seconds: float
    ) -> list[Feature]:
        """Those to run now. Added lines seldom break a check, so they get only the time that is spare."""
        at_least = max(spare_seconds, CHEAP_SECONDS)
        if self._cost(guarded) <= (at_least if len(guarded) <= FEW else spare_seconds):
            return list(guarded)
        spare_seconds = at_least
        changes = {
            path: kind for path, kind in repository.changes(base, commit).items() if path not in (LIST, NOTES)
        }
        # A check can depend on a file that it never opens, by testing that it is there.
        if SETUP in changes or {"D", "T"} & set(changes.values()):
            return list(guarded)
        rewritten = repository.rewritten(base, commit)
        chosen = {each.key for each in guarded if self._may_depend_on(each, rewritten)}
        for feature in reversed(guarded):  # The latest features are the nearest to the work.
            cost = self._cost([feature])
            if feature.key not in chosen and cost <= spare_seconds and self._may_depend_on(feature, changes):
                chosen.add(feature.key)
                spare_seconds -= cost
        self.has_put_off |= len(chosen) < len(guarded)
        return [each for each in guarded if each.key in chosen]

    def wants_an_audit(self, guarded: Sequence[Feature]) -> bool:
        has_waited = time.monotonic() - self._audited_at >= WORK_PER_AUDIT * max(
            self._cost(guarded), CHEAP_SECONDS
        )
        return self.has_found_a_failure or (self.has_put_off and has_waited)

    def note_audit(self) -> None:
        self._audited_at, self.has_put_off, self.has_found_a_failure = time.monotonic(), False, False

    def _cost(self, features: Sequence[Feature]) -> float:
        return sum(self._seconds.get(each.check or "", math.inf) for each in features)

    def _may_depend_on(self, feature: Feature, paths: Collection[str]) -> bool:
        check = feature.check or ""
        if check not in self._seconds:
            return True
        opened = self._opened[check]
        if opened is None:
            return bool(paths)
        named = {PurePosixPath(word).name for word in re.findall(r"[^\s'\";|&<>()=]+", check)}
        return any(path in opened or PurePosixPath(path).name in named for path in paths)
