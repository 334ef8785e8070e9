"""One round: one attempt at one feature, in one working tree.

A round makes commits and moves no branch. What becomes of them is for its caller to decide.
"""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from arreio.builds import prompts
from arreio.builds.audit import regression
from arreio.builds.contexts import Contexts
from arreio.builds.features import LIST, SETUP, Feature, FeatureList
from arreio.builds.goal import FeatureGoal
from arreio.builds.led.checking import check_from_examples
from arreio.builds.led.commission import Commission, Writer
from arreio.builds.led.writers import writer_for
from arreio.builds.new_check import NewCheck, NoCheck, write_check
from arreio.builds.verify import Verifier
from arreio.builds.work import Taken
from arreio.core.errors import Interrupted
from arreio.core.events import Result
from arreio.core.text import shorten
from arreio.tools.scripts import Ran, failure

TRIES_IN_A_CONTEXT = 3
_DISPUTE = re.compile(rf"^\W*{prompts.DISPUTE}\W*(.*)", re.MULTILINE | re.DOTALL)


class Assignment(Struct, frozen=True):
    """What one round is to do, and from which commit."""

    base: str
    key: str | None
    """None is a repair."""
    last_failure: str = ""
    problem: str = ""
    """What a repair must mend."""
    hint: str = ""
    needs_clean: bool = False
    earlier_attempts: int = 0


class RoundOutcome(Struct):
    """What a round reached, and the commits that hold it."""

    kind: Literal["built", "failed", "disputed", "broken", "regressed", "stopped"] = "stopped"
    reason: str = ""
    """Of a success, the model's note."""
    culprit: str | None = None
    """The feature that regressed."""
    check: NewCheck | None = None
    work: str | None = None
    """The model's commit, on top of the check's or the base."""
    used_model: bool = False
    flaky: dict[str, str] = {}
    put_back: list[str] = []
    doubt: str = ""
    """Of a failure: `work` passes its checks, but for this reason is not trusted."""
    conversations: list[str] = []
    landed: str | None = None
    """The commit that it became, once it is merged."""


class Round:
    """Sets the tree up, gets a check if there is none, and has the builder reach it."""

    def __init__(self, contexts: Contexts, task: Assignment) -> None:
        self.outcome = RoundOutcome(conversations=contexts.conversations)
        """Also holds what was reached, if the round ends in an exception."""
        self._contexts = contexts
        self._site = contexts.site
        self._repository = contexts.site.repository
        self._task = task
        self._base = task.base
        self._features = FeatureList.parse(self._repository.read(task.base, LIST) or b"")
        self._verifier = Verifier(self._site, self.outcome.flaky)
        self._first_run = Ran(None, "")
        self._news = prompts.news(task.last_failure, task.hint)

    def run(self) -> RoundOutcome:
        try:
            self._run(self._features.by_key[self._task.key] if self._task.key else None)
        except Interrupted:
            self.outcome.kind = "stopped"
        finally:
            self._site.stop()
        return self.outcome

    def _run(self, feature: Feature | None) -> None:
        outcome, task = self.outcome, self._task
        self._contexts.watcher.stage("setting up")
        setup = self._site.refresh(self._base)
        if feature is None:
            self._build(None, prompts.repair(self._repository, self._base, task.problem, self._news))
            return
        if not setup.ok:
            outcome.kind, outcome.reason = "broken", failure(f"{SETUP} fails", setup)
            return
        for smoke in self._features.guarded[:1]:  # The first feature is the one that most others stand on.
            if ran := self._verifier.fails(smoke, self._base):
                outcome.kind, outcome.culprit = "regressed", smoke.key
                outcome.reason = regression(self._verifier.explained(smoke, ran))
                return
        feature = feature if feature.check else self._with_new_check(feature)
        if feature is None:
            return
        if self._already_works(feature):
            outcome.kind, outcome.reason = "built", "Its check already passed."
            return
        self._build(feature, prompts.build(self._repository, self._base, feature, self._news))

    def _with_new_check(self, feature: Feature) -> Feature | None:
        outcome = self.outcome
        outcome.used_model = True
        try:
            check = check_from_examples(self._contexts, self._base, feature) or write_check(
                self._contexts, self._base, feature, self._news, outcome.put_back
            )
        except NoCheck as refusal:
            outcome.kind, outcome.reason = "failed", str(refusal)
            return None
        outcome.check, self._base = check, check.commit
        self._features = self._features.changed([feature.key], check=check.command)
        return replace(feature, check=check.command)

    def _already_works(self, feature: Feature) -> bool:
        """Leaves the tree fresh for the builder."""
        assert feature.check
        site = self._site
        if site.commands_since_setup or self.outcome.check:
            site.refresh(self._base)
        self._first_run = site.run_check(feature.check)
        if self._first_run.ok and self._verifier.passes_afresh(feature, self._base, self._task.needs_clean):
            return True
        site.refresh(self._base)
        return False

    def _build(self, feature: Feature | None, opening: str) -> None:
        outcome, contexts, task = self.outcome, self._contexts, self._task
        outcome.used_model = True
        goal = FeatureGoal(contexts, self._verifier, self._base, self._features, feature, task.needs_clean)
        with contexts.open("builder") as context:
            writer = self._writer(feature, goal) if feature and context.is_led() else None
            for _ in range(TRIES_IN_A_CONTEXT):
                contexts.watcher.stage("building" if feature else "repairing")
                result = context.lead(opening, writer.write_next) if writer else context.say(opening)
                taken = goal.checkpoint()
                outcome.put_back += [path for path in taken.put_back if path not in outcome.put_back]
                if outcome.doubt and not self._repository.changes(outcome.work or "", taken.commit):
                    return  # The model stands by its work.
                contexts.watcher.stage("checking")
                problems = goal.check(self._site.cancel)
                if self._is_over(feature, result, taken, problems, goal.doubts):
                    return
                opening = prompts.not_done(problems, taken.put_back)
                goal.restore(taken)

    def _writer(self, feature: Feature, goal: FeatureGoal) -> Writer | None:
        task, check_text = self._task, goal.parts.own_text
        return writer_for(
            Commission(
                self._site,
                self._base,
                feature,
                self._features,
                check_text,
                self._first_run,
                task.hint,
                task.earlier_attempts,
            )
        )

    def _is_over(
        self, feature: Feature | None, result: Result, taken: Taken, problems: list[str], doubts: list[str]
    ) -> bool:
        """Notes what one answer reached. Doubted work stays the outcome until something passes."""
        outcome = self.outcome
        if not problems:
            outcome.kind, outcome.reason, outcome.work, outcome.doubt = (
                "built",
                result.answer,
                taken.commit,
                "",
            )
            return True
        if feature and not doubts and (dispute := _DISPUTE.search(result.answer)):
            outcome.kind, outcome.reason = "disputed", shorten(dispute[1], 500) or "No reason given."
            outcome.work, outcome.doubt = taken.commit, ""
            return True
        if taken.set_aside and not doubts:
            names = shorten(", ".join(taken.set_aside), 200)
            problems.append(f"Git keeps no ignored file or empty folder, so these were gone: {names}")
        if doubts or not outcome.doubt:
            outcome.kind, outcome.reason = "failed", "\n".join(doubts or problems)
            outcome.work, outcome.doubt = taken.commit, "\n".join(doubts)
        has_stopped = result.status not in ("done", "needs_review")
        if has_stopped:
            outcome.reason += f"\nThe model stopped early. {result.reason}"
        return has_stopped
