"""The editor, as the threads of one conversation see it."""

import asyncio
import os
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from acp import RequestError, schema
from acp.interfaces import Client

from arreio.core.cancel import Cancel
from arreio.core.messages import JsonObject
from arreio.core.text import well_formed

SECONDS_FOR_A_BUFFER = 5


class Editor:
    """Each method waits for the editor. One that fails, or is gone, gives no answer."""

    def __init__(self, client: Client, files: schema.FileSystemCapabilities | None, session_id: str) -> None:
        self.cancel = Cancel()
        """The turn's, or the latest one's."""
        self._client, self._session_id = client, session_id
        self._files = files or schema.FileSystemCapabilities()
        self._loop = asyncio.get_running_loop()
        self._turn_began = 0
        self._buffers: dict[Path, tuple[str, int]] = {}
        """Each buffer's latest text, with the time of the file when that text was first seen."""
        self._unsaved: set[Path] = set()

    def begin_turn(self) -> Cancel:
        self.cancel, self._turn_began = Cancel(), time.time_ns()
        return self.cancel

    def send(self, update: JsonObject) -> None:
        checked = schema.SessionNotification.model_validate({"sessionId": self._session_id, "update": update})
        self._await(self._client.session_update(session_id=self._session_id, update=checked.update), Cancel())

    def choose(self, call: JsonObject, options: Sequence[tuple[str, str, str]]) -> str | None:
        """Each option is an id, a label and a kind."""
        asking = self._client.request_permission(
            session_id=self._session_id,
            tool_call=schema.ToolCallUpdate.model_validate(call),
            options=[
                schema.PermissionOption.model_validate({"optionId": key, "name": label, "kind": kind})
                for key, label, kind in options
            ],
        )
        chosen = getattr(getattr(self._await(asking, self.cancel), "outcome", None), "option_id", None)
        return next((key for key, _, _ in options if key == chosen), None)

    def buffer(self, path: Path) -> str | None:
        """Its text in the editor, unless that may only be a copy that has not caught up with the disk."""
        changed = os.stat(path).st_mtime_ns
        if not self._files.read_text_file or changed > self._turn_began:
            return None
        reading = self._client.read_text_file(session_id=self._session_id, path=str(path))
        if (answer := self._await(reading, self.cancel, SECONDS_FOR_A_BUFFER)) is None:
            return None
        text = well_formed(answer.content)
        if self._buffers.get(path, (None,))[0] != text:
            self._buffers[path] = text, changed
        if self._buffers[path][1] != changed:
            return None
        if text != path.read_text("utf-8-sig", "replace"):
            self._unsaved.add(path)
        return text

    def catch_up(self, path: Path) -> None:
        """After an edit. An editor reloads a changed file by itself, unless its buffer had changes."""
        if path in self._unsaved and self._files.write_text_file:
            self._unsaved.discard(path)
            with suppress(OSError, UnicodeError):
                content = path.read_bytes().decode()
                writing = self._client.write_text_file(
                    session_id=self._session_id, path=str(path), content=content
                )
                self._await(writing, self.cancel, SECONDS_FOR_A_BUFFER)

    def _await(self, work: Coroutine[Any, Any, Any], cancel: Cancel, seconds: float | None = None) -> Any:
        with suppress(RequestError, CancelledError, OSError, RuntimeError, ValueError):
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
            with cancel.waking(future.cancel):
                return future.result(seconds)
        return None
