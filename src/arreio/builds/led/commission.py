"""What a small model is to write, and the search for a piece of code that passes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from arreio.api.errands import Workbench
from arreio.builds.features import SPEC, Feature, FeatureList
from arreio.builds.site import Site
from arreio.core.events import Notice
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.core.text import counted
from arreio.rewriting.blocks import code_in
from arreio.rewriting.syntax import syntax_error
from arreio.safety.checks.listing import as_text
from arreio.tools.scripts import Ran

SYSTEM = "You are an expert programmer. Reply with correct, general code."
QUESTIONS_IN_AN_ATTEMPT = 8
WARM = 0.8
CANDIDATE_SECONDS = 20
"""A candidate may loop for ever. Its check gets this long, or five times what it took before."""


@dataclass
class Commission:
    """One feature to write, with all that is known about it."""

    site: Site
    base: str
    feature: Feature
    features: FeatureList
    check_text: str
    first_run: Ran
    hint: str
    earlier_attempts: int

    def read(self, path: str) -> str:
        return as_text(self.site.repository.read(self.base, path))

    @cached_property
    def spec(self) -> str:
        return self.read(SPEC)

    @cached_property
    def files(self) -> list[str]:
        return self.site.repository.files(self.base)


class Writer:
    """Tries candidates for one file against the check. A subclass says how to draw them from the model."""

    def __init__(self, job: Commission, path: str) -> None:
        self.job = job
        self.path = path
        self.kind = path if "." in path.rpartition("/")[2] else f"{path}.py"
        """A name that tells its language."""
        self.last_run = job.first_run
        self._asked = 0
        self._seen: set[str] = set()

    @property
    def turn(self) -> int:
        """Counts the questions of every attempt, so that none is asked twice."""
        return self.job.earlier_attempts * QUESTIONS_IN_AN_ATTEMPT + self._asked

    def candidates(self, bench: Workbench) -> Iterator[str]:
        """Whole texts of the file, from one answer. `last_run` says how the one before fared."""
        raise NotImplementedError

    def write_next(self, bench: Workbench) -> str:
        """Leaves the first candidate that passes, or else the last one and raises `Stopped`."""
        while self._asked < QUESTIONS_IN_AN_ATTEMPT:
            has_passed = any(self._passes(bench, each) for each in self.candidates(bench))
            self._asked += 1
            if has_passed:
                return f"Wrote {self.path}, after {counted(self._asked, 'answer')}."
        raise Stopped("failed", f"None of {counted(len(self._seen), 'candidate')} for {self.path} passed.")

    def ask(self, bench: Workbench, text: str, start: str, stop: tuple[str, ...], max_tokens: int) -> str:
        """The code, with the start that it was given."""
        hint = f"\nHint: {self.job.hint}" if self.job.hint else ""
        is_first = self.turn == 0
        question = Question(
            SYSTEM,
            text + hint,
            start=start,
            stop=("\n```", *stop),
            max_tokens=max_tokens,
            temperature=0 if is_first else WARM,
            seed=None if is_first else self.turn,
        )
        return code_in(bench.ask(question).text)

    def related_checks(self) -> list[str]:
        """Of passing features that the same candidate could break."""
        return []

    def _passes(self, bench: Workbench, text: str) -> bool:
        if text in self._seen or syntax_error(self.kind, text):
            return False
        self._seen.add(text)
        self._put(bench, text)
        site = self.job.site
        for check in (self.job.feature.check or "", *self.related_checks()):
            self.last_run = site.run(check, max(CANDIDATE_SECONDS, 5 * site.impact.seconds_of(check)))
            if not self.last_run.ok:
                bench.turn.emit(Notice(f"Candidate {len(self._seen)} for {self.path} fails."))
                return False
        return True

    def _put(self, bench: Workbench, text: str) -> None:
        old = bench.read(self.path)
        if old.strip():
            if old != text:
                bench.change(self.path, old, text)
            return
        if (bench.project / self.path).exists():
            bench.call("Read", {"file_path": self.path})  # Write replaces only what was read.
        bench.create(self.path, text)
        if text.startswith("#!"):
            bench.call("Bash", {"command": f"chmod +x ./{self.path}"})
