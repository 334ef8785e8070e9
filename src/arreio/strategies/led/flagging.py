"""Adding a `--flag` in two steps: the model changes the code that reads it, then declares it."""

from collections.abc import Sequence

from arreio.core.question import Question
from arreio.finding.outline import language_of
from arreio.finding.search import Match
from arreio.rewriting.blocks import fenced, opening
from arreio.rewriting.flags import declaration, holder_in, is_declared, is_read, new_flag
from arreio.rewriting.syntax import syntax_error
from arreio.strategies.led.rewrites import SYSTEM
from arreio.strategies.led.workbench import Workbench

LINES_SHOWN = 8


def readers_of_flags(bench: Workbench, matches: Sequence[Match]) -> list[Match]:
    """If the request brings a new flag, the passages that have the parsed ones at hand."""
    readers = []
    for each in matches:
        text = bench.read(each.passage.path)
        holder = holder_in(text) if new_flag(text, bench.request) else None
        if holder and f"{holder}." in each.passage.text:
            readers.append(each)
    return readers


def with_declaration(bench: Workbench, path: str, old: str, new: str) -> str:
    """`new`, with one more line if it reads a flag that nothing declares."""
    bench.doubt = ""
    flag = new_flag(old, bench.request) if language_of(path) else None
    if not flag or is_declared(flag, new) or not is_read(flag, new) or syntax_error(path, new):
        return new
    place = declaration(path, new, flag, bench.request)
    if place is None:
        return new
    shown = "\n".join(place.above[-LINES_SHOWN:])
    start = f"{opening(path, shown)}\n{shown}\n{place.begun}"
    text = f"{path}:\n{fenced(path, shown)}\n\n{bench.request}"
    reply = bench.ask(Question(SYSTEM, text, start=start, stop=("\n",), max_tokens=80))
    bench.doubt = f"Nothing has run --{flag}, and such work is often wrong."
    return place.completed(reply.text.removeprefix(start).rstrip())
