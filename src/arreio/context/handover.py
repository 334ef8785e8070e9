"""What stands in for the history after a summary. The harness writes all but the summary itself."""

from collections.abc import Iterable, Sequence

from arreio.context import environment
from arreio.context.budget import CHARACTERS_PER_TOKEN, estimate
from arreio.conversations.ledger import Ledger
from arreio.core.messages import AssistantMessage, Message, Section, UserMessage
from arreio.core.text import shorten

EARLIER_REQUESTS = 8
CHANGED_FILES = 30

SUMMARY_REQUEST = (
    "Pause. The history is about to be cleared. In at most {words} words, and without calling a tool, "
    "summarise the work so far: what is done, what you learned, and the next step."
)


def recent_calls(messages: Sequence[Message]) -> str:
    """A stand-in for a model that gives no summary."""
    calls = [call for each in messages if isinstance(each, AssistantMessage) for call in each.calls][-8:]
    return "Your last calls: " + "; ".join(shorten(f"{call.name} {call.arguments}", 100) for call in calls)


def handover(ledger: Ledger, summary: str, changed: Iterable[str], window: int) -> UserMessage:
    *earlier, current = ledger.requests
    parts = ["The earlier conversation was summarised to save space."]
    if earlier:
        lines = [
            f"- {'done' if each.is_done else 'dropped'}: {shorten(each.message.text, min(window // 60, 500))}"
            for each in earlier[-EARLIER_REQUESTS:]
        ]
        parts.append("\n".join(["Earlier requests. Do not redo them:", *lines]))
    parts.append(f"Summary:\n{summary}")
    if names := list(dict.fromkeys([*ledger.changed_files, *changed])):
        more = f" and {len(names) - CHANGED_FILES} more" if len(names) > CHANGED_FILES else ""
        parts.append(f"Files changed: {', '.join(names[-CHANGED_FILES:])}{more}")
    if ledger.folder:
        parts.append(f"The shell is in {ledger.folder}")
    if ledger.todos:
        parts.append(f"To-do list:\n{ledger.todos}")
    kept, dropped = _sections_that_fit(ledger, window)
    if dropped:
        parts.append(f"No longer shown; load again if needed: {shorten(', '.join(dropped), 400)}")
    heading = "The last request, now done" if current.is_done else "The current request"
    parts.append(f"{heading}:\n{current.message.text}")
    return UserMessage("\n\n".join(parts), current.message.images, from_harness=True, kept=kept)


def _sections_that_fit(ledger: Ledger, window: int) -> tuple[tuple[Section, ...], list[str]]:
    """The current request's always stay. The rest share a quarter of the window, newest first."""
    always = {environment.SOURCE, *(section.source for section in ledger.requests[-1].message.kept)}
    room, dropped = window // 4, []
    for section in reversed(ledger.kept.values()):
        if section.source not in always:
            if estimate(section.text) > room:
                dropped.append(section.source)
            else:
                room -= estimate(section.text)
    return tuple(each for each in ledger.kept.values() if each.source not in dropped), dropped


def summary_characters(window: int) -> int:
    return min(window // 12, 2000) * CHARACTERS_PER_TOKEN
