"""The `verdict/1` report: what a tool changed, what it left on purpose, and what it hands back undecided."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import astuple

from arreio.core.errors import EXIT_DECIDE, EXIT_ERROR, EXIT_OK

SCHEMA = "verdict/1"
FORMAT_VARIABLE = "ARREIO_VERDICTS"
"""Set to `json` for commands and hooks, so that a tool prints its report without being told to."""

Verdict = Literal["FIX", "REVIEW", "SKIP"]


class Entry(Struct, frozen=True, omit_defaults=True, gc=False):
    """One finding, and the verdict on it."""

    id: str
    """The same in every run while the finding stands."""
    verdict: Verdict
    path: str | None = None
    line: int | None = None
    column: int | None = None
    """Lines and columns count from 1, in characters of the input."""
    original: str | None = None
    replacement: str | None = None
    candidates: tuple[str, ...] = ()
    """Likeliest first."""
    context: str | None = None
    reason: str = ""
    applied: bool = True
    """False for a FIX that was only proposed."""

    @property
    def is_open(self) -> bool:
        return self.verdict == "REVIEW" or (self.verdict == "FIX" and not self.applied)


class Counts(Struct, frozen=True):
    """How many findings got each verdict."""

    fix: int = 0
    review: int = 0
    skip: int = 0


class Report(Struct, frozen=True, omit_defaults=True):
    """All that one run of a tool found."""

    schema: Literal["verdict/1"]
    tool: str
    counts: Counts
    entries: tuple[Entry, ...]
    paths: tuple[str, ...] | None = None
    """Everything that this run examined. An earlier entry for one of these that is now absent is settled."""
    folder: str | None = None
    """What relative paths start from."""
    unlisted_skips: dict[str, int] = {}
    """Skips too common to list, by reason. `counts.skip` includes them."""
    settle: str | None = None
    """How to settle the open entries, such as a command to run."""
    errors: tuple[str, ...] = ()
    """Inputs that could not be examined."""
    decide: tuple[str, ...] = ()
    """The words of a command that settles one entry, with `{id}`, `{choice}` and `{path}` to fill in."""
    decision_files: tuple[str, ...] = ()
    """Where `decide` remembers decisions, so that a person who goes back can have one taken back."""

    @classmethod
    def of(
        cls,
        tool: str,
        entries: Iterable[Entry],
        *,
        paths: Iterable[str] | None = None,
        folder: str | None = None,
        unlisted_skips: Mapping[str, int] | None = None,
        settle: str | None = None,
        errors: Iterable[str] = (),
        decide: Iterable[str] = (),
        decision_files: Iterable[str] = (),
    ) -> Self:
        listed, unlisted = tuple(entries), dict(unlisted_skips or {})
        seen = Counter(entry.verdict for entry in listed)
        counts = Counts(seen["FIX"], seen["REVIEW"], seen["SKIP"] + sum(unlisted.values()))
        examined = None if paths is None else tuple(paths)
        return cls(
            "verdict/1",
            tool,
            counts,
            listed,
            examined,
            folder,
            unlisted,
            settle,
            tuple(errors),
            tuple(decide),
            tuple(decision_files),
        )

    @property
    def exit_code(self) -> int:
        if self.errors:
            return EXIT_ERROR
        return EXIT_DECIDE if any(entry.is_open for entry in self.entries) else EXIT_OK


class OpenEntry(Entry, frozen=True, omit_defaults=True, kw_only=True, gc=False):
    """An entry that awaits a decision, with what its report said about it."""

    tool: str
    folder: str | None = None
    settle: str | None = None
    decide: tuple[str, ...] = ()

    @classmethod
    def of(cls, report: Report, entry: Entry, folder: str | None = None) -> Self:
        return cls(
            *astuple(entry), tool=report.tool, folder=folder, settle=report.settle, decide=report.decide
        )


EntryKey = tuple[str, str, str]
"""The tool, the place and the id. Two files may use the same id."""


class Held(Struct, frozen=True):
    """An open entry as a conversation stores it."""

    entry: OpenEntry
    place: str
    """Its real path or, if it has none, a digest of the paths that its report covered."""
    was_on_disk: bool
    """Tells a deleted file from a name such as `<stdin>`."""
    printers: tuple[str, ...] = ()
    """The programs of the command or the hook that opened it."""
    time: float = 0

    @property
    def key(self) -> EntryKey:
        return self.entry.tool, self.place, self.entry.id
