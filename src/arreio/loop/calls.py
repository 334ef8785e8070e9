"""Running one reply's calls: in order, with neighbouring read-only calls side by side."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.events import Emit
from arreio.core.messages import ToolCall, ToolResult
from arreio.loop.ports import Gate, History

MAX_SIDE_BY_SIDE = 8
SECONDS_TO_WIND_DOWN = 0.8
"""How long an interrupted tool has to hand in its partial output."""


def run_calls(
    calls: Sequence[ToolCall], gate: Gate, history: History, emit: Emit, cancel: Cancel
) -> list[ToolResult]:
    """Each call is logged before it starts, and results are logged in the order of the calls."""
    results = []
    for batch in _batches(calls, gate):
        cancel.check()
        for call in batch:
            history.mark_started(call)
        for task in [ThreadTask(partial(gate.run, call, emit, cancel)) for call in batch]:
            results.append(task.result(cancel, SECONDS_TO_WIND_DOWN))
            history.append(results[-1])
    cancel.check()
    return results


def _batches(calls: Sequence[ToolCall], gate: Gate) -> Iterator[list[ToolCall]]:
    for read_only, group in groupby(calls, gate.is_read_only):
        neighbours = list(group)
        size = MAX_SIDE_BY_SIDE if read_only else 1
        for start in range(0, len(neighbours), size):
            yield neighbours[start : start + size]
