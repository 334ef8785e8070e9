"""Verdict reports as one actor meets them, from commands and hooks."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from arreio.agent.printers import Printer, is_its_tool, only_prints, printers
from arreio.agent.reviews import Reviews
from arreio.core.errors import EXIT_DECIDE
from arreio.core.verdicts import Counts, EntryKey, Held, OpenEntry, Report
from arreio.storage.outputs import OutputStore
from arreio.tools.bash import Printed
from arreio.tools.workspace import Workspace
from arreio.verdicts.finder import find_reports, joined
from arreio.verdicts.render import entry_count, inline, label, listing, settle_line, summary
from arreio.verdicts.settling import Reading

REMINDER_CHARACTERS = 1000
NAMED_IN_A_REASON = 10

A_COPY = "[A printed copy of a report settles nothing. Run the tool itself.]"
A_STRANGER = "[Only the tool that raised an entry can settle it. Run that tool, unchanged and by itself.]"


class Reporting:
    """Opens and settles entries from one actor's reports, and words them for its model."""

    def __init__(
        self, reviews: Reviews, workspace: Workspace, outputs: OutputStore, callers: "Reporting | None"
    ) -> None:
        self._reviews = reviews
        self._workspace = workspace
        self._outputs = outputs
        self.claims: list[set[EntryKey]] = [set(), *callers.claims] if callers else []
        """What this subagent opened, then each subagent above it. The main agent answers for everything."""

    def from_command(self, printed: Printed, limit: int) -> tuple[str, bool] | None:
        """What the model reads in place of the output, and whether a report stands behind it.

        The exit code does not decide what is open, since a pipe or a later command hides it.
        """
        found = find_reports(printed.output)
        if not found.reports and not found.problems:
            return None
        asks = printed.exit_code == EXIT_DECIDE
        is_printed = only_prints(printed.command)
        if is_printed and not asks and (found.rest or not found.reports):
            return None  # A document or a diff that quotes a report.
        notes = [unusable(problem) for problem in found.problems[:1]]
        if not found.reports and not asks:  # Nothing says that this was meant as a report, so keep it.
            return "\n".join([self._outputs.clip(printed.output.rstrip(), limit), *notes]), False
        is_copy = is_printed or "verdict/1" in printed.command
        folders = [str(self._workspace.folder), str(printed.folder)]
        readings = [Reading(report, folders) for report in found.reports]
        found_in = [Printer("")] if is_copy else printers(printed.command, folders)
        closed = [key for each in readings for key in each.settled(self._reviews.keys)]
        if not all(self._speaks_for(key, found_in) for key in closed):
            notes.append(A_COPY if is_copy else A_STRANGER)
        before, after = (
            self._outputs.clip(joined(pieces), limit // 4) for pieces in (found.around[:1], found.around[1:])
        )
        room = limit - len(before) - len(after) - sum(map(len, notes))
        text = self._take(readings, room, found_in, needs_file=is_printed and not asks)
        return "\n".join(filter(None, [before, text, *notes, after])), bool(readings)

    def from_hooks(
        self, reports: Sequence[Report], commands: Sequence[str], subject: object, limit: int
    ) -> str:
        """`subject` is the `file_path` of the call that the hooks ran for, if it has one."""
        file = os.path.join(self._workspace.folder, subject) if isinstance(subject, str) else None
        folders = [str(self._workspace.project)]
        found_in = [each for command in commands for each in printers(command, folders)]
        return self._take(
            [Reading(each, folders, file) for each in reports], limit, found_in, is_trusted=True
        )

    def handed_back(self) -> str:
        """What a subagent's caller must know."""
        held = self.awaiting_model()
        return f"[{still_open(held)}.]\n{self.listing(held, REMINDER_CHARACTERS)}" if held else ""

    def shown(self, held: Held) -> OpenEntry:
        """With paths as they are written from the shell's folder."""
        entry, here = held.entry, self._workspace.folder
        return replace(
            entry,
            path=self._workspace.name(Path(held.place)) if held.was_on_disk else entry.path,
            folder=None if entry.folder == str(here) else entry.folder,
        )

    def explain(self, held: Sequence[Held]) -> str:
        """For a person, on one line."""
        first = [self.shown(each) for each in held[:NAMED_IN_A_REASON]]
        names = "; ".join(f"{inline(each.tool, 60)} {label(each)}" for each in first)
        more = f"; and {len(held) - len(first)} more" if len(held) > len(first) else ""
        return f"{still_open(held)}: {names}{more}. {settle_line(first[0])}"

    def awaiting_model(self) -> list[Held]:
        waiting = [each for each in self._reviews.waiting() if each.key not in self._reviews.left]
        return [each for each in waiting if each.key in self.claims[0]] if self.claims else waiting

    def listing(self, held: Sequence[Held], limit: int) -> str:
        return listing([self.shown(each) for each in held], limit, self._outputs.save)

    def _speaks_for(self, key: EntryKey, found_in: Sequence[Printer]) -> bool:
        held = self._reviews.held(key)
        return held is None or is_its_tool(held, found_in)

    def _signed(self, held: Held, found_in: Sequence[Printer], is_trusted: bool) -> Held:
        """A stranger that repeats an open entry does not become its tool."""
        known = self._reviews.held(held.key)
        if known and not is_trusted and not is_its_tool(replace(known, time=0), found_in):
            return known
        names = tuple(
            dict.fromkeys(
                [*(known.printers if known else ()), *(each.name for each in found_in if each.name)]
            )
        )
        is_unchanged = known and all(each.changed <= known.time for each in found_in)
        return replace(held, printers=names, time=known.time if known and is_unchanged else time.time())

    def _take(
        self,
        readings: Sequence[Reading],
        limit: int,
        found_in: Sequence[Printer],
        is_trusted: bool = False,
        needs_file: bool = False,
    ) -> str:
        """Applies the reports in order, and describes each tool's together. The user's hooks are trusted."""
        reviews = self._reviews
        by_tool: dict[str, list[Reading]] = {}
        for reading in readings:
            by_tool.setdefault(reading.report.tool, []).append(reading)
        parts = []
        for own in by_tool.values():
            listed: dict[EntryKey, Held] = {}
            with reviews.lock:
                before = reviews.keys
                for reading in own:
                    opened = [self._signed(each, found_in, is_trusted) for each in reading.opened()]
                    closed = reading.settled({*reviews.keys, *listed})
                    settled = [key for key in closed if is_trusted or self._speaks_for(key, found_in)]
                    for key in settled:
                        listed.pop(key, None)
                    listed |= {each.key: each for each in opened}
                    # A saved report on files that are not here is a sample.
                    real = [each for each in opened if each.was_on_disk or not needs_file]
                    reviews.update(real, sorted(filter(reviews.is_open, settled)))
                settled_count = sum(not reviews.is_open(key) for key in before)
                for claim in self.claims:
                    claim.update(set(reviews.keys).difference(before))
            parts.append(self._describe(own, listed, settled_count, limit // len(by_tool)))
        return "\n".join(parts)

    def _describe(
        self, own: Sequence[Reading], listed: dict[EntryKey, Held], settled: int, limit: int
    ) -> str:
        held = [each for key, each in listed.items() if not self._reviews.is_dismissed(key)]
        lines = [summary(own[0].report if len(own) == 1 else _together(own, listed), limit // 3)]
        if settled:
            lines.append(f"Settled: {entry_count(settled)}.")
        if len(held) < len(listed):
            lines.append(f"Dismissed by the user, so leave as is: {entry_count(len(listed) - len(held))}.")
        if held:
            lines.append(self.listing(held, limit - sum(len(line) + 1 for line in lines)))
        return "\n".join(lines)


def unusable(problem: str) -> str:
    return f"[Unusable verdict report: {problem}. It settles nothing. Run the tool unfiltered, or mend it.]"


def still_open(held: Sequence[Held]) -> str:
    return f"{entry_count(len(held))} {'is' if len(held) == 1 else 'are'} still open"


def _together(readings: Sequence[Reading], listed: dict[EntryKey, Held]) -> Report:
    """Several runs of one tool as one report. A file that was examined twice counts once."""
    closed = {
        (reading.key(each.path, each.id), each.verdict): each
        for reading in readings
        for each in reading.report.entries
        if not each.is_open
    }
    skips: Counter[str] = Counter()
    for report in {reading.scope: reading.report for reading in readings}.values():
        skips.update(report.unlisted_skips)
    return replace(
        readings[0].report,
        counts=Counts(),
        entries=(*closed.values(), *(each.entry for each in listed.values())),
        unlisted_skips=dict(skips),
        errors=tuple({error: None for reading in readings for error in reading.report.errors}),
    )
