"""Two of the three ways to add to the agent: an aid, and a check to reach. `Strategy` is in playbook.py."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.messages import JsonObject, Section, ToolCall
from arreio.core.preamble import Preamble
from arreio.core.tools import ToolOutput

Checkpoint = TypeVar("Checkpoint")


class Extension(Protocol):
    """Adds to a prompt or a tool result, or holds an answer back. It lives for one actor's turn.

    Each method does nothing by default. Extensions are asked in the order of their registry.
    """

    def applies(self) -> bool:
        """Asked before each use, since the profile and the mode can change within a turn."""
        return True

    def opening(self) -> Sequence[Section]:
        """What travels with the prompt."""
        return ()

    def news(self) -> str | None:
        """What the model must be told before its next step."""
        return None

    def adjust(self, preamble: Preamble) -> Preamble:
        """For the next request. Changing the prompt or the tools costs the server's cache."""
        return preamble

    def doubt(self, call: ToolCall) -> str | None:
        """Why a call that the mode alone would allow needs the user's approval."""
        return None

    def before_call(self, call: ToolCall) -> ToolOutput | None:
        """The call has passed the gate. An output stands in for it, and it does not run."""
        return None

    def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        return output

    def objection(self, answer: str) -> str | None:
        """Why the model may not stop yet. The first objection counts. May raise `Stopped`."""
        return None

    def last_word(self) -> str | None:
        """The turn is ending early. What the user should know beside the reason."""
        return None

    def finish(self) -> None:
        """The turn is over, however it ended."""
        return


class Goal(Protocol[Checkpoint]):
    """A state of the files that code can check. The model's word never reaches it."""

    name: str

    def check(self, cancel: Cancel) -> list[str]:
        """What still fails, in words for the model. Nothing, once the goal is reached."""

    def checkpoint(self) -> Checkpoint:
        """Keep the files as they are now."""

    def restore(self, checkpoint: Checkpoint) -> None: ...


class Shape(Struct, frozen=True):
    """What a typed result must look like."""

    schema: JsonObject
    read: Callable[[str], object]
    """From JSON text to the value. Raises `ValueError` with what does not fit."""
