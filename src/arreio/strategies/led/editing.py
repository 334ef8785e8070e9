"""Making a small change: the model rewrites one passage, and code decides what of that to keep."""

import os
from collections.abc import Iterable, Iterator, Sequence

from arreio.core.stopping import Stopped
from arreio.finding.outline import functions, language_of
from arreio.finding.passages import Passage
from arreio.finding.search import Match
from arreio.finding.words import asks_for_addition
from arreio.rewriting.functions import mentions, replaced
from arreio.rewriting.lines import merged_lines, with_commas
from arreio.rewriting.modules import with_changes
from arreio.rewriting.rewording import reworded
from arreio.rewriting.syntax import syntax_error
from arreio.rewriting.unbound import unbound_names
from arreio.rewriting.values import introduced_names, lacks_dictated_text, missing_value
from arreio.strategies.led.additions import NewFunction, new_line, signature_in
from arreio.strategies.led.renaming import texts_with
from arreio.strategies.led.rewrites import WARM, Approach, approaches
from arreio.strategies.led.workbench import Workbench

END_LINES = 15
TEST_SECONDS = 30

Change = tuple[str, str, str]
"""A file, with its text as it is and as it would be."""


def edit(bench: Workbench) -> str | None:
    """Says what was changed. `None` if no passage fits the request, or the model should run a command."""
    matches = bench.find(to_change=True)
    changed = _first_change(bench, _ways(bench, matches), [each.passage for each in matches])
    if changed or not matches or not language_of(matches[0].passage.path):
        return changed
    # Left to itself, a model that could not rewrite the code only damages it.
    place = matches[0].passage.place
    raise Stopped("failed", f"No file was changed: the model found no sound change to {place}. Say more.")


def _ways(bench: Workbench, matches: Sequence[Match]) -> list[Approach]:
    ways = list(approaches(bench.project, matches, bench.request))
    if not ways:
        return []
    first = ways[0].passage
    if language_of(first.path) and (signature := signature_in(bench.request, _new_names(bench))):
        return [
            NewFunction(first, signature=signature),
            ways[0],
            NewFunction(first, WARM, signature=signature),
        ]
    return [ways[0], *(new_line(first) if asks_for_addition(bench.request) else ()), *ways[1:]]


def _new_names(bench: Workbench) -> list[str]:
    """Those of the request that no file has yet."""
    return [name for name in introduced_names(bench.request) if not texts_with(bench, name)]


def edit_file(bench: Workbench, path: str) -> str | None:
    """Of a list that is added to at its end. It need not exist."""
    lines = bench.read(path).rstrip("\n").split("\n")
    end = Passage(path, max(len(lines) - END_LINES, 0) + 1, len(lines), "\n".join(lines[-END_LINES:]))
    return _first_change(bench, [Approach(end), Approach(end, WARM)], [])


def _first_change(bench: Workbench, ways: Iterable[Approach], found: Sequence[Passage]) -> str | None:
    """One that raises no doubt. Failing that, the first reply's stays: the doubt may be what is wrong."""
    doubts: dict[Change, str] = {}
    tests_pass, first = False, ("", "", "")
    for change in _changes(bench, ways, found):
        path, old, new = change
        first = change if bench.questions_spent == 1 else first
        if change in doubts:
            continue
        if not old:
            bench.create(path, f"{new.strip()}\n")
        elif value := missing_value(*change, bench.request, found[0].text if found else ""):
            doubts[change] = f"but {value} is not in the change. Check it"
            continue
        elif _spoils_the_tests(bench, change, tests_pass):
            doubts[change], tests_pass = "and now the tests fail. Update them", True
            continue
        return f"Changed {path}."
    if first in doubts:
        bench.change(*first)
        raise Stopped("failed", f"Changed {first[0]}, {doubts[first]}, or run: arreio undo")
    return None


def _spoils_the_tests(bench: Workbench, change: Change, are_known_to_pass: bool) -> bool:
    """If it does not, the change stays."""
    applied = bench.change(*change)
    if not language_of(change[0]) or bench.turn.goal or not bench.own_tests_fail(TEST_SECONDS):
        return False
    bench.take_back(applied)
    if are_known_to_pass or not bench.own_tests_fail(TEST_SECONDS):
        return True
    bench.change(*change)
    return False


def _changes(bench: Workbench, ways: Iterable[Approach], found: Sequence[Passage]) -> Iterator[Change]:
    for passage in found[:1]:
        old = bench.read(passage.path)
        if new := reworded(old, passage, bench.request):
            bench.questions_spent = 1
            yield passage.path, old, new
            return
    names = _new_names(bench)
    for seed, approach in enumerate(ways):
        path, old = approach.passage.path, bench.read(approach.passage.path)
        reply = bench.ask(approach.question(bench.request, seed))
        bench.questions_spent = seed + 1
        likeliest = [each.name for each in found if each.path == path]
        code = approach.code_in(reply.text, bench.request)
        new = rewritten(old, approach.passage, code, bench.request, likeliest)
        lacks_a_name = names and not any(mentions(new, name) for name in names)
        is_wrong = lacks_a_name or lacks_dictated_text(old, new, bench.request) or _breaks(path, old, new)
        is_unreadable = not old and os.path.lexists(bench.project / path)
        if reply.stop == "end" and new != old and not is_wrong and not is_unreadable:
            yield path, old, new


def _breaks(path: str, old: str, new: str) -> bool:
    if syntax_error(path, old):
        return False
    return bool(syntax_error(path, new) or unbound_names(path, new) - unbound_names(path, old))


def rewritten(text: str, passage: Passage, code: str, request: str, likeliest: Sequence[str] = ()) -> str:
    if not code:
        return text
    if language_of(passage.path):
        new = with_changes(text, passage.path, code, request, likeliest)
        if new != text or functions(passage.path, passage.text):
            return new
    new = replaced(text, passage, merged_lines(passage.text, code, request))
    needs_commas = passage.path.lower().endswith(".json") and syntax_error(passage.path, new)
    return with_commas(new) if needs_commas else new
