"""Connecting to Temporal, and running blocking work as an activity."""

import asyncio
import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import activity
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.text import shorten

T = TypeVar("T")
CONNECT_SECONDS = 8
HEARTBEAT_SECONDS = 0.5
WORKER_OPTIONS: dict[str, Any] = {"max_heartbeat_throttle_interval": timedelta(seconds=15)}
"""Temporal Cloud bills each heartbeat that is sent. Cancellation reaches an activity with one's reply."""


async def connect(address: str) -> Client:
    """The namespace, TLS and the API key come from Temporal's own variables and profile."""
    logging.getLogger("temporalio").addHandler(logging.NullHandler())  # Its tracebacks would go to stderr.
    try:
        options = ClientConfig.load_client_connect_config() | {"target_host": address}
        async with asyncio.timeout(CONNECT_SECONDS):
            client = await Client.connect(**options, runtime=Runtime(telemetry=TelemetryConfig(logging=None)))
            await client.count_workflows("WorkflowId = ''")  # Also tries the namespace and the key.
    except (RuntimeError, RPCError, TimeoutError, ValueError, OSError) as error:
        raise ArreioError(
            f"Cannot use Temporal at {address} ({shorten(str(error), 200) or 'it does not answer'}). "
            "Start one with `temporal server start-dev`, "
            "or check TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS."
        ) from error
    return client


async def beating(
    work: Callable[[], T],
    cancel: Cancel | None,
    report: Callable[[BaseException], None],
    stage: Callable[[], str] = str,
) -> T:
    """Runs `work` on a thread, with heartbeats. An error's text goes to `report`, not to the history."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        while not task.done():
            activity.heartbeat(stage())
            await asyncio.wait([task], timeout=HEARTBEAT_SECONDS)
    except asyncio.CancelledError:
        if cancel:
            cancel.set()
        await asyncio.wait([task])
        task.exception()
        raise
    if error := task.exception():
        report(error)
        raise ApplicationError("It failed. The output of the process that ran it says why.") from None
    return task.result()
