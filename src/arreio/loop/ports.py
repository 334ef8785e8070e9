"""What the loop needs from the rest of the harness."""

from collections.abc import Sequence
from typing import Protocol

from arreio.core.cancel import Cancel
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
