"""The stdio transport over a socket, for a server that something else started, as in a sandbox."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, TextIO

import anyio
from mcp import types
from mcp.shared.message import SessionMessage

MAX_LINE_BYTES = 20_000_000
MAX_ERROR_BYTES = 1_000_000


@asynccontextmanager
async def channel_client(channel: socket.socket, errors: TextIO) -> AsyncIterator[tuple[Any, Any]]:
    """The server's stderr may share the socket: a line that is not a message goes to `errors`."""
    reader, writer = await asyncio.open_unix_connection(sock=channel.dup(), limit=MAX_LINE_BYTES)
    to_client, received = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    sent, from_client = anyio.create_memory_object_stream[SessionMessage](0)

    async def read() -> None:
        # A line over the limit raises ValueError, which ends the connection like any other fault.
        with to_client, suppress(OSError, ValueError, anyio.BrokenResourceError):
            while line := await reader.readline():
                try:
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValueError:
                    if errors.tell() < MAX_ERROR_BYTES:
                        errors.write(line.decode(errors="replace"))
                        errors.flush()
                else:
                    await to_client.send(SessionMessage(message))

    async def write() -> None:
        async for each in from_client:
            with suppress(OSError):  # The reader reports the end.
                writer.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
                await writer.drain()

    with received, sent, from_client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            try:
                yield received, sent
            finally:
                tasks.cancel_scope.cancel()
                writer.transport.abort()
