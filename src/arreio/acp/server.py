"""The agent's side of the protocol, version 1. The SDK checks and routes the messages."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from acp import RequestError, run_agent, schema
from acp.interfaces import Agent, Client
from msgspec.structs import replace

from arreio.acp.chat import Chat
from arreio.acp.editor import Editor
from arreio.acp.prompts import prompt_from
from arreio.acp.wire import Wire
from arreio.api import Session, SessionOptions, load_project, open_session
from arreio.conversations.index import summaries
from arreio.conversations.log import find_path
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted
from arreio.core.messages import JsonObject
from arreio.core.version import __version__

PROTOCOL_VERSION = 1
SESSIONS_ON_A_PAGE = 50
_INVALID_PARAMS, _FAILED, _NOT_FOUND = -32602, -32603, -32002
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "additionalDirectories": {}},
}
T = TypeVar("T")


async def serve(options: JsonObject, limits: SessionOptions) -> None:
    """Until the input ends. `options` are `load_project`'s."""
    wire, server = Wire(), EditorServer(options, limits)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, wire.end_input)
    try:
        await run_agent(cast(Agent, server), wire, use_unstable_protocol=True)
    finally:
        await asyncio.gather(*(_on_a_thread(each.close) for each in server.chats.values()))


async def _on_a_thread(work: Callable[[], T], code: int = _FAILED) -> T:
    """Not the default pool, which a few long turns would fill."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except (ArreioError, OSError, Interrupted) as error:
            future.set_exception(RequestError(code, str(error) or "Cancelled."))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class EditorServer:
    """Holds the conversations that one editor has open. The SDK fixes its methods' names."""

    def __init__(self, options: JsonObject, limits: SessionOptions) -> None:
        self.chats: dict[str, Chat] = {}
        self._options, self._limits = options, limits
        self._files: schema.FileSystemCapabilities | None = None
        self._chores: set[asyncio.Task[None]] = set()

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._files = client_capabilities.fs if client_capabilities else None
        about = {"name": "arreio", "title": "Arreio", "version": __version__}
        answer = {
            "protocolVersion": PROTOCOL_VERSION,
            "agentCapabilities": _CAPABILITIES,
            "agentInfo": about,
            "authMethods": [],
        }
        return schema.InitializeResponse.model_validate(answer)

    async def new_session(self, cwd: str, **more: Any) -> schema.NewSessionResponse:
        chat = await self._open(cwd, None, more)
        return schema.NewSessionResponse.model_validate(self._opened(chat) | {"sessionId": chat.session.id})

    async def load_session(self, cwd: str, session_id: str, **more: Any) -> schema.LoadSessionResponse:
        chat = await self._open(cwd, session_id, more)
        await _on_a_thread(chat.replay)
        return schema.LoadSessionResponse.model_validate(self._opened(chat))

    async def resume_session(self, cwd: str, session_id: str, **more: Any) -> schema.ResumeSessionResponse:
        return schema.ResumeSessionResponse.model_validate(
            self._opened(await self._open(cwd, session_id, more))
        )

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        chat = self._chat(session_id)
        del self.chats[session_id]
        await _on_a_thread(chat.close)
        return schema.CloseSessionResponse()

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor and not (cursor.isdecimal() and len(cursor) < 9):
            raise RequestError(_INVALID_PARAMS, "That cursor is not from this agent.")
        start, folder = int(cursor or 0), Path(_absolute(cwd)).resolve() if cwd else None
        end = start + SESSIONS_ON_A_PAGE
        found = await _on_a_thread(partial(summaries, folder, limit=end + 1))
        listed = [
            {
                "sessionId": each.id,
                "cwd": cwd or each.project,
                "title": each.title,
                "updatedAt": datetime.fromtimestamp(each.updated, UTC).isoformat(),
            }
            for each in found[start:end]
        ]
        return schema.ListSessionsResponse.model_validate(
            {"sessions": listed, "nextCursor": str(end) if found[end:] else None}
        )

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        await _on_a_thread(partial(self._chat(session_id).set_mode, mode_id), _INVALID_PARAMS)
        return schema.SetSessionModeResponse()

    async def set_config_option(
        self, config_id: str, session_id: str, value: object, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        chat = self._chat(session_id)
        if config_id == "mode":
            await self.set_session_mode(session_id, str(value))
        elif config_id == "model":
            await self._alone(chat, lambda _: chat.set_model(str(value)))
        else:
            raise RequestError(_INVALID_PARAMS, "The options are mode and model.")
        return schema.SetSessionConfigOptionResponse.model_validate(
            {"configOptions": chat.state()["configOptions"]}
        )

    async def prompt(self, session_id: str, prompt: Sequence[Any], **_: Any) -> schema.PromptResponse:
        chat = self._chat(session_id)
        reason = await self._alone(chat, lambda cancel: chat.play(prompt_from(prompt), cancel))
        return schema.PromptResponse.model_validate({"stopReason": reason})

    async def cancel(self, session_id: str, **_: Any) -> None:
        if chat := self.chats.get(session_id):
            chat.editor.cancel.set()

    def _chat(self, session_id: str) -> Chat:
        if session_id not in self.chats:
            raise RequestError(_NOT_FOUND, f"No conversation {session_id[:80]!r} is open. Load it first.")
        return self.chats[session_id]

    async def _alone(self, chat: Chat, work: Callable[[Cancel], T]) -> T:
        if not chat.busy.acquire(blocking=False):
            raise RequestError(_INVALID_PARAMS, "This conversation is busy. Wait for it, or cancel it.")
        cancel = chat.editor.begin_turn()

        def run() -> T:
            try:
                return work(cancel)
            finally:
                chat.busy.release()

        try:
            return await _on_a_thread(run)
        except asyncio.CancelledError:  # The editor withdrew the request.
            cancel.set()
            raise

    async def _open(self, cwd: str, session_id: str | None, more: JsonObject) -> Chat:
        if session_id is not None:
            session_id = (await _on_a_thread(partial(find_path, session_id), _NOT_FOUND)).stem
            if session_id in self.chats:
                await self.close_session(session_id)
        servers = dict(map(_server, more.get("mcp_servers") or ()))
        options: JsonObject = self._options | {
            "mcp_servers": [*self._options["mcp_servers"], *([{"mcpServers": servers}] if servers else [])],
            "add_dirs": [
                *self._options["add_dirs"],
                *map(_absolute, more.get("additional_directories") or ()),
            ],
        }
        folder = _absolute(cwd)

        def reopen(old: Session) -> Session:
            has_a_log = old.inspector.overview().log.exists()
            limits = self._limits if has_a_log else replace(self._limits, new_id=old.id)
            return open_session(load_project(folder, **options), limits, old.id if has_a_log else False)

        def first() -> Session:
            session = open_session(load_project(folder, **options), self._limits, session_id or False)
            with suppress(ArreioError):  # The first prompt will say why, or fetch a model.
                session.connect_if_at_hand()
            return session

        session = await _on_a_thread(first)
        chat = self.chats[session.id] = Chat(session, Editor(self._client, self._files, session.id), reopen)
        return chat

    def _opened(self, chat: Chat) -> JsonObject:
        async def offer_commands() -> None:
            await asyncio.sleep(0.05)  # An editor drops updates for a conversation that it does not know yet.
            await _on_a_thread(chat.offer_commands)

        self._chores.add(chore := asyncio.create_task(offer_commands()))
        chore.add_done_callback(self._chores.discard)
        return chat.state()


def _absolute(path: str) -> str:
    if not os.path.isabs(path) or "\0" in path:
        raise RequestError(_INVALID_PARAMS, f"{path[:200]!r} is no absolute path.")
    return path


def _server(given: Any) -> tuple[str, JsonObject]:
    if hasattr(given, "command"):
        return given.name, {
            "command": given.command,
            "args": given.args,
            "env": {each.name: each.value for each in given.env},
        }
    if not hasattr(given, "url"):
        raise RequestError(_INVALID_PARAMS, f"The MCP server {given.name} needs a command or a URL.")
    return given.name, {
        "type": given.type,
        "url": given.url,
        "headers": {each.name: each.value for each in given.headers},
    }
