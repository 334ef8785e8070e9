"""Where a build stands: a row for each feature, and a REVIEW for each thing that awaits the user."""

from collections.abc import Collection, Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from arreio.builds.features import LIST, Feature, FeatureList
from arreio.builds.state import REPAIR, Record, State
from arreio.builds.verify import FLAKY
from arreio.core.messages import JsonObject
from arreio.core.verdicts import Entry, Report

FeatureStatus = Literal["passing", "pending", "waiting", "blocked", "disputed"]
SETTLE = (
    f"Edit the feature or its check in {LIST}, or mend the code, then run: arreio build. "
    "To try again unchanged: arreio build --retry ID"
)


class Row(Struct, frozen=True):
    """One feature's progress and cost, as the status table and the JSON show it."""

    id: str
    number: int
    description: str
    status: FeatureStatus
    passes: bool
    check: str | None
    attempts: int
    tokens: int
    reason: str
    flaky: str
    put_back: list[str]
    kept: list[str]


class Standing(Struct, frozen=True):
    """The whole build at one moment, for the live panel, the status and the final report."""

    running: bool
    activity: dict[str, str]
    total: int
    passing: int
    blocked: int
    rounds: int
    tokens: int
    features: list[Row]
    report: Report

    def as_json(self) -> JsonObject:
        """Also a verdict/1 report."""
        fields: JsonObject = msgspec.to_builtins(self)
        report: JsonObject = fields.pop("report")
        return report | fields


def standing(
    features: FeatureList,
    state: State,
    is_running: bool = False,
    stopped: str = "",
    flaky: Collection[str] = (),
) -> Standing:
    """`stopped` says why a run ended early. `flaky` names the checks that were so on the last commit."""
    rows = [_row(each, features, state) for each in features.features]
    entries = [entry for row in rows for entry in _entries(row, row.id in flaky)]
    if stopped:
        entries.append(Entry("build", "REVIEW", reason=stopped))
    if repairs := state.records.get(REPAIR, Record()).put_back:
        entries.append(Entry("repair:put-back", "FIX", original=", ".join(repairs), reason="put back"))
    is_blocked = [row.status in ("blocked", "disputed") for row in rows]
    settle = None
    if any(is_blocked) or flaky:
        settle = SETTLE
    elif stopped:
        settle = "To go on: arreio build"
    return Standing(
        is_running,
        state.activity if is_running else {},
        len(rows),
        sum(row.passes for row in rows),
        sum(is_blocked),
        state.rounds,
        state.other_tokens + sum(record.tokens for record in state.records.values()),
        rows,
        Report.of("build", entries, settle=settle),
    )


def _row(feature: Feature, features: FeatureList, state: State) -> Row:
    record = state.records.get(feature.key, Record())
    status: FeatureStatus = "pending" if features.is_ready(feature) else "waiting"
    reason = record.dispute or record.last_failure
    if feature.passes:
        status, reason = "passing", ""
    elif state.is_set_aside(feature.key):
        status = "disputed" if record.dispute else "blocked"
    elif status == "waiting":
        reason = (
            f"It waits for {', '.join(key for key in feature.depends_on if not features.by_key[key].passes)}."
        )
    return Row(
        feature.key,
        feature.number,
        feature.description,
        status,
        feature.passes,
        feature.check,
        record.attempts,
        record.tokens,
        reason,
        record.flaky,
        record.put_back,
        record.kept,
    )


def _entries(row: Row, is_flaky: bool) -> Iterator[Entry]:
    about = f"#{row.number} {row.description}"
    if row.status == "blocked":
        yield Entry(row.id, "REVIEW", LIST, original=about, context=row.reason, reason="blocked")
    elif row.status == "disputed":
        yield Entry(
            row.id, "REVIEW", LIST, original=about, context=row.reason, reason="its check is disputed"
        )
    elif is_flaky:
        yield Entry(row.id, "REVIEW", LIST, original=about, context=FLAKY, reason="flaky")
    elif row.flaky:
        yield Entry(row.id, "SKIP", LIST, original=about, context=row.flaky, reason="was flaky")
    elif row.passes and not row.check:
        yield Entry(row.id, "SKIP", LIST, original=about, reason="marked as passing, with no check")
    if row.put_back:
        yield Entry(
            f"{row.id}:put-back", "FIX", original=", ".join(row.put_back), context=about, reason="put back"
        )
