"""Building a report entry by entry, printing it, and exiting with its code."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any, NoReturn, TypedDict, Unpack

import msgspec

from arreio.core.hashing import blake2b
from arreio.core.verdicts import FORMAT_VARIABLE, Entry, OpenEntry, Report, Verdict
from arreio.verdicts.render import listing, summary


class Details(TypedDict, total=False):
    """The optional keywords of a finding: where it is, why it was raised, and an id of your own."""

    path: str | os.PathLike[str]
    line: int
    column: int
    context: str
    reason: str
    id: str


def stable_id(*parts: object) -> str:
    """Eight hex digits, the same for the same parts in every process."""
    return blake2b(json.dumps([str(part) for part in parts]).encode(), digest_size=4).hexdigest()


class Audit:
    """Collects one run's findings. `settle` tells the reader how to settle the open ones.

    An id comes from the path, the text, its context and its place among identical findings. It does
    not change when lines move, or when a REVIEW becomes a FIX or a SKIP.
    """

    def __init__(
        self,
        tool: str,
        *,
        settle: str | None = None,
        decide: Iterable[str] = (),
        decision_files: Iterable[str] = (),
    ) -> None:
        self._tool = tool
        self._settle = settle
        self._decide = tuple(decide)
        self._decision_files = tuple(decision_files)
        self._entries: list[Entry] = []
        self._paths: dict[str, None] = {}
        self._errors: list[str] = []
        self._unlisted: Counter[str] = Counter()
        self._seen: Counter[tuple[str | None, ...]] = Counter()

    def examined(self, path: str | os.PathLike[str]) -> None:
        """Call it for every input that was read, clean ones too: that is what settles earlier entries."""
        self._paths[os.fspath(path)] = None

    def fix(
        self, original: str, replacement: str, *, applied: bool = True, **details: Unpack[Details]
    ) -> Entry:
        return self._add("FIX", original, details, replacement, applied=applied)

    def review(self, original: str, candidates: Iterable[str] = (), **details: Unpack[Details]) -> Entry:
        return self._add("REVIEW", original, details, candidates=tuple(candidates))

    def skip(self, original: str, **details: Unpack[Details]) -> Entry:
        return self._add("SKIP", original, details)

    def count_skips(self, reason: str, count: int = 1) -> None:
        """For skips too common to list."""
        self._unlisted[reason] += count

    def error(self, message: str) -> None:
        """An input could not be examined. The exit code becomes 2."""
        self._errors.append(message)

    def report(self) -> Report:
        return Report.of(
            self._tool,
            self._entries,
            paths=self._paths,
            folder=os.getcwd(),
            unlisted_skips=self._unlisted,
            settle=self._settle,
            errors=self._errors,
            decide=self._decide,
            decision_files=self._decision_files,
        )

    def _add(
        self,
        verdict: Verdict,
        original: str,
        details: Details,
        replacement: str | None = None,
        candidates: tuple[str, ...] = (),
        applied: bool = True,
    ) -> Entry:
        path = os.fspath(details["path"]) if "path" in details else None
        if path:
            self.examined(path)
        finding = (path and os.path.relpath(path), original, details.get("context"))
        self._seen[finding] += 1
        entry = Entry(
            details.get("id") or stable_id(self._tool, *finding, self._seen[finding]),
            verdict,
            path,
            details.get("line"),
            details.get("column"),
            original,
            replacement,
            candidates,
            details.get("context"),
            details.get("reason", ""),
            applied,
        )
        self._entries.append(entry)
        return entry


def finish(report: Report, *, as_json: bool = False) -> NoReturn:
    """Print the report and exit 0, 10 or 2. It is JSON if asked for, here or by the harness, else text."""
    if as_json or os.environ.get(FORMAT_VARIABLE) == "json":
        text = json.dumps(msgspec.to_builtins(report))  # ASCII, so that no locale can spoil it.
    else:
        entries = [OpenEntry.of(report, entry) for entry in report.entries if entry.is_open]
        text = "\n".join(filter(None, [summary(report), listing(entries)]))
    sys.stdout.write(f"{text}\n")
    sys.exit(report.exit_code)


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a `verdict/1` report."""
    with open(os.path.join(os.path.dirname(__file__), "schema.json"), encoding="utf-8") as file:
        schema: dict[str, Any] = json.load(file)
    return schema
