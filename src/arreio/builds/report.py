"""Where a build stands: a row for each feature, and a REVIEW for each thing that awaits the user."""

import re
from collections.abc import Collection, Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from arreio.builds.features import LIST, SPEC, Feature, FeatureList
from arreio.builds.prompts import ends
from arreio.builds.state import REPAIR, PastAttempt, Record, State
from arreio.builds.verify import FLAKY
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.core.verdicts import Entry, Report
from arreio.verdicts.writing import stable_id

FeatureStatus = Literal["passing", "pending", "waiting", "blocked", "disputed"]
_FRAMES = re.compile(r"(?m)^(Traceback \(.*|  File \".*(\n    .*)*| +at \S.*)$")
SETTLE = (
    f"Edit the feature or its check in {LIST}, or mend the code, then run: arreio build. "
    'To try again: arreio build --retry ID ["a hint"]'
)
ACCEPT = "To accept one as it is: arreio build --accept ID"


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
    history: list[PastAttempt]
    hint: str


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
    records = {row.id: state.records.get(row.id, Record()) for row in rows}
    entries = [entry for row in rows for entry in _entries(row, records[row.id], row.id in flaky)]
    entries += [
        Entry(
            unplanned_id(each),
            "REVIEW",
            SPEC,
            original=each,
            reason=f"no feature cites it (id {unplanned_id(each)})",
        )
        for each in state.unplanned
    ]
    if stopped:
        entries.append(Entry("build", "REVIEW", reason=stopped))
    if repairs := state.records.get(REPAIR, Record()).put_back:
        entries.append(Entry("repair:put-back", "FIX", original=", ".join(repairs), reason="put back"))
    is_blocked = [row.status in ("blocked", "disputed") for row in rows]
    ways = []
    if any(is_blocked) or flaky:
        ways.append(SETTLE)
    elif stopped:
        ways.append("To go on: arreio build")
    if any(records[row.id].needs_clean and not row.passes for row in rows):
        ways.append("To give the fresh clone an ignored file of yours: arreio build --bring PATH")
    if state.unplanned or any(each.doubt or each.caveat for each in records.values()):
        ways.append(ACCEPT)
    return Standing(
        is_running,
        state.activity if is_running else {},
        len(rows),
        sum(row.passes for row in rows),
        sum(is_blocked),
        state.rounds,
        state.other_tokens + sum(record.tokens for record in state.records.values()),
        rows,
        Report.of("build", entries, settle="\n".join(ways) or None),
    )


def gist(reason: str, limit: int) -> str:
    """One line for a person. A traceback's frames would crowd out its error."""
    return ends(" ".join(_FRAMES.sub("", reason).split()), limit)


def unplanned_id(requirement: str) -> str:
    return f"spec-{stable_id(requirement)[:4]}"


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
        record.history or [PastAttempt("failed", ref) for ref in record.kept],
        record.hint,
    )


def _entries(row: Row, record: Record, is_flaky: bool) -> Iterator[Entry]:
    about = f"#{row.number} {row.description}"
    if row.status == "blocked" and record.doubt:
        context = f"{shorten(record.doubt, 300)} See: git show {record.doubted_work}"
        yield Entry(
            row.id, "REVIEW", LIST, original=about, context=context, reason="passes in a doubtful way"
        )
    elif row.status == "blocked":
        yield Entry(row.id, "REVIEW", LIST, original=about, context=row.reason, reason="blocked")
    elif row.status == "disputed":
        yield Entry(
            row.id, "REVIEW", LIST, original=about, context=row.reason, reason="its check is disputed"
        )
    elif record.needs_clean and row.status == "pending":
        yield Entry(
            row.id, "REVIEW", LIST, original=about, context=row.reason, reason="fails in a fresh clone"
        )
    elif record.caveat and row.passes:
        yield Entry(
            row.id, "REVIEW", LIST, original=about, context=record.caveat, reason="its check is a guess"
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
