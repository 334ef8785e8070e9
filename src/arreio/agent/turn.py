"""One request, from its prompt to its answer."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from arreio.agent.approvals import Approvals
from arreio.agent.protocols import Extension, Goal, Shape
from arreio.core import events
from arreio.core.cancel import Cancel
from arreio.core.messages import JsonObject, Usage
from arreio.core.stopping import Allowance, Stopped
from arreio.core.text import counted
from arreio.core.tools import ToolContext
from arreio.hooks.outcome import HookOutcome
from arreio.safety.permissions.rules import Rule
from arreio.snapshots.turn import TurnRecorder

E = TypeVar("E")

_COUNTING = threading.Lock()
"""Subagents that run side by side add to the same totals."""
_OWN_VOICE = (
    events.TextDelta,
    events.ThinkingDelta,
    events.StepStarted,
    events.ReplyStarted,
    events.ReplyFinished,
    events.Retrying,
)


class Turn:
    """All that lasts for one request to one actor: events, cancelling, approvals, usage and grants.

    A subagent has a child turn. What the user would count as part of their request is shared with it.
    """

    def __init__(
        self, emit: events.Emit, cancel: Cancel, prompt: str = "", parent: "Turn | None" = None
    ) -> None:
        self.emit = emit
        self.cancel = cancel
        self.prompt = prompt
        self.goal: Goal[Any] | None = None
        self.shape: Shape | None = None
        self.max_steps: int | None = None
        self.extensions: Sequence[Extension] = ()
        self.has_begun = False
        """Whether the prompt is in the log."""
        self.steps = 0
        self.answer = ""
        self.output: object = None
        """The answer as a value, once it fits the shape."""
        self.usage = Usage()
        """With that of its subagents and summaries."""
        self.halt: str | None = None
        """Why a hook stopped the whole request."""
        self.last_words: list[str] = []
        """What extensions add to the reason for an early end."""
        self.grants: list[Rule] = [*parent.grants] if parent else []
        """What skills have allowed or denied until this turn ends."""
        self.approvals: Approvals = parent.approvals if parent else Approvals()
        self.allowance: Allowance = parent.allowance if parent else Allowance()
        self.recorder: TurnRecorder | None = parent.recorder if parent else None
        self.written: set[str] = parent.written if parent else set()
        """The files that Write and Edit changed."""
        self.lineage: list[Turn] = [self, *parent.lineage] if parent else [self]
        """Itself, its caller's turn, and so on up to the user's."""

    def child(self, cancel: Cancel | None = None) -> "Turn":
        def quietly(event: events.Event) -> None:
            # The caller's answer is the only one that a front end shows.
            if not isinstance(event, _OWN_VOICE):
                self.emit(event)

        return Turn(quietly, cancel or self.cancel, parent=self)

    def active_extensions(self) -> list[Extension]:
        return [each for each in self.extensions if each.applies()]

    def extension(self, kind: type[E]) -> E:
        return next(each for each in self.extensions if isinstance(each, kind))

    def require_another_step(self) -> None:
        """Raises if the turn may not ask the model again."""
        if questions := self.approvals.open_questions:
            asked = (
                each.question + "".join(f" [{at}] {choice}" for at, choice in enumerate(each.choices, 1))
                for each in questions
            )
            raise Stopped(
                "needs_answer", f"The model asks: {' '.join(asked)} Give the answer as the next prompt."
            )
        if self.steps == self.max_steps:
            raise Stopped("max_turns", f"Reached the limit of {counted(self.steps, 'turn')} (--max-turns).")
        self.cancel.check()
        if self.allowance.used_up:
            raise self.allowance.used_up
        self.require_no_halt()

    def require_no_halt(self) -> None:
        if reason := self.halted():
            raise Stopped("halted", f"A hook stopped the run: {reason}")

    def halted(self) -> str | None:
        return self.lineage[-1].halt

    def halt_request(self, reason: str) -> None:
        first = self.lineage[-1]
        first.halt = first.halt or reason

    def count(self, usage: Usage) -> None:
        with _COUNTING:
            self.allowance.spend(usage.total)
            for turn in self.lineage:
                turn.usage += usage


class TurnContext(ToolContext, frozen=True):
    """What the gate gives a tool. Only one that starts more work, or asks the user, needs the turn."""

    turn: Turn
    fire: Callable[[str, JsonObject], HookOutcome]


def turn_of(context: ToolContext) -> Turn:
    assert isinstance(context, TurnContext)
    return context.turn
