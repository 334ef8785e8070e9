"""How a turn ended, as the front end is told."""

import shlex
from collections.abc import Sequence

from arreio.agent.actor import Actor
from arreio.agent.turn import Turn
from arreio.core.events import ApprovalRequested, Result, Status, exit_code_for
from arreio.core.text import counted
from arreio.safety.permissions.network import NETWORK_RULE


def result_of(actor: Actor, turn: Turn, status: Status, reason: str, seconds: float) -> Result:
    """An answer is not `done` while an approval or a verdict entry awaits the user."""
    unapproved = tuple(turn.approvals.unanswered)
    if unapproved and (status in ("done", "stalled") or not turn.has_begun):
        status, reason = "needs_approval", _explain_unapproved(unapproved)
    waiting = actor.equipment.reviews.waiting()
    if waiting and status == "done":
        status, reason = "needs_review", actor.reporting.explain(waiting)
    return Result(
        status,
        exit_code_for(status),
        turn.answer,
        " ".join([reason, *turn.last_words]),
        actor.conversation.id if turn.has_begun else None,
        turn.steps,
        turn.usage,
        unapproved,
        tuple(each.entry for each in waiting),
        turn.output,
        tuple(sorted(turn.written)),
        round(seconds * 1000),
    )


def _explain_unapproved(requests: Sequence[ApprovalRequested]) -> str:
    reasons = "; ".join(list(dict.fromkeys(f"{each.name}: {each.reason}" for each in requests))[:5])
    rules = list(dict.fromkeys(rule for each in requests for rule in each.always))[:5]
    flags = " ".join(
        "--allow-network" if rule == NETWORK_RULE else f"--allow {shlex.quote(rule)}" for rule in rules
    )
    remedy = f"Approve interactively, or add {flags}." if flags else "Approve interactively."
    return f"{counted(len(requests), 'call')} needed approval and did not run ({reasons}). {remedy}"
