"""What the loop needs from the rest of the harness."""

from collections.abc import Sequence
from typing import Protocol

from arreio.core.cancel import Cancel
from arreio.core.errors import ContextOverflow
from arreio.core.events import Emit
from arreio.core.messages import AssistantMessage, Message, ToolCall, ToolResult


class History(Protocol):
    messages: list[Message]

    def append(self, record: Message) -> None: ...

    def mark_started(self, call: ToolCall) -> None: ...

    def answer_open_calls(self) -> list[ToolResult]: ...


class Model(Protocol):
    def reply(self, messages: Sequence[Message], emit: Emit, cancel: Cancel) -> AssistantMessage:
        """May raise `ContextOverflow`, `GarbledCall`, `Interrupted` or any other `ArreioError`."""


class Gate(Protocol):
    def is_read_only(self, call: ToolCall) -> bool: ...

    def run(self, call: ToolCall, emit: Emit, cancel: Cancel) -> ToolResult:
        """A failed or refused call is a result, not an exception."""


class Supervisor(Protocol):
    """Compaction and hooks. Any of these may raise to end the run."""

    def before_request(self, emit: Emit, cancel: Cancel) -> None: ...

    def make_room(self, overflow: ContextOverflow, emit: Emit, cancel: Cancel) -> None:
        """Shortens the history, or raises."""

    def objection(self, answer: str, emit: Emit, cancel: Cancel) -> str | None:
        """Why the model may not stop yet, if there is a reason."""
