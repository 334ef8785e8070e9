"""What the loop needs from the rest of the harness."""

from typing import Protocol

from arreio.core.cancel import Cancel
from arreio.core.events import Emit
from arreio.core.messages import AssistantMessage, Message, ToolCall, ToolResult


class Transcript(Protocol):
    """Where each message is written before anything acts on it."""

    def append(self, record: Message) -> None: ...

    def mark_started(self, call: ToolCall) -> None: ...

    def answer_open_calls(self) -> list[ToolResult]: ...


class Caller(Protocol):
    """Whoever waits for the answer, follows the events, and may cancel."""

    answer: str
    emit: Emit
    cancel: Cancel


class Model(Protocol):
    """The model, with its limits, hooks and compaction. Either method may raise `Stopped`."""

    def next_reply(self) -> AssistantMessage:
        """Already in the transcript. May raise `GarbledCall`, `Runaway` or any other `ArreioError`."""

    def objection(self, answer: str) -> str | None:
        """Why the model may not stop yet, if there is a reason."""


class Gate(Protocol):
    """Decides whether a call may run, and runs it."""

    def company(self, call: ToolCall) -> tuple[str, int]:
        """The call's kind, and how many neighbours of that kind may run at once."""

    def run(self, call: ToolCall) -> ToolResult:
        """A failed or refused call is a result, not an exception."""
