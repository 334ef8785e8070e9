"""Making a small change: the model rewrites one passage, and code decides what of that to keep."""

import os
from collections.abc import Iterable, Iterator, Sequence

from arreio.core.stopping import Stopped
from arreio.finding.entries import holds_settings
from arreio.finding.outline import language_of
from arreio.finding.passages import Passage
from arreio.finding.search import Match
from arreio.rewriting.flags import half_made_flag
from arreio.rewriting.functions import mentions
from arreio.rewriting.rewording import reworded
from arreio.rewriting.setting_changes import SettingChange
from arreio.rewriting.setting_choice import likely_settings
from arreio.rewriting.syntax import syntax_error
from arreio.rewriting.unbound import unbound_names
from arreio.rewriting.values import introduced_names, lacks_dictated_text, missing_value
from arreio.strategies.led.additions import begun_answers
from arreio.strategies.led.flagging import readers_of_flags, with_declaration
from arreio.strategies.led.new_functions import NewFunction, NewMethod, class_for, signature_in
from arreio.strategies.led.renaming import texts_with
from arreio.strategies.led.rewrites import WARM, Approach, approaches
from arreio.strategies.led.setting import setting_change
from arreio.strategies.led.workbench import Workbench

END_LINES = 15
TEST_SECONDS = 30
TESTS_FAIL = "and now the tests fail. Update them"

Change = tuple[str, str, str]
"""A file, with its text as it is and as it would be."""


def edit(bench: Workbench) -> str | None:
    """Says what was changed. `None` if no passage fits the request, or the model should run a command."""
    if setting := setting_change(bench):
        return _set(bench, setting)
    matches = bench.find(to_change=True)
    matches = readers_of_flags(bench, matches) or matches
    names = [name for name in introduced_names(bench.request) if not texts_with(bench, name)]
    changes = _changes(bench, _ways(bench, matches, names), [each.passage for each in matches], names)
    changed = _first_change(bench, changes, matches[0].passage.text if matches else "")
    if changed or not matches or not holds_settings(matches[0].passage.path):
        return changed
    # Left to itself, a model that could not rewrite code or settings only does damage.
    place = matches[0].passage.place
    raise Stopped("failed", f"No file was changed: the model found no sound change to {place}. Say more.")


def _set(bench: Workbench, setting: SettingChange) -> str:
    path = setting.entry.path
    change, said = (path, bench.read(path), setting.text), f"{setting.said} in {path}"
    if _spoils_the_tests(bench, change, are_known_to_pass=False):
        bench.change(*change)
        raise Stopped("failed", f"{said}, {TESTS_FAIL}, or run: arreio undo")
    return f"{said}."


def _ways(bench: Workbench, matches: Sequence[Match], names: Sequence[str]) -> list[Approach]:
    ways = list(approaches(bench.project, matches, bench.request))
    if not ways:
        return []
    first = ways[0].passage
    signature = signature_in(bench.request, names) if language_of(first.path) else None
    if signature and (holder := class_for(first.path, bench.read(first.path), bench.request)):
        return [NewMethod(holder, heat, signature=signature) for heat in (0, WARM, WARM)]
    if signature and "()" not in signature:
        return [
            NewFunction(first, signature=signature),
            ways[0],
            NewFunction(first, WARM, signature=signature),
        ]
    settings = likely_settings(bench.found(to_change=True), bench.request)
    return [ways[0], *begun_answers(first, settings, bench.request), *ways[1:]]


def edit_file(bench: Workbench, path: str) -> str | None:
    """Of a list that is added to at its end. It need not exist."""
    lines = bench.read(path).rstrip("\n").split("\n")
    end = Passage(path, max(len(lines) - END_LINES, 0) + 1, len(lines), "\n".join(lines[-END_LINES:]))
    return _first_change(bench, _changes(bench, [Approach(end), Approach(end, WARM)], [], []), "")


def _first_change(bench: Workbench, changes: Iterable[Change], shown: str) -> str | None:
    """One that raises no doubt. Failing that, the first reply's stays: the doubt may be what is wrong."""
    doubts: dict[Change, str] = {}
    tests_pass, first = False, ("", "", "")
    for change in changes:
        path, old, new = change
        first = change if bench.questions_spent == 1 else first
        if change in doubts:
            continue
        if not old:
            bench.create(path, f"{new.strip()}\n")
        elif value := missing_value(*change, bench.request, shown):
            doubts[change] = f"but {value} is not in the change. Check it"
            continue
        elif flag := half_made_flag(old, new, bench.request):
            doubts[change] = f"but {flag} is not both declared and used. Check it"
            continue
        elif _spoils_the_tests(bench, change, tests_pass):
            doubts[change], tests_pass = TESTS_FAIL, True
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


def _changes(
    bench: Workbench, ways: Iterable[Approach], found: Sequence[Passage], names: Sequence[str]
) -> Iterator[Change]:
    """`names` are those of the request that no file has yet."""
    for passage in found[:1]:
        old = bench.read(passage.path)
        if new := reworded(old, passage, bench.request):
            bench.questions_spent = 1
            yield passage.path, old, new
            return
    for seed, approach in enumerate(ways):
        path, old = approach.passage.path, bench.read(approach.passage.path)
        reply = bench.ask(approach.question(bench.request, seed))
        bench.questions_spent = seed + 1
        likeliest = [each.name for each in found if each.path == path]
        new = approach.applied(old, reply.text, bench.request, likeliest)
        new = with_declaration(bench, path, old, new)
        lacks_a_name = names and not any(mentions(new, name) for name in names)
        is_wrong = lacks_a_name or lacks_dictated_text(old, new, bench.request) or _breaks(path, old, new)
        is_unreadable = not old and os.path.lexists(bench.project / path)
        if reply.stop == "end" and new != old and not is_wrong and not is_unreadable:
            yield path, old, new


def _breaks(path: str, old: str, new: str) -> bool:
    if syntax_error(path, old):
        return False
    return bool(syntax_error(path, new) or unbound_names(path, new) - unbound_names(path, old))
