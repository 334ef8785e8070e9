"""Running one reply's calls: in order, and side by side where the gate allows it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.messages import ToolCall, ToolResult
from arreio.loop.ports import Gate, Transcript

SECONDS_TO_WIND_DOWN = 0.8
"""How long an interrupted tool has to hand in its partial output."""


def run_calls(
    calls: Sequence[ToolCall], gate: Gate, transcript: Transcript, cancel: Cancel
) -> list[ToolResult]:
    """Each call is logged before it starts, and results are logged in the order of the calls."""
    results = []
    for batch in _batches(calls, gate):
        cancel.check()
        for call in batch:
            transcript.mark_started(call)
        for task in [ThreadTask(partial(gate.run, call)) for call in batch]:
            results.append(task.result(cancel, SECONDS_TO_WIND_DOWN))
            transcript.append(results[-1])
    cancel.check()
    return results


def _batches(calls: Sequence[ToolCall], gate: Gate) -> Iterator[list[ToolCall]]:
    for (_, size), group in groupby(calls, gate.company):
        neighbours = list(group)
        for start in range(0, len(neighbours), size):
            yield neighbours[start : start + size]
