"""Settling a verdict's open entries: each one's candidates are a choice, and code applies what is chosen."""

import re
import shlex

from arreio.core.question import Question
from arreio.core.text import shorten
from arreio.core.verdicts import Held, OpenEntry
from arreio.strategies.led.workbench import Workbench
from arreio.verdicts.render import MAX_CANDIDATES, quoted

SYSTEM = "Choose the option that makes the text correct."
MAX_DECISIONS = 50
CONTEXT_CHARACTERS = 300


def decide(bench: Workbench) -> str:
    """Says what was decided. Entries that it cannot settle stay open."""
    reporting, decided = bench.actor.reporting, []
    passed: set[tuple[str, ...]] = set()
    while len(passed) < MAX_DECISIONS:
        # Read anew each time, since a decision can move or settle the others.
        waiting = (each for each in reporting.awaiting_model() if each.key not in passed)
        held = next(filter(_is_a_choice, waiting), None)
        if held is None:
            break
        passed.add(held.key)
        choice = bench.choose(_question(held.entry))
        if choice in held.entry.candidates and _apply(bench, held, choice):
            decided.append(f"{quoted(held.entry.original or held.entry.id)} → {quoted(choice)}")
    return f"Decided: {', '.join(decided)}." if decided else ""


def _is_a_choice(held: Held) -> bool:
    entry = held.entry
    has_a_place = held.was_on_disk and entry.line and entry.original
    return entry.verdict == "REVIEW" and bool(entry.candidates) and bool(entry.decide or has_a_place)


def _question(entry: OpenEntry) -> Question:
    candidates = entry.candidates[:MAX_CANDIDATES]
    context = shorten(entry.context or "", CONTEXT_CHARACTERS)
    if entry.original and entry.original in context:
        gapped = _with_word(context, entry.original, "___")
        text = f"{gapped}\n\nWhich fills the gap: {' or '.join(map(quoted, candidates))}?"
    else:
        about = " ".join(filter(None, [entry.original, entry.reason, context]))
        text = f"{about}\n\nWhich is right: {' or '.join(map(quoted, candidates))}?"
    return Question(SYSTEM, text, choices=candidates, max_tokens=max(map(len, candidates)) * 2 + 8)


def _with_word(text: str, old: str, new: str) -> str:
    """In place of the first `old` that stands alone or, failing that, of the first."""
    alone = re.search(rf"(?<!\w){re.escape(old)}(?!\w)", text)
    at = alone.start() if alone else text.index(old)
    return text[:at] + new + text[at + len(old) :]


def _apply(bench: Workbench, held: Held, choice: str) -> bool:
    entry = held.entry
    if not entry.decide:
        return _edit(bench, held, choice)
    values = {"id": entry.id, "choice": choice, "path": held.place}
    words = [re.sub(r"\{(id|choice|path)\}", lambda found: values[found[1]], each) for each in entry.decide]
    command = shlex.join(words)
    if entry.folder and entry.folder != str(bench.actor.workspace.folder):
        command = f"(cd {shlex.quote(entry.folder)} && {command})"
    return not bench.call("Bash", {"command": command}).is_error


def _edit(bench: Workbench, held: Held, choice: str) -> bool:
    """A hook on Edit then reports afresh. Only the tool itself can record that a text is to stay."""
    entry, name = held.entry, held.place.removeprefix(f"{bench.project}/")
    assert entry.line and entry.original
    old = bench.read(name)
    lines = old.split("\n")
    line = lines[entry.line - 1] if 0 < entry.line <= len(lines) else ""
    at = (entry.column or 0) - 1
    if not line.startswith(entry.original, max(at, 0)) or at < 0:
        at = line.index(entry.original) if line.count(entry.original) == 1 else -1
    if at < 0 or choice == entry.original:
        return False
    lines[entry.line - 1] = line[:at] + choice + line[at + len(entry.original) :]
    bench.change(name, old, "\n".join(lines))
    return True
