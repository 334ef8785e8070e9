"""Noticing that a model has stopped getting anywhere."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from arreio.core.hashing import blake2b
from arreio.core.messages import ToolCall, ToolResult
from arreio.core.stopping import Stopped

WARN_AT_REPEAT = 2
STOP_AT_REPEAT = 4
MAX_SETBACKS = 3

REPEAT_WARNING = (
    "You already made this call and got the same result. Do something different, or give your answer."
)


class Watch:
    """Follows one turn. Any new call or result counts as progress and clears the count of repeats."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._repeats: Counter[bytes] = Counter()
        self._setbacks = 0

    def needs_warning(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> bool:
        """Record a step's calls. Raises `Stopped` when they go on repeating after a warning."""
        self._setbacks = 0
        marks = {_fingerprint(call, result) for call, result in zip(calls, results, strict=True)}
        if not marks <= self._seen:
            self._seen |= marks
            self._repeats.clear()
            return False
        self._repeats.update(marks)
        repeats = max(self._repeats[mark] for mark in marks)
        if repeats >= STOP_AT_REPEAT:
            raise _stalled(f"The model kept repeating the same {calls[0].name} call with the same result.")
        return repeats == WARN_AT_REPEAT

    def setback(self, what_happened: str) -> None:
        """Record a reply that was of no use. Raises `Stopped` after several in a row."""
        self._setbacks += 1
        if self._setbacks > MAX_SETBACKS:
            raise _stalled(f"{what_happened}, {self._setbacks} times in a row.")


def _stalled(cause: str) -> Stopped:
    return Stopped("stalled", f"{cause} Rephrase the request, or try another model.")


def _fingerprint(call: ToolCall, result: ToolResult) -> bytes:
    # A model may reword its `description` of a command while repeating the command.
    arguments = {key: value for key, value in call.arguments.items() if key != "description"}
    step = (call.name, arguments, result.output, result.images)
    return blake2b(msgspec.json.encode(step, order="sorted"), digest_size=16).digest()
