"""What each outcome means for a feature's record, and which feature is next."""

from collections.abc import Collection
from hashlib import sha256

from arreio.builds.features import CHECKS, Feature, FeatureList
from arreio.builds.prompts import ends
from arreio.builds.repository import Repository
from arreio.builds.round import Assignment, RoundOutcome
from arreio.builds.state import REPAIR, PastAttempt, Record, State

FAILURE_CHARACTERS = 2000


def next_feature(features: FeatureList, state: State, taken: Collection[str] = ()) -> Feature | None:
    """The list's order is the priority, but what broke is mended first."""
    ready = [each for each in features.features if features.is_ready(each) and each.key not in taken]
    unportable = [each for each in ready if state.records.get(each.key, Record()).needs_clean]
    # They most likely lack the same thing, so one that is blocked speaks for the rest.
    if any(state.is_set_aside(each.key) for each in unportable):
        ready = [each for each in ready if each not in unportable]
    ready = [each for each in ready if not state.is_set_aside(each.key)]
    return next(
        (each for each in ready if state.records.get(each.key, Record()).has_regressed), None
    ) or next(iter(ready), None)


def assignment(state: State, base: str, feature: Feature | None, problem: str) -> Assignment:
    record = state.record(feature.key if feature else REPAIR)
    key = feature.key if feature else None
    return Assignment(
        base, key, record.last_failure, problem, record.hint, record.needs_clean, record.attempts
    )


def note_attempt(state: State, key: str, outcome: RoundOutcome, ref: str | None) -> None:
    """`ref` holds its work: the commit that landed, or a side ref."""
    record = state.record(key)
    if outcome.used_model:
        record.history.append(PastAttempt(outcome.kind, ref or "", outcome.conversations))
    if ref and outcome.kind != "built":
        record.kept.append(ref)
    if ref and outcome.doubt:
        record.doubt, record.doubted_work = outcome.doubt, ref


def note_outcome(state: State, key: str, outcome: RoundOutcome) -> None:
    record = state.record(key)
    if outcome.check:
        record.caveat = outcome.check.caveat
    record.put_back += [path for path in outcome.put_back if path not in record.put_back][:20]
    for each, note in outcome.flaky.items():
        state.record(each).flaky = note
    if outcome.used_model and outcome.kind != "stopped":
        record.attempts += 1
    if outcome.kind == "built":
        record.last_failure, record.dispute, record.has_regressed = "", "", False
        record.hint, record.doubt, record.doubted_work = "", "", ""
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
