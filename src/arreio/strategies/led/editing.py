"""Making a small change: the model rewrites one passage, and code decides what of that to keep."""

import os
from collections.abc import Iterable, Iterator, Sequence

from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.finding.outline import functions, language_of
from arreio.finding.passages import Passage
from arreio.finding.search import Match, widened
from arreio.rewriting.blocks import code_in, fence_for, fenced, opening
from arreio.rewriting.functions import reindented, replaced
from arreio.rewriting.lines import merged_lines, with_commas
from arreio.rewriting.modules import with_changes
from arreio.rewriting.syntax import syntax_error
from arreio.strategies.led.workbench import Workbench

SYSTEM = "You edit files. Make the change that is asked for, and no other. Reply with the new text."
CLOSE = 0.85
END_LINES = 15
TEST_SECONDS = 30
RETRY_TEMPERATURE = 0.7
WHOLE_CHARACTERS = 900
"""A source file no longer than this is shown whole, and the model picks what to change."""
_EXAMPLES_BEGIN = ("\nprint(", "\nconsole.log(", "\n# Test", "\n# Ex", "\n// Test", "\n// Ex")


def edit(bench: Workbench) -> str | None:
    """Says what was changed. `None` if nothing was."""
    matches = bench.find(to_change=True)
    return _first_change(bench, _attempts(bench, matches), [each.passage for each in matches])


def edit_file(bench: Workbench, path: str) -> str | None:
    """Of a list that is added to at its end. It need not exist."""
    lines = bench.read(path).rstrip("\n").split("\n")
    end = Passage(path, max(len(lines) - END_LINES, 0) + 1, len(lines), "\n".join(lines[-END_LINES:]))
    return _first_change(bench, [(end, 0), (end, RETRY_TEMPERATURE)], [])


def _first_change(
    bench: Workbench, attempts: Iterable[tuple[Passage, float]], found: Sequence[Passage]
) -> str | None:
    """Code that keeps the tests passing is preferred. Failing that, the tests may be what is out of date."""
    spoilers: list[tuple[str, str, str]] = []
    for change in _changes(bench, attempts, found):
        path, old, new = change
        if change in spoilers:
            continue
        if not old:
            bench.create(path, f"{new.strip()}\n")
        elif _spoils_the_tests(bench, change, are_known_to_pass=bool(spoilers)):
            spoilers.append(change)
            continue
        return f"Changed {path}."
    if spoilers:
        bench.change(*spoilers[0])
        raise Stopped(
            "failed", f"Changed {spoilers[0][0]}, and now the tests fail. Update them, or run: arreio undo"
        )
    return None


def _spoils_the_tests(bench: Workbench, change: tuple[str, str, str], are_known_to_pass: bool) -> bool:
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
    bench: Workbench, attempts: Iterable[tuple[Passage, float]], found: Sequence[Passage]
) -> Iterator[tuple[str, str, str]]:
    """Each a file, with its text as it is and as it would be."""
    for seed, (passage, temperature) in enumerate(attempts):
        path, old = passage.path, bench.read(passage.path)
        reply = bench.ask(_question(passage, bench.request, temperature, seed))
        likeliest = [each.name for each in found if each.path == path]
        new = rewritten(old, passage, code_in(reply.text), bench.request, likeliest)
        breaks_it = syntax_error(path, new) and not syntax_error(path, old)
        is_unreadable = not old and os.path.lexists(bench.project / path)
        if reply.stop == "end" and new != old and not breaks_it and not is_unreadable:
            yield path, old, new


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


def _attempts(bench: Workbench, matches: Sequence[Match]) -> Iterator[tuple[Passage, float]]:
    """A model will change something wherever it is sent, so a second place must match nearly as well."""
    if not matches:
        return
    best = matches[0].passage
    close = [each.passage for each in matches if each.score >= CLOSE * matches[0].score]
    first, *others = dict.fromkeys(widened(bench.project, each, WHOLE_CHARACTERS) for each in close)
    yield first, 0
    if best.name and best != first:
        yield best, 0
    yield best if best.name else first, RETRY_TEMPERATURE
    for other in others[:1]:
        yield other, 0


def _question(passage: Passage, request: str, temperature: float, seed: int) -> Question:
    text = reindented(passage.text, "") if passage.name else passage.text
    examples = _EXAMPLES_BEGIN if language_of(passage.path) else ()
    return Question(
        SYSTEM,
        f"{passage.path}:\n{fenced(passage.path, text)}\n\n{request}",
        start=opening(passage.path, text),
        stop=(f"\n{fence_for(text)}\n", *(each for each in examples if each not in f"\n{text}")),
        max_tokens=len(text) // 2 + 200,
        temperature=temperature,
        seed=seed if temperature else None,
    )
