"""The request for each tool mode.

`native` hands the tools to the server. `text` describes them in the prompt. `grammar` does too,
and has the server hold the reply to a schema, so that a call cannot be malformed.
"""

import json
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.core.messages import (
    AssistantMessage,
    JsonObject,
    Message,
    Section,
    ToolCall,
    ToolMode,
    ToolResult,
    UserMessage,
)
from arreio.core.tools import ToolSpec
from arreio.providers.wire import Request, function_tools

_TEXT_RULES = """To use a tool, write this and stop. Its result comes next.
<tool_call>{"name": "TOOL", "arguments": {"FIELD": "VALUE"}}</tool_call>
When you have finished, answer in plain text."""

_GRAMMAR_RULES = (
    'Reply with one JSON object: {"name": TOOL, "arguments": {…}} to use a tool, '
    'or {"answer": "…"} when you have finished.\nUse relative paths.'
)
# Shown an exchange, a small model stops inventing paths and answers once it has the result.
_EXAMPLE: tuple[Message, ...] = (
    UserMessage("what is in todo.md?"),
    AssistantMessage(calls=(ToolCall("", "Bash", {"command": "cat todo.md"}),)),
    ToolResult("", "Bash", "water the plants"),
    AssistantMessage("It says to water the plants."),
)


def encode_request(
    mode: ToolMode, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec], answer_only: bool
) -> Request:
    if mode == "native" or not tools:
        return Request(system, messages, tools)
    rules = _TEXT_RULES if mode == "text" else _GRAMMAR_RULES
    system = "\n".join([system, "", "Tools:", *map(_describe, tools), "", rules])
    if mode == "text":
        return Request(system, _as_plain_chat(mode, messages))
    # Free to answer at once, a small model makes the answer up.
    must_act = isinstance(messages[-1], UserMessage) and not messages[-1].from_harness
    options = [] if answer_only else [_call_schema(_with_named_fields(tool, messages[-1])) for tool in tools]
    options += [] if must_act and options else [_closed_object({"answer": {"type": "string"}})]
    if any(tool.name == "Bash" for tool in tools):
        system += " The first exchange is only an example."
        messages = [*_EXAMPLE, *messages]
    return Request(
        system,
        _as_plain_chat(mode, messages),
        schema={"anyOf": options},
        temperature=0,
    )


def describe_tools(mode: ToolMode, tools: Sequence[ToolSpec]) -> list[Section]:
    """The text that the tools add to a request."""
    if mode == "native":
        listed = zip(tools, function_tools(tools), strict=True)
        return [Section(f"tool {tool.name}", json.dumps(each, ensure_ascii=False)) for tool, each in listed]
    example = [message.text for message in _as_plain_chat(mode, _EXAMPLE) if hasattr(message, "text")]
    rules = _TEXT_RULES if mode == "text" else "\n".join([_GRAMMAR_RULES, *example])
    return [*(Section(f"tool {tool.name}", _describe(tool)) for tool in tools), Section("tool format", rules)]


def _with_named_fields(tool: ToolSpec, last: Message) -> ToolSpec:
    """An unlisted field that the last result tells the model to use must get past the grammar."""
    said = last.output if isinstance(last, ToolResult) else ""
    return replace(tool, unlisted=tuple(key for key in tool.unlisted if f"{key}=" not in said))


def _describe(tool: ToolSpec) -> str:
    schema = tool.listed_parameters
    required = schema.get("required", ())
    fields = [
        f"{key}{'' if key in required else '?'}{_hint(each)}" for key, each in schema["properties"].items()
    ]
    return f"- {tool.name}({', '.join(fields)}): {tool.description}"


def _hint(schema: JsonObject | bool) -> str:
    if isinstance(schema, bool):
        return ""
    kind = schema.get("type")
    if "enum" in schema:
        hint = ": " + "|".join(map(str, schema["enum"]))
    elif kind in ("integer", "number", "boolean"):
        hint = f": {kind}"
    elif kind == "string":
        hint = ""
    else:
        hint = ": " + json.dumps({key: each for key, each in schema.items() if key != "description"})
    return hint + (f" ({schema['description']})" if "description" in schema else "")


def _closed_object(properties: JsonObject) -> JsonObject:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _call_schema(tool: ToolSpec) -> JsonObject:
    arguments = tool.listed_parameters
    if "$defs" in arguments or "definitions" in arguments:  # Its references would not resolve from in here.
        arguments = {"type": "object"}
    elif arguments["properties"]:
        arguments["additionalProperties"] = False
    return _closed_object({"name": {"const": tool.name}, "arguments": arguments})


def _as_plain_chat(mode: ToolMode, messages: Sequence[Message]) -> list[Message]:
    """Only user and assistant text, strictly alternating, which every chat template accepts."""
    chat: list[Message] = []
    for message in messages:
        if isinstance(message, AssistantMessage):
            written = _as_written(mode, message)
            chat.append(AssistantMessage(written, message.thinking, extras=message.extras))
            continue
        text = _framed(message) if isinstance(message, ToolResult) else message.text
        if chat and isinstance(last := chat[-1], UserMessage):
            chat[-1] = UserMessage(f"{last.text}\n\n{text}", last.images + message.images)
        else:
            chat.append(UserMessage(text, message.images))
    return chat


def _framed(result: ToolResult) -> str:
    # Output that could close its own frame could pass the rest off as the user's words.
    output = result.output.replace("</tool_response>", "<\\/tool_response>")
    return f"<tool_response>\n{output}\n</tool_response>"


def _as_written(mode: ToolMode, message: AssistantMessage) -> str:
    if message.tool_mode == mode and message.raw is not None:
        return message.raw
    calls = [
        json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
        for call in message.calls
    ]
    if mode == "grammar":
        return "\n".join(calls) or json.dumps({"answer": message.text}, ensure_ascii=False)
    return "\n".join([message.text, *(f"<tool_call>{call}</tool_call>" for call in calls)]).strip()
