"""A build on the screen. Progress goes to stderr, and the report to stdout."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from arreio.builds.report import Standing, gist
from arreio.builds.state import PastAttempt
from arreio.core import events
from arreio.core.text import counted, shorten
from arreio.core.verdicts import FORMAT_VARIABLE
from arreio.display.safe import printable
from arreio.display.trace import Trace, describe_call


class LiveView:
    """With several jobs, each call is marked with its job, and a terminal shows every job below the lines."""

    def __init__(self, has_jobs: bool = False) -> None:
        self._has_jobs = has_jobs
        self._has_panel = has_jobs and sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb"
        self._trace = Trace(sys.stderr)
        self._count = ""
        self._stages: dict[str, str] = {}
        self._rows = 0
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def progress(self, passing: int, total: int) -> None:
        self._count = f"[{passing}/{total}] "

    def stage(self, job: str, text: str) -> None:
        with self._above_the_panel():
            if self._stages.get(job) != text and not self._has_panel:
                self._trace.line(f"{self._count}{job}: {text}")
            self._stages[job] = text

    def finish(self, job: str) -> None:
        with self._above_the_panel():
            self._stages.pop(job, None)

    def notice(self, text: str) -> None:
        with self._above_the_panel():
            self._trace.line(f"{self._count}{text}")

    def event(self, job: str, event: events.Event) -> None:
        if isinstance(event, events.Notice):  # Each context would repeat those about the set-up.
            if event.text in self._said:
                return
            self._said.add(event.text)
        if not self._has_jobs:
            with self._lock:
                self._trace.show(event)
        elif isinstance(event, events.ToolStarted | events.Notice):
            text = (
                event.text if isinstance(event, events.Notice) else describe_call(event.name, event.arguments)
            )
            with self._above_the_panel():
                self._trace.line(f"  {job.split()[0]} {text}")

    @contextmanager
    def _above_the_panel(self) -> Iterator[None]:
        with self._lock:
            if self._rows:
                sys.stderr.write(f"\x1b[{self._rows}F\x1b[J")
            yield
            if self._has_panel:
                columns, lines = os.get_terminal_size(sys.stderr.fileno())
                rows = [f"{text:<18} {job}" for job, text in self._stages.items()][: max(lines, 10) - 2]
                # Without wrapping, so that the rows can be counted.
                sys.stderr.write(
                    "".join(f"\x1b[?7l▸ {printable(row)[: columns or 80]}\x1b[?7h\n" for row in rows)
                )
                self._rows = len(rows)
            sys.stderr.flush()


def _summary(standing: Standing) -> str:
    blocked = f", {standing.blocked} blocked" if standing.blocked else ""
    cost = f"{counted(standing.rounds, 'round')}, {standing.tokens:,} tokens"
    return f"{standing.passing} of {counted(standing.total, 'feature')} pass{blocked}. {cost}."


def _past(attempt: PastAttempt) -> str:
    ref = attempt.ref if attempt.ref.startswith("refs/") else attempt.ref[:10]
    ways = [
        f"git show {ref}" if ref else "no change",
        *(f"arreio trace {each}" for each in attempt.conversations),
    ]
    return f"{attempt.outcome}: {'; '.join(ways)}"


def _print_json(standing: Standing) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(standing.as_json()) + b"\n")


def show_status(standing: Standing, as_json: bool) -> None:
    if as_json:
        _print_json(standing)
        return
    lines = [f"{'#':>4}  {'status':<9}{'attempts':>8}{'tokens':>11}  feature"]
    for row in standing.features:
        marks = " (flaky)" if row.flaky else ""
        if row.passes and not row.check:
            marks += " (no check)"
        facts = f"{row.number:>4}  {row.status:<9}{row.attempts:>8}{row.tokens:>11,}"
        lines.append(f"{facts}  {shorten(row.description, 60)}{marks}")
        if row.reason:
            lines.append(f"{'':6}{gist(row.reason, 300)}")
        if row.hint:
            lines.append(f"{'':6}Hint: {shorten(row.hint, 100)}")
        lines += [f"{'':6}{number}. {_past(each)}" for number, each in enumerate(row.history, 1)]
    lines += [_summary(standing), *(f"Running: {job}: {text}" for job, text in standing.activity.items())]
    print(printable("\n".join(lines)))


def show_end(standing: Standing, as_json: bool) -> int:
    report = standing.report
    if as_json or os.environ.get(FORMAT_VARIABLE) == "json":
        _print_json(standing)
        return report.exit_code
    lines = []
    unchecked = [row for row in standing.features if row.passes and not row.check]
    for entry in report.entries:
        if entry.verdict != "SKIP" or entry.context:
            subject = f" {shorten(entry.original, 100)}:" if entry.original else ""
            lines.append(f"{entry.verdict}{subject} {entry.reason}")
            if entry.context:
                lines.append(f"  {gist(entry.context, 400)}")
    if unchecked:
        lines.append(f"SKIP {counted(len(unchecked), 'feature')} marked as passing, with no check")
    waiting = sum(row.status == "waiting" for row in standing.features)
    if waiting:
        lines.append(f"Waiting for other features: {waiting}.")
    print(printable("\n".join(filter(None, [*lines, _summary(standing), report.settle]))))
    return report.exit_code
