"""A build, from its plan to its last check."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from arreio.api import Project
from arreio.builds import ledger
from arreio.builds.audit import blame, examine, examine_clean
from arreio.builds.budget import Budget
from arreio.builds.checkout import Checkout
from arreio.builds.contexts import Contexts, Watcher
from arreio.builds.features import LIST, SPEC, Feature, FeatureList
from arreio.builds.impact import Impact
from arreio.builds.landing import Landing
from arreio.builds.options import Options
from arreio.builds.planning import Planner
from arreio.builds.report import gist
from arreio.builds.repository import Repository
from arreio.builds.requirements import Citations
from arreio.builds.round import Round, RoundOutcome
from arreio.builds.site import Site
from arreio.builds.state import REPAIR, Planning, State
from arreio.builds.verify import FLAKY, Verifier
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Event
from arreio.core.text import shorten
from arreio.safety.checks.listing import as_text

MOVED = (
    "The branch moved while the build ran, so the build stopped. The model's unchecked work is still in the "
    "tree{}. Commit or discard it, and run the build again."
)


class BuildView(Protocol):
    """Where a build shows its progress."""

    def stage(self, job: str, text: str) -> None: ...

    def event(self, job: str, event: Event) -> None: ...

    def finish(self, job: str) -> None: ...

    def notice(self, text: str) -> None: ...

    def progress(self, passing: int, total: int) -> None: ...


def _holds(spec: bytes, text: str) -> bool:
    """Whether the text stands in the specification as whole lines, however it was saved."""
    lines = [
        filter(None, map(str.strip, each.splitlines()))
        for each in (spec.decode("utf-8-sig", "replace"), text)
    ]
    whole, part = ("\n".join(["", *each, ""]) for each in lines)
    return part in whole


@dataclass
class Build:
    """Decides what each round does, and what becomes of its commits."""

    repository: Repository
    state: State
    project: Project
    options: Options
    view: BuildView
    cancel: Cancel

    def __post_init__(self) -> None:
        self.budget = Budget(self.options, self.project.purse, self.cancel)
        self.checkout = Checkout(self.repository, self.state, self.view.notice)
        self.site = Site(self.repository, self.project, self.options, self.cancel, Impact())
        self.problem = ""
        """Why the project is broken, while it is."""
        self.flaky: set[str] = set()
        """The features whose checks were flaky on the last commit that was audited."""
        self._cloned = ""
        """The last commit that was audited in a fresh clone."""
        self._reopened: set[str] = set()
        self.state.max_attempts, self.state.activity = self.options.max_attempts, {}

    def features(self, commit: str) -> FeatureList:
        features = FeatureList.parse(self.repository.read(commit, LIST) or b"")
        self.view.progress(sum(each.passes for each in features.features), len(features.features))
        return features

    def add_to_plan(self, spec: str) -> None:
        """A text that the specification already holds was planned before, so it only resumes the build."""
        path, state = self.repository.folder / SPEC, self.state
        known = path.read_bytes() if path.exists() else b""
        earlier = state.plan or Planning("")
        is_listed = _holds(known, spec) and (self.repository.folder / LIST).exists()
        if is_listed or _holds(earlier.spec.encode(), spec):
            return
        state.plan = Planning(f"{earlier.spec}\n\n{spec}".strip(), entries=earlier.entries)
        self.checkout.save()

    def plan(self) -> None:
        repository, plan = self.repository, self.state.plan
        if plan is None:
            return
        with self.attempt("plan", self.checkout.settle(), "plan") as landing:
            known = repository.read(landing.tip, SPEC) or b""
            spec = (
                known
                if _holds(known, plan.spec)
                else (known.rstrip() + b"\n\n" + plan.spec.encode()).lstrip() + b"\n"
            )
            base = repository.commit(repository.with_files(landing.tip, {SPEC: spec}), "A draft", landing.tip)
            planner = Planner(self.contexts(self.site, "plan", None), base, plan, self.checkout.save)
            landing.plan(planner.run(), len(plan.entries))
            self.state.unplanned += [each for each in planner.uncited() if each not in self.state.unplanned]
            self.state.plan, self.state.needs_approval = None, True

    def run(self, run_rounds: Callable[[], None] | None = None) -> None:
        """Until nothing can be built, or a budget ends. A fresh clone has the last word."""
        self._forget_the_planned()
        self._pass_the_mended()
        if ledger.next_feature(self.features(self.checkout.settle()), self.state):
            self.audit()
        while not (self.problem and self.state.is_set_aside(REPAIR)):
            tip = self.checkout.settle()
            feature = None if self.problem else ledger.next_feature(self.features(tip), self.state)
            if not self.problem and feature is None:
                if tip == self._cloned:
                    return
                self.audit(is_clean=True)
            elif not self.budget.allows_a_round():
                if self.site.impact.has_put_off:
                    self.audit()
                return
            elif run_rounds:
                run_rounds()
            else:
                self._round(tip, feature)
                self.audit_if_due(tip)
            self.cancel.check()

    def audit_if_due(self, tip: str) -> None:
        features = self.features(tip)
        is_complete = all(each.passes for each in features.features)  # The last audit is then next.
        if not (self.problem or is_complete) and self.site.impact.wants_an_audit(features.guarded):
            self.audit()

    def audit(self, is_clean: bool = False) -> None:
        """Run every passing feature's check, and reopen what fails."""
        tip = self.checkout.settle()
        features = self.features(tip)
        self._cloned = tip if is_clean else self._cloned
        if not features.guarded and not (
            self.options.tests and all(each.passes for each in features.features)
        ):
            return
        with self.attempt("audit", tip, "audit") as landing:
            where = " in a fresh clone" if is_clean else ""
            self.contexts(self.site, "audit", None).watcher.stage(f"running every check{where}")
            found = (examine_clean if is_clean else examine)(self.site, tip, features)
            self.problem = found.problem
            self.state.record(REPAIR).needs_clean = found.is_only_when_clean
            for key in found.unportable:
                self.state.record(key).needs_clean = True
            if found.regressions or found.unportable:
                self.reopen(landing, self._blamed(found.regressions, tip) | found.unportable)
            self.flaky = {key for key, note in found.flaky.items() if note == FLAKY}
            for key, note in found.flaky.items():
                self.state.record(key).flaky = note
            self.state.audited = self.state.audited if found.problem else tip

    def _forget_the_planned(self) -> None:
        """The user may have listed a requirement since, or taken it out of the specification."""
        if self.state.unplanned:
            tip = self.checkout.settle()
            citations = Citations(as_text(self.repository.read(tip, SPEC)))
            uncited = set(citations.uncited(each.source for each in self.features(tip).features))
            self.state.unplanned = [each for each in self.state.unplanned if each in uncited]

    def _pass_the_mended(self) -> None:
        """Someone may have mended a blocked feature since the last run."""
        tip = self.checkout.settle()
        features = self.features(tip)
        ready = (each for each in features.features if each.check and features.is_ready(each))
        if not (blocked := [each for each in ready if self.state.is_set_aside(each.key)]):
            return
        with self.attempt("audit", tip, "audit") as landing:
            for feature in blocked:
                if Verifier(self.site).passes_afresh(
                    feature, tip, self.state.record(feature.key).needs_clean
                ):
                    landing.feature(landing.tip, feature, "Its check now passes.")
                    ledger.note_outcome(self.state, feature.key, RoundOutcome("built"))

    def _blamed(self, reasons: dict[str, str], tip: str) -> dict[str, str]:
        features = self.features(tip).by_key
        return {
            key: blame(self.site, features[key], self.state.audited, tip) + reasons[key] for key in reasons
        }

    def reopen(self, landing: Landing, reasons: dict[str, str]) -> None:
        landing.reopen(list(reasons))
        for key, reason in reasons.items():
            self.view.notice(f"Reopened {key}. {gist(reason, 300)}")
            ledger.note_regression(self.state, key, reason, key in self._reopened)
        self._reopened.update(reasons)

    def contexts(self, site: Site, job: str, key: str | None) -> Contexts:
        def stage(text: str) -> None:
            self.state.activity[job] = text
            self.checkout.save()
            self.view.stage(job, text)

        def spend(tokens: int) -> None:
            if key:
                self.state.record(key).tokens += tokens
            else:
                self.state.other_tokens += tokens
            self.budget.spend(tokens)

        return Contexts(site, self.options, Watcher(stage, partial(self.view.event, job), spend), job)

    def conclude(self, landing: Landing, feature: Feature | None, outcome: RoundOutcome) -> None:
        """Record an outcome whose commits are already in `landing`."""
        key, name = (feature.key, feature.title) if feature else (REPAIR, "The repair")
        ledger.note_outcome(self.state, key, outcome)
        record = self.state.record(key)
        self.state.rounds += outcome.used_model
        self.budget.rounds += outcome.used_model
        if outcome.put_back:
            self.view.notice(
                f"Put back what the model changed in {shorten(', '.join(outcome.put_back), 200)}."
            )
        for each, note in outcome.flaky.items():
            self.view.notice(f"{each}: {note}")
        if outcome.kind == "broken":
            self.problem = outcome.reason
        elif outcome.culprit and self.features(landing.tip).by_key[outcome.culprit].passes:
            self.reopen(landing, self._blamed({outcome.culprit: outcome.reason}, landing.tip))
        elif outcome.kind == "built":
            self.problem = self.problem if feature else ""
            self.features(landing.tip)
            self.view.notice(f"✓ {name}")
        elif feature and outcome.kind in ("failed", "disputed"):
            record.fingerprint = ledger.fingerprint(
                self.repository, landing.tip, self.features(landing.tip).by_key[key]
            )
        if outcome.kind in ("failed", "disputed"):
            fate = "failed"
            if record.dispute:
                fate = "is disputed"
            elif self.state.is_set_aside(key):
                fate = "is blocked"
            self.view.notice(f"✗ {name} {fate}. {gist(outcome.reason, 300)}")

    def _round(self, tip: str, feature: Feature | None) -> None:
        key, slug = (feature.key, feature.slug) if feature else (REPAIR, "repair")
        task = ledger.assignment(self.state, tip, feature, self.problem)
        title = feature.title if feature else "repair"
        attempt = Round(self.contexts(self.site, title, key), task)
        outcome = attempt.outcome
        with self.attempt(slug, tip, title) as landing:
            try:
                attempt.run()
            except BaseException:
                outcome.kind = "stopped"
                raise
            finally:
                self.site.collect_evidence(self.repository.private / "evidence" / slug)
                if self.checkout.has_moved() and not self.site.guards_git:
                    outcome.put_back.append("the branch")
                if outcome.kind != "built" and outcome.used_model:
                    self._keep(key, outcome)
                if feature and outcome.check:
                    landing.check(outcome.check.commit, feature, outcome.check.command)
            if outcome.kind == "built" and feature:
                landing.feature(outcome.work or landing.tip, feature, outcome.reason)
            elif outcome.kind == "built":
                landing.repair(outcome.work or landing.tip, outcome.reason)
            if outcome.kind == "built":
                ledger.note_attempt(self.state, key, outcome, landing.tip)
            self.conclude(landing, feature, outcome)

    def _keep(self, key: str, outcome: RoundOutcome) -> None:
        if outcome.kind == "stopped":
            outcome.work, outcome.doubt = None, ""
        ref = self.checkout.keep_attempt(outcome.work)
        ledger.note_attempt(self.state, key, outcome, ref)
        if ref:
            self.view.notice(f"The attempt is kept on {ref}.")

    @contextmanager
    def attempt(self, slug: str, tip: str, job: str) -> Iterator[Landing]:
        """Whatever happens in the block, the branch and the tree then hold what was landed, and no more."""
        checkout, landing = self.checkout, Landing(self.repository, tip)
        checkout.begin(tip, slug)
        try:
            yield landing
        finally:
            has_moved = checkout.has_moved()
            is_users = has_moved and self.site.guards_git
            self.site.stop()
            self.state.activity.pop(job, None)
            self.view.finish(job)
            ref = checkout.keep_attempt() if has_moved else None
            if is_users:
                checkout.hand_over()
                raise ArreioError(MOVED.format(f", and on {ref}" if ref else ""))
            checkout.finish(landing.tip)
