"""Ranks the passages that could hold a fault, by adding up several kinds of clue."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher

from arreio.finding.assertions import assertion_at, enclosing_test
from arreio.finding.evidence import failing_spot
from arreio.finding.outline import language_of
from arreio.finding.passages import Passage
from arreio.finding.sources import ProjectCode, called_name, is_test_code, is_test_file, names_in
from arreio.finding.spectrum import Clues, Spectrum
from arreio.finding.symptoms import Symptom

MAX_SUSPECTS = 10
MAX_OUTLINED_FILES = 100
MAX_WEIGHED_FAILURES = 20
MAX_REQUEST_CHARACTERS = 5000

WEIGHTS = {
    "rarity": 6.5,
    "calls": 3.5,
    "spectrum": 0.5,
    "loaded": 2.0,
    "recency": 0.3,
    "traceback": 2.5,
    "statement": 1.0,
    "test": 0.1,
    "test name": 1.4,
    "missing name": 12.0,
    "request": 6.0,
}
"""Fitted to the bugs of benchmarks/locating.py with seeds 2 and 3, but for the last two."""
CONSTANT_SHARE = 0.6
"""A constant gets this share of the score of a leading function that uses it."""

_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])")
_MISSING = re.compile(
    r"(?:cannot import name|has no attribute|export named) '(\w{1,80})'|\b(\w{1,80}+) is not a function"
)
_CONSTANT = re.compile(r"(?:export )?(?:(?:const|let|var) )?(\w++)(?::[^=]++)? ?=(?!=)")


def rank(symptoms: list[Symptom], spectrum: Spectrum, sources: ProjectCode, request: str) -> list[Passage]:
    """There is a symptom for each of the spectrum's failing tests, or a single one for them all."""
    request = request[:MAX_REQUEST_CHARACTERS]
    paths = _paths(symptoms[0], spectrum, sources, request)
    scores: Clues = defaultdict(float)
    for kind, clues in gather_clues(symptoms, spectrum, sources, paths, request):
        for passage, strength in clues.items():
            scores[passage] += WEIGHTS[kind] * strength
    leading = _best_first(scores)[:3]
    for constant, user in _constants(leading, paths, sources):
        if constant not in leading:
            scores[constant] = max(scores[constant], CONSTANT_SHARE * scores[user])
    return _best_first(scores)[:MAX_SUSPECTS] or _whole_program(paths, sources)


def gather_clues(
    symptoms: list[Symptom], spectrum: Spectrum, sources: ProjectCode, paths: list[str], request: str
) -> Iterable[tuple[str, Clues]]:
    functions = [each for path in paths for each in sources.functions(path)]
    graph = _CallGraph(functions)
    yield "rarity", _relative(spectrum.rarity())
    yield "calls", spectrum.suspicion_of_calls()
    yield "spectrum", _relative(spectrum.suspicion())
    yield "loaded", spectrum.loaded()
    recency = [spectrum.recency(each) for each in spectrum.failing[:MAX_WEIGHED_FAILURES]]
    yield "recency", _mean(recency)
    symptoms = symptoms[:MAX_WEIGHED_FAILURES]
    yield "traceback", _mean([_on_the_stack(each, sources) for each in symptoms])
    texts = [_test_texts(each, sources) for each in symptoms]
    yield "statement", _mean([graph.reached_from(statement) for statement, _ in texts])
    yield "test", _mean([graph.reached_from(test) for _, test in texts])
    yield "test name", _mean([_named_alike(each.test, functions) for each in symptoms])
    yield "missing name", _misspelt(symptoms[0].error, functions)
    yield "request", _requested(request, functions)


class _CallGraph:
    """Who may call whom, going by names alone."""

    def __init__(self, functions: list[Passage]) -> None:
        self._by_name: dict[str, list[Passage]] = defaultdict(list)
        for function in functions:
            self._by_name[called_name(function)].append(function)

    def reached_from(self, text: str) -> Clues:
        clues: Clues = {}
        for nearness in (1.0, 0.5, 0.25):
            named = [each for name in sorted(names_in(text)) for each in self._by_name.get(name, ())]
            new = [each for each in named if each not in clues]
            clues |= dict.fromkeys(new, nearness)
            text = " ".join(each.text for each in new)
        return clues


def _paths(symptom: Symptom, spectrum: Spectrum, sources: ProjectCode, request: str) -> list[str]:
    """The files worth outlining: those that ran, those that are named, and others if nothing is known."""
    mentioned = [frame.path for frame in symptom.frames]
    words = names_in(" ".join([request, *(sources.text(path) for path in set(mentioned))]))
    code = [path for path in sources.files if language_of(path) and not is_test_file(path)]
    known = [*mentioned, *spectrum.paths, *(path for path in code if _stem(path) in words)]
    if all(map(is_test_file, spectrum.paths)):
        known += code
    return [path for path in dict.fromkeys(known) if not is_test_file(path)][:MAX_OUTLINED_FILES]


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _best_first(scores: Clues) -> list[Passage]:
    suspects = [each for each in scores if scores[each] > 0 and not is_test_code(each)]
    return sorted(suspects, key=lambda each: (-scores[each], each.path, each.first))


def _relative(clues: Clues) -> Clues:
    highest = max(clues.values(), default=0) or 1
    return {passage: value / highest for passage, value in clues.items()}


def _mean(all_clues: list[Clues]) -> Clues:
    mean: Clues = defaultdict(float)
    for clues in all_clues:
        for passage, strength in clues.items():
            mean[passage] += strength / len(all_clues)
    return mean


def _on_the_stack(symptom: Symptom, sources: ProjectCode) -> Clues:
    clues: Clues = {}
    for depth, frame in enumerate(symptom.frames):
        if passage := sources.passage_at(frame.path, frame.line):
            if is_test_code(passage):
                break  # The frames further out only started the test.
            clues.setdefault(passage, 1 / (1 + depth))
    return clues


def _test_texts(symptom: Symptom, sources: ProjectCode) -> tuple[str, str]:
    """The statement that failed, and the test around it."""
    spot = failing_spot(symptom, sources)
    if spot is None:
        return symptom.error, ""
    return assertion_at(spot, sources).text, enclosing_test(spot, sources)


def _words(name: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(name)} - {"test", "py", ""}


def _named_alike(test: str, functions: list[Passage]) -> Clues:
    test_words = _words(test)
    clues = {}
    for function in functions if test_words else ():
        words = _words(called_name(function))
        if shared := words & test_words:
            clues[function] = len(shared) / len(words)
    return clues


def _misspelt(error: str, functions: list[Passage]) -> Clues:
    """A function that nothing can find never runs."""
    missing = _MISSING.search(error)
    if missing is None:
        return {}
    name = missing[1] or missing[2]
    likeness = {each: SequenceMatcher(None, name, called_name(each)[:80]).ratio() for each in functions}
    return {function: ratio for function, ratio in likeness.items() if 0.8 <= ratio < 1}


def _requested(request: str, functions: list[Passage]) -> Clues:
    names, clues = names_in(request), {}
    for function in functions:
        name = called_name(function)
        # A plain word, as in "make the tests run", may name a function by chance.
        is_code = len(_WORD.findall(name)) > 1 or f"{name}(" in request or f"`{name}`" in request
        by_name = (0.75 if is_code else 0.25) if name in names else 0
        by_file = 0.25 if os.path.basename(function.path) in request else 0
        clues[function] = by_name + by_file
    return clues


def _constants(
    users: list[Passage], paths: list[str], sources: ProjectCode
) -> Iterable[tuple[Passage, Passage]]:
    """The top-level assignments that these functions read, each with its reader."""
    read = [(user, names_in(user.text)) for user in users if user.name]
    for path in paths:
        for number, line in enumerate(sources.text(path).split("\n"), 1):
            assignment = _CONSTANT.match(line)
            if not assignment or "require(" in line:
                continue
            for user in (user for user, names in read if assignment[1] in names):
                is_visible = path == user.path or _stem(path) in sources.text(user.path)
                if is_visible and (passage := sources.passage_at(path, number)) and not passage.name:
                    yield passage, user


def _whole_program(paths: list[str], sources: ProjectCode) -> list[Passage]:
    """With no clue at all, a very small program is still worth trying part by part."""
    if len(paths) > MAX_SUSPECTS:
        return []
    parts: list[Passage] = []
    for path in paths:
        parts += sources.functions(path) or sources.short_file(path)
    parts = [each for each in parts if not is_test_code(each)]
    return parts if len(parts) <= MAX_SUSPECTS else []
