"""What the user says between runs: try again, perhaps with a hint, or accept what was doubted."""

from collections.abc import Collection

from arreio.builds import ledger
from arreio.builds.features import Feature, FeatureList
from arreio.builds.merging import merge_and_land
from arreio.builds.report import unplanned_id
from arreio.builds.round import RoundOutcome
from arreio.builds.run import Build
from arreio.builds.state import REPAIR, Record
from arreio.core.errors import ArreioError
from arreio.core.text import shorten

MAX_HINT_CHARACTERS = 1000


def _named(features: FeatureList, names: Collection[str]) -> list[Feature]:
    """By id, by number, or `all`."""
    known = {name: each for each in features.features for name in (str(each.number), f"#{each.number}")}
    known |= features.by_key
    if unknown := [name for name in names if name not in known and name != "all"]:
        raise ArreioError(f"No feature has the id or number {unknown[0]!r}. See: arreio build --status")
    return features.features if "all" in names else [known[name] for name in names]


def retry(build: Build, names: Collection[str], hint: str) -> None:
    """For the features in `names`, and for those that the user has edited since they failed."""
    state, tip = build.state, build.checkout.settle()
    features = build.features(tip)
    chosen = {each.key for each in _named(features, names) if not each.passes}
    if hint and not chosen:
        raise ArreioError(
            "That feature passes, so nobody would read the hint. For a new goal, leave out --retry."
        )
    if len(hint) > MAX_HINT_CHARACTERS:
        raise ArreioError(
            f"The hint is over {MAX_HINT_CHARACTERS} characters. Put the rest in the feature's steps."
        )
    state.record(REPAIR).failures = 0
    for feature in features.features:
        if hint and feature.key in chosen:
            state.record(feature.key).hint = hint
        record = state.records.get(feature.key)
        if record and (record.failures or record.dispute):
            is_edited = record.fingerprint != ledger.fingerprint(build.repository, tip, feature)
            if is_edited or feature.key in chosen:
                record.failures, record.dispute, record.flaky = 0, "", ""
    build.checkout.save()


def accept(build: Build, names: Collection[str]) -> None:
    """Work that was doubted lands, if its checks still pass. Any other question is closed."""
    state = build.state
    requirements = {unplanned_id(each): each for each in state.unplanned}
    features = build.features(build.checkout.settle())
    for feature in _named(features, [name for name in names if name not in requirements]):
        record = state.records.get(feature.key, Record())
        if record.doubted_work and not feature.passes:
            _land_doubted(build, feature, record)
        elif not record.caveat and "all" not in names:
            raise ArreioError(f"{feature.title} has nothing to accept. To try it again, use --retry.")
        record.caveat = ""
    state.unplanned = [
        text for name, text in requirements.items() if name not in names and "all" not in names
    ]
    build.checkout.save()


def _land_doubted(build: Build, feature: Feature, record: Record) -> None:
    build.repository.require_merging()
    tip = build.checkout.settle()
    work = build.repository.text("rev-parse", "--verify", f"{record.doubted_work}^{{commit}}")
    outcome = RoundOutcome("built", "Accepted by the user.", work=work)
    with build.attempt(feature.slug, tip, feature.title) as landing:
        if problem := merge_and_land(build.site, landing, build.features(tip), [(feature, outcome)]):
            build.view.notice(f"✗ {feature.title} cannot be accepted. {shorten(problem, 300)}")
        else:
            build.conclude(landing, feature, outcome)
