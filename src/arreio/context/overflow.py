"""Making room when the server says that a request does not fit."""

from arreio.core.errors import ArreioError, ContextOverflow
from arreio.core.events import Emit, Notice
from arreio.core.messages import ToolResult
from arreio.core.text import counted
from arreio.sessions.conversation import Conversation
from arreio.sessions.records import ResultsShrunk
from arreio.storage.outputs import OutputStore

POINTER = "[Removed to fit the window. Saved in "
IMAGE_CHARACTERS = 4000
WORTH_REMOVING = 300


def shrink_results(
    conversation: Conversation, outputs: OutputStore, overflow: ContextOverflow, emit: Emit
) -> None:
    """Swap the older half of the tool output for pointers. One large step breaks the cache once."""
    results = [
        message
        for message in conversation.messages
        if isinstance(message, ToolResult)
        and _size(message) > WORTH_REMOVING
        and not message.output.startswith(POINTER)
    ]
    if not results:
        raise ArreioError(
            f"{overflow} No tool output is left to remove. "
            "Shorten the prompt, start a new conversation, or raise the window (--context-window)."
        )
    to_free = sum(map(_size, results)) / 2
    pointers = {}
    for result in results:
        pointers[result.call_id] = f"{POINTER}{outputs.save(result.output)}]"
        to_free -= _size(result)
        if to_free <= 0:
            break
    conversation.append(ResultsShrunk(pointers))
    emit(Notice(f"The window is full. Moved {counted(len(pointers), 'tool result')} out of it."))


def _size(result: ToolResult) -> int:
    return len(result.output) + IMAGE_CHARACTERS * len(result.images)
