"""What became of each part of a set-up, so that none is dropped in silence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from arreio.core.text import shorten, well_formed

State = Literal["loaded", "changed", "unsupported", "off"]
MAX_EXPLAINED = 3
NEEDS_TRUST = "it waits until you trust this folder (--trust)"


class Part(Struct, frozen=True):
    """One skill, hook, setting or the like."""

    kind: str
    name: str
    file: str
    state: State
    """`changed` works, but not as it was written. `off` is so by the user's or their organisation's wish."""
    reason: str = ""
    runs: str = ""
    """The command or the address, in whole, of a part that runs one."""


class Inventory:
    """The parts, in the order in which they were met."""

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self.parts = dict.fromkeys(parts)
        """A set that keeps its order, since a file may be read more than once."""
        self._reported: set[Part] = set()

    def loaded(
        self, kind: str, name: str, file: str | Path, changes: Sequence[str] = (), runs: str = ""
    ) -> None:
        self._add(kind, name, file, "changed" if changes else "loaded", "; ".join(changes), runs)

    def unsupported(self, kind: str, name: str, file: str | Path, reason: str) -> None:
        self._add(kind, name, file, "unsupported", reason)

    def off(self, kind: str, name: str, file: str | Path, reason: str, runs: str = "") -> None:
        self._add(kind, name, file, "off", reason, runs)

    def take_summary(self) -> list[str]:
        """One line, if anything that was not reported before does not work as it was written."""
        parts = list(self.parts)
        new = [each for each in parts if each not in self._reported]
        self._reported.update(new)
        amiss = [each for state in ("unsupported", "changed") for each in new if each.state == state]
        if not amiss:
            return []
        states = Counter(each.state for each in parts)
        counts = ", ".join(f"{states[each]} {each}" for each in ("loaded", "changed", "unsupported"))
        if len(amiss) > MAX_EXPLAINED:
            named = shorten(", ".join(f"{each.kind} {each.name}" for each in amiss), 200)
        else:
            named = "; ".join(shorten(f"{each.kind} {each.name} ({each.reason})", 300) for each in amiss)
        return [f"Set-up ({counts}): {named}. See: arreio doctor"]

    def _add(self, kind: str, name: str, file: str | Path, state: State, reason: str, runs: str = "") -> None:
        self.parts[
            Part(
                kind, well_formed(name), well_formed(str(file)), state, well_formed(reason), well_formed(runs)
            )
        ] = None
