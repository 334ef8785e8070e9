"""The hooks that run inside Arreio: one that asks the model, and one that calls an MCP tool."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted, ToolError
from arreio.core.messages import JsonObject, Usage
from arreio.core.question import Question
from arreio.core.stopping import Stopped
from arreio.hooks.config import Hook
from arreio.hooks.handlers import HandlerRun
from arreio.mcp.hub import Hub
from arreio.providers.model import ChatModel

SYSTEM = (
    'You judge one event for a hook. Reply {"ok": true} to let it go on, or {"ok": false, "reason": "…"}.'
)
_VERDICT = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}, "reason": {"type": "string"}},
    "required": ["ok", "reason"],
    "additionalProperties": False,
}


def run_inside(
    model: ChatModel, hub: Hub, count: Callable[[Usage], None], hook: Hook, given: JsonObject, cancel: Cancel
) -> HandlerRun:
    limited = Cancel()
    timer = threading.Timer(hook.seconds, limited.set)
    timer.daemon = True
    timer.start()
    try:
        with limited.following(cancel):
            if hook.handler.type == "mcp_tool":
                return _call_tool(hub, hook, given, limited)
            return _ask_model(model, count, hook, given, limited)
    except Interrupted:
        cancel.check()
        return HandlerRun(None, stderr=f"timed out after {hook.seconds:g} s")
    except (ArreioError, ToolError, Stopped) as error:
        return HandlerRun(None, stderr=f"failed: {error}")
    finally:
        timer.cancel()


def _ask_model(
    model: ChatModel, count: Callable[[Usage], None], hook: Hook, given: JsonObject, cancel: Cancel
) -> HandlerRun:
    event = json.dumps(given, ensure_ascii=False)[: model.info.window]
    prompt = hook.handler.prompt
    text = prompt.replace("$ARGUMENTS", event) if "$ARGUMENTS" in prompt else f"{prompt}\n\n{event}"
    reply = model.ask(
        Question(SYSTEM, text, schema=_VERDICT if model.info.enforces_schema else None, max_tokens=400),
        cancel,
    )
    count(reply.usage)
    with suppress(ValueError, LookupError, RecursionError):
        said = json.JSONDecoder().raw_decode(reply.text, reply.text.index("{"))[0]
        is_ok = said["ok"] if "ok" in said else said["decision"] not in ("block", "deny")
        return HandlerRun(
            0, "" if is_ok is True else json.dumps({"decision": "block", "reason": said.get("reason")})
        )
    return HandlerRun(None, stderr="got no verdict from the model")


def _call_tool(hub: Hub, hook: Hook, given: JsonObject, cancel: Cancel) -> HandlerRun:
    def field(found: re.Match[str]) -> str:
        value: Any = given
        for key in found[1].split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    arguments = {
        key: re.sub(r"\$\{([\w.]+)\}", field, each) if isinstance(each, str) else each
        for key, each in hook.handler.input.items()
    }
    output = hub.connection(hook.handler.server).request(
        "call_tool", hook.handler.tool, arguments, cancel=cancel
    )
    return HandlerRun(1, stderr=output.text) if output.is_error else HandlerRun(0, output.text.strip())
