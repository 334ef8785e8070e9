"""Bringing work that was done on an earlier commit onto the branch's tip."""

from arreio.builds.features import Feature, FeatureList
from arreio.builds.frozen import Frozen
from arreio.builds.landing import Landing
from arreio.builds.round import RoundOutcome
from arreio.builds.site import Site
from arreio.builds.verify import Verifier
from arreio.core.text import shorten


def merge_and_land(
    site: Site, landing: Landing, features: FeatureList, feature: Feature | None, outcome: RoundOutcome
) -> str:
    """Why the work does not hold there. Work that does hold goes into `landing`."""
    repository, base = site.repository, landing.tip
    tree, conflicts = repository.merge(base, outcome.work) if outcome.work else (repository.tree_of(base), [])
    if conflicts:
        return f"It conflicts with work that has landed since, in {shorten(', '.join(conflicts), 150)}."
    frozen, changes = Frozen(repository, base, features), repository.changes(base, tree)
    if touched := frozen.among(changes) + frozen.changed_settings(tree, changes):
        return f"It changes {shorten(', '.join(touched), 150)}, which is now frozen."
    if feature and not feature.check:
        return "It has no check."
    merged = repository.commit(tree, "A merge", base)
    if problems := Verifier(site, outcome.flaky).problems(merged, base, features, feature):
        return "\n".join(["It fails on top of the work that has landed since.", *problems])
    if feature:
        landing.feature(tree, feature, outcome.reason)
    else:
        landing.repair(tree, outcome.reason)
    return ""
