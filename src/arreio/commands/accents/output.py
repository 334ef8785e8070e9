"""The report as JSON or as lines. When stdout carries a diff or a text, the lines go to stderr."""

import sys
from collections import Counter, defaultdict

import msgspec

from arreio.core.text import shorten
from arreio.core.verdicts import Entry, Report
from arreio.display.safe import printable

MAX_WORDS_PER_REASON = 8


def show(report: Report, text: str | None, is_diff: bool, as_json: bool) -> None:
    if as_json:
        printed: object = report
        if text is not None:
            printed = msgspec.to_builtins(report) | {"diff" if is_diff else "text": text}
        sys.stdout.buffer.write(msgspec.json.encode(printed) + b"\n")
    else:
        if text is not None:
            sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
            sys.stdout.flush()
        print(describe(report), file=sys.stdout if text is None else sys.stderr)
    for error in report.errors:
        print(f"arreio: {printable(error)}", file=sys.stderr)


def describe(report: Report) -> str:
    lines = [_line(entry) for entry in report.entries if entry.verdict != "SKIP"]
    skipped: dict[str, dict[str, None]] = defaultdict(dict)
    counts = Counter(report.unlisted_skips)
    for entry in report.entries:
        if entry.verdict == "SKIP":
            counts[entry.reason] += 1
            skipped[entry.reason][entry.original or entry.path or ""] = None
    for reason, count in counts.most_common():
        words = list(skipped[reason])
        shown = ", ".join(words[:MAX_WORDS_PER_REASON])
        if len(words) > MAX_WORDS_PER_REASON:
            shown += ", …"
        lines.append(f"SKIP {count}, {reason}: {shown}" if shown else f"SKIP {count}, {reason}")
    fixed = "fixed" if all(entry.applied for entry in report.entries) else "to fix"
    lines.append(
        f"{report.counts.fix} {fixed}, {report.counts.review} to review, {report.counts.skip} skipped."
    )
    return "\n".join(printable(line.replace("\n", "\\n")) for line in [*lines, report.settle] if line)


def _line(entry: Entry) -> str:
    start = f"{entry.path}:{entry.line}:{entry.column} {entry.verdict}"
    if entry.verdict == "FIX":
        why = "" if entry.reason == "one valid form" else f" ({entry.reason})"
        return f"{start} {entry.original} → {entry.replacement}{why}"
    choices = " | ".join(entry.candidates)
    context = shorten(entry.context or "", 200)
    return f"{start} {entry.id} {entry.original} → {choices} ({entry.reason}): {context}"
