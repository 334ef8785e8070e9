"""Reports in few tokens. Whatever a report says stays on its own line, with no control character."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from arreio.core.text import shorten
from arreio.core.verdicts import Entry, OpenEntry, Report

MAX_PART_CHARACTERS = 400
MAX_CANDIDATES = 8
ROOM_TO_SAY_MORE = 40


def inline(text: str, limit: int) -> str:
    line = shorten(text, limit)
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def quoted(text: str) -> str:
    """In quotes unless it is one word, since white space may be the very thing at issue."""
    if re.fullmatch(r"[\w'-]{1,80}", text):
        return text
    return inline(json.dumps(text[:200], ensure_ascii=False).replace("  ", r" \u0020"), 120)


def place(entry: Entry) -> str:
    numbers = [str(each) for each in (entry.line, entry.line and entry.column) if each]
    return inline(":".join([entry.path or "line", *numbers]) if entry.path or numbers else "", 300)


def label(entry: Entry) -> str:
    """Which entry, where, and about what."""
    text = "" if entry.original is None else quoted(entry.original)
    return " ".join(filter(None, [inline(entry.id, 100), place(entry), text]))


def options(entry: Entry) -> tuple[str, ...]:
    return entry.candidates or (() if entry.replacement is None else (entry.replacement,))


def entry_count(count: int) -> str:
    return f"{count} {'entry' if count == 1 else 'entries'}"


def settle_line(entry: OpenEntry) -> str:
    if not entry.settle:
        return f"To settle: edit, then run {inline(entry.tool, 60)} again."
    where = f" (in {inline(entry.folder, 200)})" if entry.folder else ""
    return f"To settle{where}: {inline(entry.settle, 600)}"


def summary(report: Report, limit: int = 3 * MAX_PART_CHARACTERS) -> str:
    """All but the open entries: the counts, what was fixed, what was skipped and what failed."""
    room = min(limit // 3, MAX_PART_CHARACTERS)
    fixes = [each for each in report.entries if each.verdict == "FIX" and each.applied]
    unapplied = sum(each.verdict == "FIX" for each in report.entries) - len(fixes)
    reviews = sum(each.verdict == "REVIEW" for each in report.entries)
    skips = Counter(each.reason for each in report.entries if each.verdict == "SKIP")
    skips.update(report.unlisted_skips)
    counts = {
        "fixed": max(len(fixes), report.counts.fix - unapplied),
        "to fix": unapplied,
        "to review": max(reviews, report.counts.review),
        "skipped": max(skips.total(), report.counts.skip),
        "not examined": len(report.errors),
    }
    said = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    lines = [f"{inline(report.tool, 60)}: {said or 'nothing found'}."]
    if fixes:
        paths = _capped([inline(path, 100) for path in {e.path: 0 for e in fixes} if path], room // 3, ", ")
        commonest = Counter(map(_change, fixes)).most_common()
        changes = [f"{text} ({n})" if n > 1 else text for text, n in commonest]
        where = f" in {paths}" if paths else ""
        lines.append(f"Fixed{where}: {_capped(changes, room - len(paths), ', ')}")
    if skips:
        reasons = [f"{inline(reason, 80) or 'no reason given'} ({n})" for reason, n in skips.most_common()]
        lines.append(f"Skipped on purpose: {_capped(reasons, room, '; ')}")
    if report.errors:
        lines.append(f"Errors: {_capped([inline(each, room) for each in report.errors], room, '; ')}")
    return "\n".join(lines)


def listing(
    entries: Sequence[OpenEntry], limit: int = sys.maxsize, save: Callable[[str], object] | None = None
) -> str:
    """As many entries as fit, at least one, and how to settle them. `save` files the whole and names it."""
    groups: dict[str, list[str]] = {}
    hints: dict[str, None] = {}
    has_many_tools = len({each.tool for each in entries}) > 1
    room, shown = limit - ROOM_TO_SAY_MORE, 0
    if save:
        room -= 160  # For the name of the saved file.
    for entry in sorted(entries, key=lambda each: each.verdict != "REVIEW"):
        heading, line, hint = _heading(entry, has_many_tools), _line(entry), settle_line(entry)
        room -= len(line) + 1
        if heading not in groups:
            room -= len(heading) + 1
        if hint not in hints:
            room -= len(hint) + 1
        if room < 0 and shown:
            break
        groups.setdefault(heading, []).append(line)
        hints[hint] = None
        shown += 1
    lines = [line for heading, group in groups.items() for line in (heading, *group)]
    if shown < len(entries):
        where = f" All are listed in {save(listing(entries))}" if save else ""
        lines.append(f"[{len(entries) - shown} more open.{where}]")
    return "\n".join([*lines, *hints])


def _heading(entry: OpenEntry, names_tool: bool) -> str:
    kind = "REVIEW" if entry.verdict == "REVIEW" else "FIX not applied"
    tool = f" from {inline(entry.tool, 60)}" if names_tool else ""
    reason = f" ({inline(entry.reason, 160)})" if entry.reason else ""
    return f"{kind}{tool}{reason}:"


def _line(entry: Entry) -> str:
    offered = options(entry)
    words = [quoted(word) for word in offered[:MAX_CANDIDATES]]
    if len(offered) > MAX_CANDIDATES:
        words.append("…")
    choices = f" → {' | '.join(words)}" if words else ""
    context = f' in "{inline(entry.context, 200)}"' if entry.context else ""
    return f"{label(entry)}{choices}{context}"


def _change(entry: Entry) -> str:
    if entry.original is None or entry.replacement is None:
        return inline(entry.reason, 80) or label(entry)
    return f"{quoted(entry.original)} → {quoted(entry.replacement)}"


def _capped(items: Iterable[str], limit: int, separator: str) -> str:
    every, shown = list(items), 0
    for item in every:
        limit -= len(item) + len(separator)
        if limit < 0 and shown:
            break
        shown += 1
    more = f" and {len(every) - shown} more" if shown < len(every) else ""
    return separator.join(every[:shown]) + more
