"""One feature, or a repair, as a goal for the builder."""

from functools import partial

from arreio.api import Goal
from arreio.builds import prompts, review
from arreio.builds.check_parts import CheckParts
from arreio.builds.contexts import Contexts
from arreio.builds.features import SETUP, Feature, FeatureList
from arreio.builds.frozen import Frozen
from arreio.builds.verify import Verifier
from arreio.builds.work import Taken, Work
from arreio.core.cancel import Cancel
from arreio.finding.shortcuts import shortcuts
from arreio.safety.checks.listing import MAX_READ_BYTES, as_text
from arreio.safety.checks.patterns import CODE, is_test

MAX_DOUBTS = 3


class FeatureGoal(Goal[Taken]):
    """Reached when a commit of the model's work passes the checks, raises no doubt, and passes review."""

    def __init__(
        self,
        contexts: Contexts,
        verifier: Verifier,
        base: str,
        features: FeatureList,
        feature: Feature | None,
        needs_clean: bool,
    ) -> None:
        """`needs_clean` says that it has failed in a fresh clone, so only a fresh clone can pass it."""
        repository = contexts.site.repository
        self.name = feature.title if feature else "The repair"
        opened = contexts.site.impact.opened_by(feature.check or "") if feature else None
        self.parts = CheckParts(repository, base, features, feature, opened or ())
        self.doubts: list[str] = []
        """Why the latest checkpoint is not trusted, if it passed its checks."""
        self._contexts = contexts
        self._verifier = verifier
        self._base = base
        self._features = features
        self._feature = feature
        self._needs_clean = needs_clean
        self._frozen = Frozen(repository, base, features)
        self._work = Work(contexts.site, base)
        self._taken: Taken | None = None

    def checkpoint(self) -> Taken:
        self._taken = self._work.take(self._forbidden)
        self._needs_clean |= self._taken.changes_ignored
        return self._taken

    def check(self, cancel: Cancel) -> list[str]:
        """Of the latest checkpoint, since only a commit can be checked. The site has its own `cancel`."""
        taken, verifier = self._taken or self.checkpoint(), self._verifier
        self.doubts = []
        if changed := self._frozen.changed_settings(taken.commit, taken.paths):
            return [f"You changed how the tests are run, in {', '.join(changed)}. Put that part back."]
        new = [self._feature] if self._feature else []
        if problems := verifier.problems(taken.commit, self._base, self._features, new):
            return problems
        needs_clean = self._needs_clean or SETUP in taken.paths
        if needs_clean and (problem := verifier.problem_when_clean(taken.commit, self._feature)):
            return [problem]
        self.doubts = self._doubts(taken)[:MAX_DOUBTS]
        if self.doubts:
            return [prompts.doubted(self.doubts)]
        if taken.paths and self._contexts.has_reviewer():
            opening = partial(prompts.review_work, self._feature)
            said = review.objection(self._contexts, self._base, taken.commit, opening)
            return [said] if said else []
        return []

    def restore(self, checkpoint: Taken) -> None:
        self._taken = None
        self._work.resume(checkpoint.commit)

    def _forbidden(self, changes: dict[str, str]) -> list[str]:
        return list(dict.fromkeys([*self._frozen.among(changes), *self.parts.certain(changes)]))

    def _doubts(self, taken: Taken) -> list[str]:
        site, parts = self._contexts.site, self.parts
        opened = site.impact.opened_by(self._feature.check or "") if self._feature else None
        doubts = list(parts.doubts(taken.commit, opened or ()))
        for path in taken.paths:
            # Code that the check never opened did not get past it.
            if CODE.search(path) and not is_test(path) and (opened is None or path in opened):
                old, new = (site.repository.read(each, path) or b"" for each in (self._base, taken.commit))
                if len(new) <= MAX_READ_BYTES:
                    doubts += shortcuts(path, as_text(old), as_text(new), parts.own_text, parts.request)
        return doubts
