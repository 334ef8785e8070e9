"""Compares what the failing tests execute with what the passing ones do."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from math import log1p, sqrt

from msgspec.structs import replace

from arreio.finding.passages import Passage
from arreio.finding.sources import ProjectCode, is_test_file
from arreio.finding.symptoms import Symptom
from arreio.finding.traces import Execution

Clues = dict[Passage, float]
"""From 0 to 1, for each passage that one kind of clue points at."""
Step = tuple[str, int, int]
"""A file, a line, and the line run next."""
_ENTRY = 0
"""The line before a function's first."""


class Spectrum:
    """`printed` is the failure in the check's output. It tells which process failed, if no test did."""

    def __init__(self, executions: list[Execution], printed: Symptom, sources: ProjectCode) -> None:
        self._sources = sources
        executions = _with_subprocesses(executions)
        self.failing = _failing(executions, {frame.path for frame in printed.frames})
        failing = set(map(id, self.failing))
        others = [each for each in executions if id(each) not in failing]
        has_tests = any(each.name for each in executions)
        self._passing = [
            each for each in others if (each.name if has_tests else any(map(is_test_file, each.steps)))
        ]
        self._loading = [each for each in others if not each.name]
        self._failed, self._passed = _count_steps(self.failing), _count_steps(self._passing)
        self.paths = list(dict.fromkeys(path for each in self.failing + self._loading for path in each.steps))

    def suspicion(self) -> Clues:
        """Ochiai's measure, of each function's most telling step.

        A step from line to line says more than a line does: a wrong condition adds no line, only a jump.
        """
        return self._best({step: self._ochiai(step) for step in self._failed})

    def suspicion_of_calls(self) -> Clues:
        """The same, of entering the function. A long one has some telling step by chance."""
        return self._best({step: self._ochiai(step) for step in self._failed if step[1] == _ENTRY})

    def rarity(self) -> Clues:
        """One fault lies on a step that every failing test takes. The fewer others take it, the likelier."""
        shared = [step for step, count in self._failed.items() if count == len(self.failing)]
        return self._best({step: 1 / (1 + log1p(self._passed[step])) for step in shared})

    def loaded(self) -> Clues:
        """What ran while the modules were loaded, on which every test depends."""
        return {function: 1 for each in self._loading for function, _ in self._executed(each)}

    def _ochiai(self, step: Step) -> float:
        failed = self._failed[step]
        return failed / sqrt(len(self.failing) * (failed + self._passed[step]))

    def _best(self, values: dict[Step, float]) -> Clues:
        clues: Clues = {}
        for (path, _, line), value in values.items():
            if function := self._function(path, line):
                clues[function] = max(clues.get(function, 0), value)
        return clues

    def recency(self, execution: Execution) -> Clues:
        """1 for what ran in the test's last call. The calls before it gave what the test expected."""
        clues: Clues = {}
        for function, calls_since in self._executed(execution):
            clues[function] = max(clues.get(function, 0), 1 / (1 + min(abs(calls_since), 1000)))
        return clues

    def _executed(self, execution: Execution) -> Iterator[tuple[Passage, int]]:
        for path, steps in execution.steps.items():
            for _, line, calls_since in steps:
                if function := self._function(path, line):
                    yield function, calls_since

    def _function(self, path: str, line: int) -> Passage | None:
        functions = self._sources.functions(path)
        index = bisect_right(functions, line, key=lambda each: each.first) - 1
        return functions[index] if index >= 0 and line <= functions[index].last else None


def _with_subprocesses(executions: list[Execution]) -> list[Execution]:
    """A process that starts during a test is part of that test."""
    merged: list[Execution] = []
    for execution in executions:
        test = merged[-1] if merged else None
        if test and test.name and not execution.name and execution.started < test.ended:
            steps = {path: test.steps.get(path, []) + each for path, each in execution.steps.items()}
            merged[-1] = replace(test, steps=test.steps | steps)
        else:
            merged.append(execution)
    return merged


def _failing(executions: list[Execution], mentioned: set[str]) -> list[Execution]:
    traced = [each for each in executions if each.steps or (each.symptom and each.symptom.frames)]
    unknown = [each for each in traced if each.outcome == "unknown"]
    test_files = set(filter(is_test_file, mentioned))
    return (
        [each for each in traced if each.outcome == "failed"]
        or [each for each in traced if each.outcome == "unfinished"]
        or [each for each in unknown if each.name]
        or [each for each in unknown if test_files & each.steps.keys()]
        or unknown
    )


def _count_steps(executions: list[Execution]) -> Counter[Step]:
    counts: Counter[Step] = Counter()
    for each in executions:
        counts.update(
            dict.fromkeys(((path, *step[:2]) for path in each.steps for step in each.steps[path]), 1)
        )
    return counts
