"""One feature, or a repair, as a goal for the builder."""

from functools import partial

from arreio.api import Goal
from arreio.builds import prompts, review
from arreio.builds.contexts import Contexts
from arreio.builds.features import Feature, FeatureList
from arreio.builds.frozen import Frozen
from arreio.builds.verify import Verifier
from arreio.builds.work import Taken, Work
from arreio.core.cancel import Cancel


class FeatureGoal(Goal[Taken]):
    """Reached when a commit of the model's work passes its check, every earlier one, and the review."""

    def __init__(
        self,
        contexts: Contexts,
        verifier: Verifier,
        base: str,
        features: FeatureList,
        feature: Feature | None,
    ) -> None:
        self.name = feature.title if feature else "The repair"
        self._contexts = contexts
        self._verifier = verifier
        self._base = base
        self._features = features
        self._feature = feature
        self._frozen = Frozen(contexts.site.repository, base, features)
        self._work = Work(contexts.site, base)
        self._taken: Taken | None = None

    def checkpoint(self) -> Taken:
        self._taken = self._work.take(self._frozen.among)
        return self._taken

    def check(self, cancel: Cancel) -> list[str]:
        """Of the latest checkpoint, since only a commit can be checked. The site has its own `cancel`."""
        taken = self._taken or self.checkpoint()
        if changed := self._frozen.changed_settings(taken.commit, taken.paths):
            return [f"You changed how the tests are run, in {', '.join(changed)}. Put that part back."]
        if problems := self._verifier.problems(taken.commit, self._base, self._features, self._feature):
            return problems
        if self._contexts.options.reviews and taken.paths:
            opening = partial(prompts.review_work, self._feature)
            said = review.objection(self._contexts, self._base, taken.commit, opening)
            return [said] if said else []
        return []

    def restore(self, checkpoint: Taken) -> None:
        self._taken = None
        self._work.resume(checkpoint.commit)
