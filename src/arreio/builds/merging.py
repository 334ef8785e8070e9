"""Bringing work that was done on an earlier commit onto the branch's tip."""

from collections.abc import Sequence

from arreio.builds.features import Feature, FeatureList
from arreio.builds.frozen import Frozen
from arreio.builds.landing import Landing
from arreio.builds.round import RoundOutcome
from arreio.builds.site import Site
from arreio.builds.verify import Verifier
from arreio.core.text import shorten


def merge_and_land(
    site: Site, landing: Landing, features: FeatureList, works: Sequence[tuple[Feature | None, RoundOutcome]]
) -> str:
    """Why the works do not hold there together. If they do, each goes into `landing` as a commit."""
    repository, base = site.repository, landing.tip
    frozen, merged, trees = Frozen(repository, base, features), base, []
    for feature, outcome in works:
        tree, conflicts = (
            repository.merge(merged, outcome.work) if outcome.work else (repository.tree_of(merged), [])
        )
        if conflicts:
            return f"It conflicts with work that has landed since, in {shorten(', '.join(conflicts), 150)}."
        if feature and not feature.check:
            return "It has no check."
        merged = repository.commit(tree, "A merge", merged)
        trees.append(tree)
    changes = repository.changes(base, merged)
    if touched := frozen.among(changes) + frozen.changed_settings(merged, changes):
        return f"It changes {shorten(', '.join(touched), 150)}, which is now frozen."
    new = [feature for feature, _ in works if feature]
    if problems := Verifier(site, works[0][1].flaky).problems(merged, base, features, new):
        return "\n".join(["It fails on top of the work that has landed since.", *problems])
    for tree, (feature, outcome) in zip(trees, works, strict=True):
        if feature:
            landing.feature(tree, feature, outcome.reason)
        else:
            landing.repair(tree, outcome.reason)
        outcome.landed = landing.tip
    return ""
