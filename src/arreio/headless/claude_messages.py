"""A turn's events as the messages that `claude -p --output-format stream-json` prints."""

import os
from collections.abc import Iterator

from arreio.api import Session
from arreio.core import events
from arreio.core.messages import JsonObject, Usage
from arreio.core.text import well_formed
from arreio.core.version import __version__

_SUBTYPES = {
    "max_turns": "error_max_turns",
    "max_cost": "error_max_budget_usd",
    "invalid_result": "error_max_structured_output_retries",
    # The model has answered. What awaits a decision is in Arreio's own fields.
    **dict.fromkeys(("done", "needs_approval", "needs_review"), "success"),
}
_REFUSALS = ("Refused", "Not run: it needs approval")


class ClaudeMessages:
    """Follows the events, so that it can also add Claude Code's fields to Arreio's own result."""

    def __init__(self, has_partials: bool) -> None:
        self.session: Session | None = None
        self._has_partials = has_partials
        self._model = ""
        self._open_calls: dict[str, events.ToolStarted] = {}
        self._denials: list[JsonObject] = []
        self._last_text = ""
        self._is_writing = False

    def follow(self, event: events.Event) -> None:
        if isinstance(event, events.RunStarted):
            self._model, self._denials, self._last_text = event.model, [], ""
        elif isinstance(event, events.ToolStarted):
            self._open_calls[event.call_id] = event
        elif isinstance(event, events.ToolFinished):
            call = self._open_calls.pop(event.call_id, None)
            if call and event.is_error and event.output.startswith(_REFUSALS):
                self._denials.append(
                    {"tool_name": call.name, "tool_use_id": call.call_id, "tool_input": call.arguments}
                )

    def result_fields(self, result: events.Result) -> JsonObject:
        subtype = _SUBTYPES.get(result.status, "error_during_execution")
        return {
            "subtype": subtype,
            "is_error": subtype != "success",
            "total_cost_usd": result.usage.cost_usd or 0,
            "permission_denials": self._denials,
        }

    def messages(self, event: events.Event) -> Iterator[JsonObject]:
        session_id = self.session.id if self.session else ""
        for message in self._bodies(event):
            yield message | {"session_id": session_id, "uuid": _uuid()}

    def _bodies(self, event: events.Event) -> Iterator[JsonObject]:
        match event:
            case events.RunStarted():
                yield self._opening()
            case events.TextDelta() if self._has_partials:
                yield from self._partial(event.text)
            case events.Retrying():
                yield from self._end_partials()
            case events.ReplyFinished():
                yield from self._end_partials()
                self._last_text = event.text
                if event.thinking:
                    yield self._assistant({"type": "thinking", "thinking": event.thinking, "signature": ""})
                if event.text.strip():
                    yield self._assistant({"type": "text", "text": event.text}, event.usage)
            case events.ToolStarted():
                block: JsonObject = {
                    "type": "tool_use",
                    "id": event.call_id,
                    "name": event.name,
                    "input": event.arguments,
                }
                yield self._assistant(block) | self._parent(event.name)
            case events.ToolFinished():
                block = {
                    "type": "tool_result",
                    "tool_use_id": event.call_id,
                    "content": event.output,
                    "is_error": event.is_error,
                }
                yield {"type": "user", "message": {"role": "user", "content": [block]}} | self._parent(
                    event.name
                )
            case events.Compacted():
                about = {"trigger": "auto", "pre_tokens": event.tokens_before}
                yield {"type": "system", "subtype": "compact_boundary", "compact_metadata": about}
            case events.Result():
                yield from self._end_partials()
                if event.answer.strip() and not event.answer.endswith(self._last_text or "\0"):
                    yield self._assistant({"type": "text", "text": event.answer})
                yield self._result(event)

    def _opening(self) -> JsonObject:
        assert self.session
        return {
            "type": "system",
            "subtype": "init",
            "cwd": well_formed(str(self.session.project.folder)),
            "model": self._model,
            "permissionMode": self.session.mode,
            "apiKeySource": "none",
            "arreio_version": __version__,
            **self.session.inspector.offerings(),
        }

    def _parent(self, name: str) -> JsonObject:
        """Events do not say whose call it is. With one subagent at work, it can only be that one's."""
        agents = [key for key, call in self._open_calls.items() if call.name in ("Agent", "Task")]
        return {"parent_tool_use_id": agents[-1] if agents and name not in ("Agent", "Task") else None}

    def _message(self, blocks: list[JsonObject], usage: Usage | None = None) -> JsonObject:
        identity = {
            "id": f"msg_{os.urandom(12).hex()}",
            "type": "message",
            "role": "assistant",
            "model": self._model,
        }
        return identity | {"content": blocks, "stop_reason": None, "usage": _usage(usage or Usage())}

    def _assistant(self, block: JsonObject, usage: Usage | None = None) -> JsonObject:
        return {"type": "assistant", "message": self._message([block], usage), "parent_tool_use_id": None}

    def _partial(self, text: str) -> Iterator[JsonObject]:
        if not self._is_writing:
            self._is_writing = True
            yield _stream_event("message_start", message=self._message([]))
            yield _stream_event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        yield _stream_event("content_block_delta", index=0, delta={"type": "text_delta", "text": text})

    def _end_partials(self) -> Iterator[JsonObject]:
        if self._is_writing:
            self._is_writing = False
            yield _stream_event("content_block_stop", index=0)
            yield _stream_event("message_stop")

    def _result(self, result: events.Result) -> JsonObject:
        fields = self.result_fields(result)
        return {
            "type": "result",
            **fields,
            "result": result.answer,
            "num_turns": result.num_turns,
            "duration_ms": result.duration_ms,
            "duration_api_ms": result.duration_ms,
            "usage": _usage(result.usage),
            **({"errors": [result.reason]} if fields["is_error"] else {}),
            **({} if result.output is None else {"structured_output": result.output}),
        }


def _usage(usage: Usage) -> JsonObject:
    """There, the input does not include what was cached."""
    return {
        "input_tokens": usage.input_tokens - usage.cached_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.output_tokens,
    }


def _stream_event(kind: str, **fields: object) -> JsonObject:
    return {"type": "stream_event", "event": {"type": kind, **fields}, "parent_tool_use_id": None}


def _uuid() -> str:
    import uuid

    return str(uuid.uuid4())
