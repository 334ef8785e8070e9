"""Where a person is in a report, and what each key does."""

from collections.abc import Iterator

from arreio.core.verdicts import Entry, Report
from arreio.display.verdicts import by_file
from arreio.terminal.verdicts.decisions import SavedChoices
from arreio.verdicts.render import options

MAX_CHOICES = 9


class Walk:
    """The open entries, in the order of the plain report."""

    def __init__(self, report: Report) -> None:
        self.decisions = SavedChoices(report)
        waiting = [each for each in report.entries if each.is_open and not self.decisions.was_kept(each)]
        self.entries = [entry for entries in by_file(waiting).values() for entry in entries]
        self.at = 0
        self.selected = 0
        self.decided: list[int] = []
        self._steps: list[tuple[int, int]] = []
        """For each key that moved on: where it was pressed, and how many decisions there were."""

    @property
    def is_at_end(self) -> bool:
        return self.at == len(self.entries)

    @property
    def choices(self) -> tuple[str, ...]:
        return () if self.is_at_end else options(self.entries[self.at])[:MAX_CHOICES]

    def alike(self) -> list[int]:
        """This entry, and the undecided ones that have the same text and candidates."""
        kind, decided = _kind(self.entries[self.at]), set(self.decided)
        if not self.entries[self.at].original:
            return [self.at]
        return [at for at, each in enumerate(self.entries) if at not in decided and _kind(each) == kind]

    def choose(self, choice: str | None, for_all: bool = False) -> Iterator[None]:
        """None keeps the text. It pauses after each decision, so that a long run shows its progress."""
        step = self.at, len(self.decided)
        try:
            for at in self.alike() if for_all else [self.at]:
                entry = self.entries[at]
                self.decisions.make(entry, (entry.original or "") if choice is None else choice)
                self.decided.append(at)
                yield
        finally:
            if len(self.decided) > step[1]:
                self._steps.append(step)
                self._go_on(self.at)

    def skip(self) -> None:
        self._steps.append((self.at, len(self.decided)))
        self._go_on(self.at + 1)

    def back(self) -> None:
        if not self._steps:
            return
        at, count = self._steps[-1]
        while len(self.decided) > count:
            self.decisions.take_back()
            self.decided.pop()
        self._steps.pop()
        self._go_on(at)

    def _go_on(self, start: int) -> None:
        decided, count = set(self.decided), len(self.entries)
        self.at, self.selected = next((at for at in range(start, count) if at not in decided), count), 0


def _kind(entry: Entry) -> tuple[str | None, str, frozenset[str]]:
    return entry.original, entry.verdict, frozenset(options(entry))
