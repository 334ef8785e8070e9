"""What each outcome means for a feature's record, and which feature is next."""

from collections.abc import Collection
from hashlib import sha256

from arreio.builds.features import CHECKS, Feature, FeatureList
from arreio.builds.prompts import ends
from arreio.builds.repository import Repository
from arreio.builds.round import RoundOutcome
from arreio.builds.state import REPAIR, Record, State
from arreio.core.errors import ArreioError

FAILURE_CHARACTERS = 2000


def next_feature(features: FeatureList, state: State, taken: Collection[str] = ()) -> Feature | None:
    """The list's order is the priority, but what broke is mended first."""
    ready = [
        each
        for each in features.features
        if features.is_ready(each) and not state.is_set_aside(each.key) and each.key not in taken
    ]
    return next(
        (each for each in ready if state.records.get(each.key, Record()).has_regressed), None
    ) or next(iter(ready), None)


def note_outcome(state: State, key: str, outcome: RoundOutcome) -> None:
    record = state.record(key)
    record.put_back += [path for path in outcome.put_back if path not in record.put_back][:20]
    for each, note in outcome.flaky.items():
        state.record(each).flaky = note
    if outcome.used_model and outcome.kind != "stopped":
        record.attempts += 1
    if outcome.kind == "built":
        record.last_failure, record.dispute, record.has_regressed = "", "", False
    elif outcome.kind == "failed":
        record.failures += 1
        record.last_failure = ends(outcome.reason, FAILURE_CHARACTERS)
    elif outcome.kind == "disputed":
        record.dispute = outcome.reason


def note_regression(state: State, key: str, reason: str, is_repeat: bool) -> None:
    """A feature that keeps breaking uses up its attempts, so that the build ends."""
    record = state.record(key)
    record.last_failure, record.has_regressed = ends(reason, FAILURE_CHARACTERS), True
    record.failures = record.failures + 1 if is_repeat else 0


def fingerprint(repository: Repository, commit: str, feature: Feature) -> str:
    listing = repository.text("ls-tree", "-r", commit, "--", f"{CHECKS}/").split("\n")
    scripts = [row for row in listing if row and row.partition("\t")[2] in (feature.check or "")]
    return sha256(ascii((feature.description, feature.steps, feature.check, scripts)).encode()).hexdigest()[
        :16
    ]


def give_new_chances(
    state: State, repository: Repository, commit: str, features: FeatureList, names: Collection[str]
) -> None:
    """For the features in `names`, or `all`, and for those that the user has edited since they failed."""
    known = {name: each.key for each in features.features for name in (str(each.number), f"#{each.number}")}
    known |= {key: key for key in features.by_key}
    if unknown := [name for name in names if name not in known and name != "all"]:
        raise ArreioError(f"No feature has the id or number {unknown[0]!r}. See: arreio build --status")
    chosen = {known.get(name) for name in names}
    state.record(REPAIR).failures = 0
    for feature in features.features:
        record = state.records.get(feature.key)
        if record and (record.failures or record.dispute):
            is_edited = record.fingerprint != fingerprint(repository, commit, feature)
            if is_edited or feature.key in chosen or "all" in names:
                record.failures, record.dispute, record.flaky = 0, "", ""
