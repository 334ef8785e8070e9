"""Stopping a reply that repeats itself without end, or thinks past its cap."""

from arreio.core.errors import Overthinking, Runaway
from arreio.core.events import Emit, Event, TextDelta, ThinkingDelta

MIN_CHARACTERS = 3000
MIN_DATA_CHARACTERS = 20_000
"""What stands in a code fence, or has no letters, may well repeat itself."""
MIN_REPEATS = 8
MAX_PERIOD = 2500
CHECK_EVERY = 250
CHARACTERS_PER_TOKEN = 5
"""More than is usual, so that a server that keeps the cap itself gets there first."""
_KEPT = max(MIN_DATA_CHARACTERS, MIN_REPEATS * MAX_PERIOD)


class Repeats:
    """Follows one text as it grows. Time and memory do not depend on what came long before."""

    def __init__(self) -> None:
        self._tail = ""
        self._new = ""
        self._fences = 0

    def are_endless_after(self, piece: str) -> bool:
        self._new += piece
        if len(self._new) < CHECK_EVERY:
            return False
        self._fences += (self._tail[-2:] + self._new).count("```")
        self._tail, self._new = (self._tail + self._new)[-_KEPT:], ""
        is_data = self._fences % 2 or not any(map(str.isalpha, self._tail[-MAX_PERIOD:]))
        return ends_in_repeats(self._tail, MIN_DATA_CHARACTERS if is_data else MIN_CHARACTERS)


def ends_in_repeats(text: str, characters: int) -> bool:
    end = text[-MIN_CHARACTERS // 2 :]
    if len(text) < characters or (earlier := text.rfind(end, 0, len(text) - 1)) < 0:
        return False
    period = len(text) - len(end) - earlier
    span = max(characters, MIN_REPEATS * period)
    return span <= len(text) and text[-span:-period] == text[period - span :]


def watching(emit: Emit, thinking_budget: int | None) -> Emit:
    """Passes a reply's events on, and raises `Runaway` at the one that goes too far."""
    prose, thinking, thought = Repeats(), Repeats(), 0

    def watch(event: Event) -> None:
        nonlocal thought
        if isinstance(event, ThinkingDelta):
            thought += len(event.text)
            if thinking.are_endless_after(event.text):
                raise Runaway("The model's thinking kept repeating itself")
            if thinking_budget and thought > thinking_budget * CHARACTERS_PER_TOKEN:
                raise Overthinking(
                    f"The model's thinking passed {thinking_budget} tokens (--thinking-budget)"
                )
        elif isinstance(event, TextDelta) and prose.are_endless_after(event.text):
            raise Runaway("The model's reply kept repeating itself")
        emit(event)

    return watch
