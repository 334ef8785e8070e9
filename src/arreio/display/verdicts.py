"""A verdict report for a person to read: by file, with what needs a decision first."""

import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TextIO

from arreio.core.text import shorten
from arreio.core.verdicts import Entry, Report
from arreio.display.safe import printable
from arreio.verdicts.render import options
from arreio.verdicts.sarif import as_sarif

MAX_WORDS_PER_REASON = 8
_CODES = {"file": "1", "REVIEW": "33", "FIX": "32", "word": "1;4", "aside": "2"}

Paint = Callable[[str, str], str]
"""From a text and its kind to what is printed."""


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def _plain(text: str, kind: str) -> str:
    return one_line(text)


def _coloured(text: str, kind: str) -> str:
    return f"\x1b[{_CODES[kind]}m{one_line(text)}\x1b[0m" if kind and text else one_line(text)


def print_report(report: Report, stream: TextIO) -> None:
    has_colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    stream.write(f"{describe(report, _coloured if has_colour else _plain)}\n")


def print_sarif(report: Report) -> None:
    sys.stdout.buffer.write(as_sarif(report))
    print_errors(report)


def print_errors(report: Report) -> None:
    for error in report.errors:
        sys.stderr.write(f"arreio: {printable(error)}\n")


def by_file(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Files with a REVIEW come first, and so do those entries within a file."""
    files = defaultdict(list)
    for entry in sorted(entries, key=lambda each: each.verdict != "REVIEW"):
        files[entry.path or ""].append(entry)
    return files


def describe(report: Report, paint: Paint = _plain) -> str:
    lines = []
    for path, entries in by_file([each for each in report.entries if each.verdict != "SKIP"]).items():
        reviews = sum(each.verdict == "REVIEW" for each in entries)
        counts = paint(f"({reviews} to review, {len(entries) - reviews} {_fixed(entries)})", "aside")
        lines += [
            f"{paint(path or report.tool, 'file')} {counts}",
            *(_line(each, paint) for each in entries),
            "",
        ]
    lines += [paint(each, "aside") for each in _skips(report)]
    totals = report.counts
    lines.append(
        f"{totals.fix} {_fixed([*report.entries])}, {totals.review} to review, {totals.skip} skipped."
    )
    return "\n".join([*lines, one_line(report.settle)] if report.settle else lines)


def _fixed(entries: list[Entry]) -> str:
    return "fixed" if all(entry.applied for entry in entries) else "to fix"


def _skips(report: Report) -> list[str]:
    skipped: dict[str, dict[str, None]] = defaultdict(dict)
    counts = Counter(report.unlisted_skips)
    for entry in report.entries:
        if entry.verdict == "SKIP":
            counts[entry.reason] += 1
            skipped[entry.reason][entry.original or entry.path or ""] = None
    lines = []
    for reason, count in counts.most_common():
        words = list(skipped[reason])
        shown = ", ".join(words[:MAX_WORDS_PER_REASON]) + (", …" if len(words) > MAX_WORDS_PER_REASON else "")
        lines.append(f"SKIP {count}, {reason}: {shown}" if shown else f"SKIP {count}, {reason}")
    return lines


def place_of(entry: Entry) -> str:
    return ":".join(str(each) for each in (entry.path, entry.line, entry.line and entry.column) if each)


def _line(entry: Entry, paint: Paint) -> str:
    change = " → ".join(filter(None, [entry.original, " | ".join(options(entry))]))
    parts = [
        paint(place_of(entry), ""),
        paint(entry.verdict, entry.verdict),
        paint(entry.id, "aside"),
        paint(change, ""),
        paint(f"({entry.reason})", "aside") if entry.reason else "",
    ]
    line, context = " ".join(filter(None, parts)), shorten(entry.context or "", 200)
    if not context:
        return line
    places = re.finditer(rf"(?<!\w){re.escape(entry.original)}(?!\w)", context) if entry.original else ()
    found = min(places, key=lambda each: abs(each.start() - _expected_start(entry, context)), default=None)
    begin, end = found.span() if found else (0, 0)
    return (
        f"{line}: {paint(context[:begin], '')}{paint(context[begin:end], 'word')}{paint(context[end:], '')}"
    )


def _expected_start(entry: Entry, context: str) -> int:
    """Tells twins apart. A context that was cut has its word near the middle."""
    is_whole_start = entry.column and entry.column <= len(context) and not context.startswith("…")
    return (entry.column or 1) - 1 if is_whole_start else len(context) // 2
