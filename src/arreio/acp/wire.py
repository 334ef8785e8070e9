"""JSON-RPC lines over the process's own input and output, which nothing else may then touch."""

import asyncio
import json
import os
import threading
from contextlib import suppress
from typing import Any

from arreio.core.messages import JsonObject
from arreio.storage.files import write_all

MAX_LINE_BYTES = 50_000_000
_PARSE_ERROR, _INVALID_REQUEST = -32700, -32600


class Wire:
    """The SDK's transport. Its own passes over a malformed line, where a client is owed an error."""

    def __init__(self) -> None:
        self._input, self._output = open(os.dup(0), "rb"), open(os.dup(1), "wb", buffering=0)  # noqa: SIM115
        os.dup2(2, 1)  # A library or a child that prints must not corrupt the stream.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._loop = asyncio.get_running_loop()
        self._received: asyncio.Queue[JsonObject | None] = asyncio.Queue()
        self._writing = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()

    async def send(self, message: JsonObject) -> None:
        self._write(message)

    async def receive(self) -> JsonObject | None:
        return await self._received.get()

    async def close(self) -> None:
        self.end_input()

    def end_input(self) -> None:
        self._received.put_nowait(None)

    def _write(self, message: JsonObject) -> None:
        line = json.dumps(message, ensure_ascii=False, separators=(",", ":"), default=str).encode(
            errors="replace"
        )
        with self._writing:
            write_all(self._output, line + b"\n")

    def _read(self) -> None:
        with suppress(OSError, RuntimeError):
            while line := self._input.readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    while line and not line.endswith(b"\n"):
                        line = self._input.readline(MAX_LINE_BYTES)
                    self._refuse(None, _INVALID_REQUEST, "A message may have 50 MB.")
                elif line.strip():
                    self._take(line)
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(self.end_input)

    def _take(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._refuse(None, _PARSE_ERROR, "That line is not JSON.")
            return
        fields: JsonObject = message if isinstance(message, dict) else {}
        has_usable_id = type(fields.get("id")) in (str, int, type(None))
        is_a_response = (
            "id" in fields
            and "method" not in fields
            and ("result" in fields or isinstance(fields.get("error"), dict))
        )
        if has_usable_id and (isinstance(fields.get("method"), str) or is_a_response):
            self._loop.call_soon_threadsafe(self._received.put_nowait, fields)
        else:
            self._refuse(
                fields.get("id") if has_usable_id else None, _INVALID_REQUEST, "That is no JSON-RPC message."
            )

    def _refuse(self, request_id: Any, code: int, text: str) -> None:
        self._write({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}})
