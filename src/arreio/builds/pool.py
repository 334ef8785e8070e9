"""Handing out rounds that run elsewhere, and landing their results one at a time.

A round is known by its ticket, which is given up in the same save that lands it. So none lands twice.
"""

import os
from collections.abc import Collection, Mapping

from msgspec import Struct

from arreio.builds import ledger
from arreio.builds.checkout import keep_on_side_ref
from arreio.builds.features import Feature, FeatureList
from arreio.builds.landing import Landing
from arreio.builds.merging import merge_and_land
from arreio.builds.round import Assignment, RoundOutcome
from arreio.builds.run import Build
from arreio.builds.state import REPAIR, Ticket
from arreio.builds.verify import Verifier
from arreio.core.errors import Interrupted

ELSEWHERE = "It works in the main folder, so it needs something there that git does not hold."


class Order(Struct, frozen=True):
    """A round to run elsewhere, with the ticket under which its result will land."""

    ticket: str
    title: str
    slug: str
    task: Assignment


class Pool:
    """Its methods must be called one at a time."""

    def __init__(self, build: Build) -> None:
        self.build = build
        self.has_seen_a_clash = False
        """Whether work has failed to land because other work landed first."""
        self._repository, self._state = build.repository, build.state

    def claim(self, running: Collection[str], jobs: int) -> list[Order]:
        """Orders to start now. Any ticket that is not in `running` is void from here on."""
        build, state = self.build, self._state
        state.tickets = {name: each for name, each in state.tickets.items() if name in running}
        tip = build.checkout.settle()
        features, orders = build.features(tip), []
        while len(state.tickets) < jobs and not build.cancel.is_set():
            taken = [each.key for each in state.tickets.values()]
            feature = None if build.problem else ledger.next_feature(features, state, taken)
            is_repair = bool(build.problem) and not taken and not state.is_set_aside(REPAIR)
            if not (feature or is_repair) or not build.budget.allows_a_round(len(taken)):
                break
            key, title, slug = (
                (feature.key, feature.title, feature.slug) if feature else (REPAIR, "repair", "repair")
            )
            task = ledger.assignment(state, tip, feature, build.problem)
            orders.append(Order(os.urandom(6).hex(), title, slug, task))
            state.tickets[orders[-1].ticket] = Ticket(key, tip, title)
        build.checkout.save()
        return orders

    def land(self, name: str, outcome: RoundOutcome) -> None:
        """The branch moves only to a commit whose checks have just passed here."""
        build, ticket = self.build, self._state.tickets.get(name)
        if ticket is None:
            return
        tip = build.checkout.settle()
        features = build.features(tip)
        feature = features.by_key.get(ticket.key)
        slug = feature.slug if feature else "repair"
        with build.attempt(slug, tip, ticket.title) as landing:
            if ticket.key != REPAIR and (feature is None or feature.passes):  # The user edited the list.
                del self._state.tickets[name]
                return
            if feature and outcome.check and not feature.check:
                paths = self._repository.changes(ticket.base, outcome.check.commit)
                landing.check(
                    self._repository.overlay(tip, outcome.check.commit, paths), feature, outcome.check.command
                )
                features = build.features(landing.tip)
                feature = features.by_key[ticket.key]
            try:
                problem = self._problem(landing, features, feature, outcome, ticket.title)
            except Interrupted:
                outcome.kind, outcome.culprit, problem = "stopped", None, ""
            if problem:
                outcome.kind, outcome.reason, outcome.culprit = "failed", problem, None
            is_behind = bool(problem) and tip != ticket.base
            self.has_seen_a_clash |= is_behind
            ref = outcome.landed
            if not ref and outcome.work and self._repository.changes(ticket.base, outcome.work):
                ref = keep_on_side_ref(
                    self._repository, slug, self._repository.tree_of(outcome.work), outcome.work
                )
                if is_behind:
                    outcome.reason += f"\nTo see that work: git show {outcome.work[:12]}"
            ledger.note_attempt(self._state, ticket.key, outcome, ref)
            record = self._state.record(ticket.key)
            # Falling behind is no fault of the attempt's, and happens only as often as others land.
            if is_behind:
                record.failures -= 1
            del self._state.tickets[name]
            build.conclude(landing, feature, outcome)
        build.audit_if_due(landing.tip)

    def land_together(self, outcomes: Mapping[str, RoundOutcome]) -> bool:
        """Built features share one run of the checks. If that fails, nothing has changed: `land` each."""
        build, tickets = self.build, self._state.tickets
        tip = build.checkout.settle()
        features = build.features(tip)
        works = [(features.by_key.get(tickets[name].key), outcome) for name, outcome in outcomes.items()]
        if not all(feature and feature.check and not feature.passes for feature, _ in works):
            return False
        titles = [tickets[name].title for name in outcomes]
        with build.attempt("landing", tip, titles[0]) as landing:
            build.contexts(build.site, titles[0], None).watcher.stage("landing")
            if merge_and_land(build.site, landing, features, works):
                return False
            for name, title, (feature, outcome) in zip(outcomes, titles, works, strict=True):
                ledger.note_attempt(self._state, tickets.pop(name).key, outcome, outcome.landed)
                build.conclude(landing, feature, outcome)
                self._state.activity.pop(title, None)
                build.view.finish(title)
        build.audit_if_due(landing.tip)
        return True

    def _problem(
        self,
        landing: Landing,
        features: FeatureList,
        feature: Feature | None,
        outcome: RoundOutcome,
        job: str,
    ) -> str:
        """Why the outcome does not hold here. Work that does hold goes into `landing`."""
        if outcome.kind == "built":
            self.build.contexts(self.build.site, job, None).watcher.stage("landing")
            return merge_and_land(self.build.site, landing, features, [(feature, outcome)])
        is_false_alarm = outcome.kind in ("broken", "regressed") and self._is_sound(
            landing.tip, features, outcome
        )
        return f"{outcome.reason}\n{ELSEWHERE}" if is_false_alarm else ""

    def _is_sound(self, tip: str, features: FeatureList, outcome: RoundOutcome) -> bool:
        """Whether what a round found broken works here. A repair would then mend nothing."""
        site, culprit = self.build.site, features.by_key.get(outcome.culprit or "")
        return site.refresh(tip).ok and not (culprit and culprit.check and Verifier(site).fails(culprit, tip))
