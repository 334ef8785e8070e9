"""Settling a verdict's open entries: each one's candidates are a choice, and code applies what is chosen."""

import re
import shlex

from arreio.core.question import Question
from arreio.core.text import shorten
from arreio.core.verdicts import Held, OpenEntry
from arreio.strategies.led.workbench import Workbench
from arreio.verdicts.applying import deciding_command, with_choice
from arreio.verdicts.render import MAX_CANDIDATES, quoted

FILLING = "Fill the gap, and reply with the words around it."
CHOOSING = "Choose the option that is correct."
WORDS_BEFORE = 4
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
        choice = _choose(bench, held.entry)
        if choice is not None and _apply(bench, held, choice):
            decided.append(f"{quoted(held.entry.original or held.entry.id)} → {quoted(choice)}")
    return f"Decided: {', '.join(decided)}." if decided else ""


def _is_a_choice(held: Held) -> bool:
    entry = held.entry
    has_a_place = held.was_on_disk and entry.line and entry.original
    return entry.verdict == "REVIEW" and bool(entry.candidates) and bool(entry.decide or has_a_place)


def _choose(bench: Workbench, entry: OpenEntry) -> str | None:
    """A model judges a word better when it first writes the words that lead up to it."""
    candidates = entry.candidates[:MAX_CANDIDATES]
    context, original = shorten(entry.context or "", CONTEXT_CHARACTERS), re.escape(entry.original or "\0")
    offered = " or ".join(map(quoted, candidates))
    if found := re.search(rf"(?<!\w){original}(?!\w)", context) or re.search(original, context):
        before, after = context[: found.start()], context[found.end() :]
        start = " ".join(before.split(" ")[-WORDS_BEFORE - 1 :])
        end = " ".join(after.split(" ")[:2])
        system, text = FILLING, f"{before}___{after}\n\nThe gap is {offered}."
    else:
        start = end = ""
        about = " ".join(filter(None, [entry.original, entry.reason, context]))
        system, text = CHOOSING, f"{about}\n\nWhich is right: {offered}?"
    options = {start + each + end: each for each in candidates}
    tokens = max(len(each.encode()) for each in options) + 8
    return options.get(bench.choose(Question(system, text, choices=tuple(options), max_tokens=tokens)))


def _apply(bench: Workbench, held: Held, choice: str) -> bool:
    entry = held.entry
    if not entry.decide:
        return _edit(bench, held, choice)
    command = shlex.join(deciding_command(entry.decide, entry, choice, held.place))
    if entry.folder and entry.folder != str(bench.actor.workspace.folder):
        command = f"(cd {shlex.quote(entry.folder)} && {command})"
    return not bench.call("Bash", {"command": command}).is_error


def _edit(bench: Workbench, held: Held, choice: str) -> bool:
    """A hook on Edit then reports afresh. Only the tool itself can record that a text is to stay."""
    entry, name = held.entry, held.place.removeprefix(f"{bench.project}/")
    old = bench.read(name)
    new = with_choice(old, entry, choice)
    if new is None or new == old:
        return False
    bench.change(name, old, new)
    return True
