"""Mending by search: try a candidate, check it, and take it back unless it is better."""

from collections.abc import Iterator
from itertools import islice

from arreio.core.events import Notice
from arreio.core.stopping import Stopped
from arreio.core.text import counted, shorten
from arreio.extensions.until import SECONDS, CommandGoal
from arreio.finding.diagnosis import Diagnosis, diagnose
from arreio.finding.failures import failure_count
from arreio.finding.passages import Passage
from arreio.rewriting.blocks import code_in
from arreio.rewriting.functions import replaced, with_functions
from arreio.rewriting.syntax import syntax_error
from arreio.storage.folders import make_private
from arreio.strategies.led.candidates import questions
from arreio.strategies.led.workbench import Workbench
from arreio.tools.scripts import Ran

MAX_CANDIDATES = 8
MAX_QUESTIONS = 11
"""A repeat, or code that does not parse, is no candidate, but it takes as long to write."""
SLOWER_BY = 5
SPARE_SECONDS = 5
"""A candidate may loop for ever. Its check has this much more than `SLOWER_BY` times the first one's time."""


class Search:
    """One search. However it ends, the files are in the best state that it saw."""

    def __init__(self, bench: Workbench, goal: CommandGoal, failing: Ran, seconds: float) -> None:
        self._bench = bench
        self._goal = goal
        self._best = failing
        self._seconds = min(SPARE_SECONDS + SLOWER_BY * seconds, SECONDS)
        self._seen: set[tuple[str, str]] = set()
        self._mended: list[str] = []
        self._asked = 0
        self._tried = 0

    def run(self) -> str | None:
        """Says what was mended. `None` if there is no code to suspect. Raises `Stopped` if it fails."""
        while not self._best.ok:
            diagnosis = self._diagnose()
            if not diagnosis.suspects:
                return None
            if not any(self._is_better(*candidate) for candidate in self._candidates(diagnosis)):
                raise Stopped("failed", self._explain(diagnosis))
        return f"Mended {', '.join(dict.fromkeys(self._mended))}. {self._goal.name} passes."

    def _diagnose(self) -> Diagnosis:
        bench = self._bench

        def run(prefix: str) -> str:
            return self._goal.run(bench.turn.cancel, min(self._seconds * SLOWER_BY, SECONDS), prefix).output

        scratch = make_private(bench.actor.equipment.boundaries.scratch)
        diagnosis = diagnose(bench.project, bench.files, self._best.output, run, scratch, bench.request)
        if diagnosis.suspects:
            bench.turn.emit(Notice(f"{self._goal.name} fails: {diagnosis.evidence}"))
        return diagnosis

    def _candidates(self, diagnosis: Diagnosis) -> Iterator[tuple[Passage, str, str]]:
        """Each a suspect, with its file's text as it is and as it would be."""
        bench = self._bench
        texts = {each.path: bench.read(each.path) for each in diagnosis.suspects}
        self._seen.update((path, _essence(text)) for path, text in texts.items())
        for suspect, question in islice(
            questions(diagnosis, bench.request, texts.__getitem__), MAX_QUESTIONS - self._asked
        ):
            if self._tried == MAX_CANDIDATES:
                return
            self._asked += 1
            old, code = texts[suspect.path], code_in(bench.ask(question).text)
            new = with_functions(old, suspect, code, "") if suspect.name else replaced(old, suspect, code)
            mark = suspect.path, _essence(new)
            is_broken = syntax_error(suspect.path, new) is not None
            if code and mark not in self._seen and not is_broken:
                self._seen.add(mark)
                self._tried += 1
                yield suspect, old, new

    def _is_better(self, suspect: Passage, old: str, new: str) -> bool:
        bench = self._bench
        if bench.read(suspect.path) != old:
            raise Stopped("failed", f"Something else changed {suspect.path} during the search. Ask again.")
        applied, is_better = bench.change(suspect.path, old, new), False
        try:
            ran = self._goal.run(bench.turn.cancel, self._seconds)
            is_better = (
                ran.ok or _has_fewer_failures(ran, self._best) or bool(syntax_error(suspect.path, old))
            )
        finally:
            if not is_better:
                bench.take_back(applied)
        verdict = (
            "passes" if ran.ok else "is better, and stays" if is_better else "is no better, and is put back"
        )
        bench.turn.emit(Notice(f"Candidate {self._tried}, for {suspect.place}, {verdict}."))
        if is_better:
            self._best = ran
            self._mended.append(f"{suspect.name} in {suspect.path}" if suspect.name else suspect.path)
        return is_better

    def _explain(self, diagnosis: Diagnosis) -> str:
        kept = (
            f"Kept the changes to {', '.join(dict.fromkeys(self._mended))}"
            if self._mended
            else "No change was kept"
        )
        places = ", ".join(each.place for each in diagnosis.suspects[:3])
        return (
            f"{self._goal.name} still fails after {counted(self._tried, 'candidate')}: "
            f"{shorten(diagnosis.evidence, 300).rstrip('.')}. {kept}. "
            f"Look at {places}, or try a larger model."
        )


def _essence(text: str) -> str:
    """Without what cannot change how it runs."""
    return "\n".join(
        line.rstrip()
        for line in text.split("\n")
        if line.strip() and not line.lstrip().startswith(("#", "//"))
    )


def _has_fewer_failures(ran: Ran, best: Ran) -> bool:
    now, before = failure_count(ran.output), failure_count(best.output)
    return now is not None and before is not None and 0 < now < before
