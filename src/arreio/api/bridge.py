"""A blocking stream of events as an async one. There is no second loop, only this."""

import asyncio
import weakref
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from arreio.core.cancel import Cancel
from arreio.core.events import Event
from arreio.tools.typed import CALLERS_LOOP


def as_async(events: Generator[Event, None, None], cancel: Cancel) -> AsyncGenerator[Event, None]:
    """Cancelling the task, or dropping the stream, sets `cancel`."""
    stream = _pull(events, cancel)
    # asyncio closes a dropped generator only later, and by then the next run may have been refused.
    weakref.finalize(stream, cancel.set)
    return stream


async def _pull(events: Generator[Event, None, None], cancel: Cancel) -> AsyncGenerator[Event, None]:
    loop, context = asyncio.get_running_loop(), copy_context()
    context.run(CALLERS_LOOP.set, loop)
    # A thread of its own: the default pool is small, and `close` must come after the `next` that is waiting.
    thread = ThreadPoolExecutor(1)
    try:
        while event := await loop.run_in_executor(thread, lambda: context.run(next, events, None)):
            yield event
    finally:
        cancel.set()
        closed = loop.run_in_executor(thread, events.close)
        thread.shutdown(wait=False)
        await asyncio.shield(closed)
