"""What a run tells its front end. Each event is also one line of `--output-format stream-json`.

New event types and fields may appear in any release: ignore those you do not know.
"""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, field

from arreio.core.errors import EXIT_DECIDE, EXIT_ERROR, EXIT_INTERRUPTED, EXIT_OK
from arreio.core.messages import JsonObject, ToolMode, Usage
from arreio.core.verdicts import OpenEntry

Status = Literal[
    "done",
    "max_turns",
    "max_time",
    "max_tokens",
    "max_cost",
    "invalid_result",
    "stalled",
    "failed",
    "refused",
    "needs_approval",
    "needs_answer",
    "needs_review",
    "halted",
    "interrupted",
    "error",
]


class RunStarted(Struct, frozen=True, tag="run_started"):
    """The model is connected, and the turn begins."""

    session_id: str
    provider: str
    model: str
    context_window: int
    tool_mode: ToolMode


class StepStarted(Struct, frozen=True, tag="step_started"):
    """A request goes to the model. Steps count from 1 in each turn."""

    step: int


class ReplyStarted(Struct, frozen=True, tag="reply_started"):
    """The server has read the prompt, and the model is writing."""


class TextDelta(Struct, frozen=True, tag="text_delta"):
    """The next piece of the model's text."""

    text: str


class ThinkingDelta(Struct, frozen=True, tag="thinking_delta"):
    """The next piece of the model's thinking."""

    text: str


class Retrying(Struct, frozen=True, tag="retrying"):
    """The request goes again. Deltas since the step started are void."""

    reason: str
    seconds: float


class ReplyFinished(Struct, frozen=True, tag="reply_finished"):
    """A whole reply, and what it cost."""

    text: str
    thinking: str
    has_calls: bool
    usage: Usage


class ToolStarted(Struct, frozen=True, tag="tool_started"):
    """A call has reached the gate, which may yet refuse it."""

    call_id: str
    name: str
    arguments: JsonObject


class ApprovalRequested(Struct, frozen=True, tag="approval_requested"):
    """Answer with `Agent.answer` before taking the next event. Otherwise the call is refused."""

    call_id: str
    name: str
    arguments: JsonObject
    reason: str
    always: tuple[str, ...] = ()
    """The allow rules that `always` saves, and `conversation` lends. With none, both are `once`."""
    diff: str | None = None


class QuestionAsked(Struct, frozen=True, tag="question_asked"):
    """The model asks the user. Answer with `Agent.reply` before taking the next event, or the run ends."""

    call_id: str
    question: str
    choices: tuple[str, ...] = ()


class ToolProgress(Struct, frozen=True, tag="tool_progress"):
    """A running command's latest output. A flood is sampled, so this is for display only."""

    call_id: str
    text: str


class ToolFinished(Struct, frozen=True, tag="tool_finished"):
    """A call's result, also when it failed or was refused."""

    call_id: str
    name: str
    output: str
    """What the model reads."""
    is_error: bool
    diff: str | None = None
    """For display only; costs no tokens."""


class HookFinished(Struct, frozen=True, tag="hook_finished"):
    """One hook has run."""

    event: str
    hook: str
    status: str
    """`ok`, `blocked` or `failed`."""
    message: str


class Compacted(Struct, frozen=True, tag="compacted"):
    """The history was shortened to fit the window."""

    method: Literal["pointers", "summary"]
    tokens_before: int
    tokens_after: int


class Notice(Struct, frozen=True, tag="notice"):
    """Something that the user should know. The model does not see it."""

    text: str


class Progress(Struct, frozen=True, tag="progress"):
    """A download or a conversion, in bytes."""

    label: str
    done: int
    total: int


class Result(Struct, frozen=True, tag="result"):
    """How a run ended. Always the last event."""

    status: Status
    exit_code: int
    answer: str = field(default="", name="result")
    reason: str = ""
    """Why the run stopped short, and what to do. Empty when it is done."""
    session_id: str | None = None
    num_turns: int = 0
    usage: Usage = Usage()
    unapproved: tuple[ApprovalRequested, ...] = ()
    """The calls that were refused because nobody answered."""
    open_entries: tuple[OpenEntry, ...] = ()
    """The verdict entries that still await a decision."""
    output: Any = field(default=None, name="structured_output")
    """The validated value, if a type or a schema was given."""
    changed_files: tuple[str, ...] = ()
    """Made, changed or removed. Relative to the project, where they are inside it."""
    duration_ms: int = 0


def exit_code_for(status: Status) -> int:
    return {"done": EXIT_OK, "error": EXIT_ERROR, "interrupted": EXIT_INTERRUPTED}.get(status, EXIT_DECIDE)


Event = (
    RunStarted
    | StepStarted
    | ReplyStarted
    | TextDelta
    | ThinkingDelta
    | Retrying
    | ReplyFinished
    | ToolStarted
    | ApprovalRequested
    | QuestionAsked
    | ToolProgress
    | ToolFinished
    | HookFinished
    | Compacted
    | Notice
    | Progress
    | Result
)
Request = ApprovalRequested | QuestionAsked
Emit = Callable[[Event], None]
