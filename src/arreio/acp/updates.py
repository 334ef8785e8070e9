"""Events, and a conversation's past messages, as the protocol's updates."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from arreio.core import events
from arreio.core.messages import AssistantMessage, JsonObject, Message, ToolResult, UserMessage
from arreio.core.text import byte_size
from arreio.display.trace import describe_call, describe_compaction, describe_hook
from arreio.rewriting.blocks import fence_for

MAX_LIVE_CHARACTERS = 4000
_KINDS = {"Read": "read", "Write": "edit", "Edit": "edit", "Bash": "execute", "WebFetch": "fetch"}
_KINDS |= dict.fromkeys(("Glob", "Grep", "Symbols"), "search") | dict.fromkeys(
    ("Agent", "TodoWrite"), "think"
)
_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+).*\n")
_STATUSES = ("pending", "in_progress", "completed")


def said(text: str, kind: str = "agent_message_chunk") -> JsonObject:
    return {"sessionUpdate": kind, "content": {"type": "text", "text": text}}


def aside(text: str) -> JsonObject:
    """Arreio's own words. A file's name or a hook's output in them must not become a link or an image."""
    plain = re.sub(r"([\\\[\]<])", r"\\\1", text)
    return said("\n\n" + "\n".join(f"> {line}" for line in plain.split("\n")) + "\n\n")


def fenced(text: str) -> str:
    return f"{fence_for(text)}\n{text}\n{fence_for(text)}"


def as_content(text: str) -> JsonObject:
    return {"type": "content", "content": {"type": "text", "text": fenced(text)}}


class Updates:
    """Follows one conversation's calls, since a result does not repeat its call's arguments."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        """The shell's, from which relative paths start."""
        self._calls: dict[str, events.ToolStarted] = {}
        self._live: dict[str, str] = {}
        self._downloads: set[str] = set()
        self._paths: dict[str, Path] = {}

    def path_of(self, call_id: str) -> Path | None:
        return self._paths.get(call_id)

    def of_event(self, event: events.Event) -> Iterator[JsonObject]:
        match event:
            case events.TextDelta():
                yield said(event.text)
            case events.ThinkingDelta():
                yield said(event.text, "agent_thought_chunk")
            case events.ToolStarted():
                self._calls[event.call_id] = event
                if isinstance(name := event.arguments.get("file_path"), str) and "\0" not in name:
                    self._paths[event.call_id] = Path(
                        os.path.normpath(self.folder / os.path.expanduser(name))
                    )
                yield {
                    "sessionUpdate": "tool_call",
                    **self.call(event.call_id, event.name, event.arguments),
                    "status": "in_progress",
                }
            case events.ToolProgress():
                live = self._live[event.call_id] = (self._live.get(event.call_id, "") + event.text)[
                    -MAX_LIVE_CHARACTERS:
                ]
                yield {
                    "sessionUpdate": "tool_call_update",
                    "toolCallId": event.call_id,
                    "content": [as_content(live)],
                }
            case events.ToolFinished():
                yield from self._finished(event)
            case events.Notice():
                yield aside(event.text)
            case events.Retrying():
                yield aside(f"Asking again: {event.reason}")
            case events.HookFinished() if event.message:
                yield aside(describe_hook(event))
            case events.Compacted():
                yield aside(describe_compaction(event))
            case events.Progress() if event.label not in self._downloads:
                self._downloads.add(event.label)
                yield aside(f"{event.label}: {byte_size(event.total)}")

    def of_history(self, messages: Sequence[Message]) -> Iterator[JsonObject]:
        for message in messages:
            if isinstance(message, UserMessage):
                yield said(message.text, "user_message_chunk")
            elif isinstance(message, ToolResult):
                yield from self.of_event(
                    events.ToolFinished(message.call_id, message.name, message.output, message.is_error)
                )
            elif isinstance(message, AssistantMessage):
                yield from [said(message.thinking, "agent_thought_chunk")] if message.thinking else []
                yield from [said(message.text)] if message.text else []
                for call in message.calls:
                    yield from self.of_event(events.ToolStarted(call.id, call.name, call.arguments))

    def call(self, call_id: str, name: str, arguments: JsonObject, diff: str | None = None) -> JsonObject:
        fields = {
            "toolCallId": call_id,
            "title": describe_call(name, arguments),
            "kind": _KINDS.get(name, "other"),
            "rawInput": arguments,
        }
        return fields | self._place(call_id, diff)

    def _place(self, call_id: str, diff: str | None) -> JsonObject:
        if (path := self._paths.get(call_id)) is None:
            return {}
        hunks = list(_hunks(diff or ""))
        if not hunks:
            return {"locations": [{"path": str(path)}]}
        return {
            "locations": [{"path": str(path), "line": line} for line, _, _ in hunks],
            "content": [
                {"type": "diff", "path": str(path), "oldText": old, "newText": new} for _, old, new in hunks
            ],
        }

    def _finished(self, event: events.ToolFinished) -> Iterator[JsonObject]:
        call, place = self._calls.pop(event.call_id, None), self._place(event.call_id, event.diff)
        self._live.pop(event.call_id, None)
        self._paths.pop(event.call_id, None)
        yield place | {
            "sessionUpdate": "tool_call_update",
            "toolCallId": event.call_id,
            "status": "failed" if event.is_error else "completed",
            "content": [*place.get("content", ()), as_content(event.output)],
        }
        if (
            call
            and call.name == "TodoWrite"
            and not event.is_error
            and isinstance(todos := call.arguments.get("todos"), list)
        ):
            yield {
                "sessionUpdate": "plan",
                "entries": [_plan_entry(each) for each in todos if isinstance(each, dict)],
            }


def _plan_entry(todo: JsonObject) -> JsonObject:
    status = todo.get("status") if todo.get("status") in _STATUSES else "pending"
    return {"content": str(todo.get("content", "")), "priority": "medium", "status": status}


def _hunks(diff: str) -> Iterator[tuple[int, str | None, str]]:
    """Each one's first changed line, and its text before and after. A new file had none."""
    heads = list(_HUNK.finditer(diff))
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        lines = diff[head.end() : following.start() - 1 if following else None].split("\n")
        old, new = ("".join(f"{each[1:]}\n" for each in lines if each[:1] != mark) for mark in "+-")
        unchanged = next((at for at, each in enumerate(lines) if each[:1] != " "), 0)
        yield max(int(head[3]), 1) + unchanged, None if (head[1], head[2]) == ("0", "0") else old, new
