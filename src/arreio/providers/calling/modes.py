"""The request for each tool mode.

`native` hands the tools to the server. `text` describes them in the prompt. `grammar` does too,
and has the server hold the reply to a schema, so that a call cannot be malformed.
"""

import json
from collections.abc import Sequence
from itertools import islice, takewhile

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
from arreio.core.preamble import Preamble
from arreio.core.profile import CAN_RETRY, Profile
from arreio.core.tools import ToolSpec
from arreio.providers.wire import Request, function_tools

_TEXT_RULES = """To use a tool, write this and stop. Its result comes next.
<tool_call>{"name": "TOOL", "arguments": {"FIELD": "VALUE"}}</tool_call>
When you have finished, answer in plain text."""

_GRAMMAR_RULES = (
    'Reply with one JSON object: {"name": TOOL, "arguments": {…}} to use a tool, '
    'or {"answer": "…"} when you have finished.\nUse relative paths.'
)
_SHORT_RULES = 'Reply with {"command": "…"} to run a command, or {"answer": "…"} to finish.'
_OTHER_TOOLS = ' To use a tool, reply with {"name": TOOL, "arguments": {…}}.'


def encode_request(preamble: Preamble, messages: Sequence[Message]) -> Request:
    mode, system, tools, profile = preamble.tool_mode, preamble.system, preamble.tools, preamble.profile
    if mode == "native" or not tools:
        return Request(system, messages, tools)
    described = [section.text for section in _tool_lines(mode, tools, profile)]
    heading = ["", "Tools:", *described, ""] if described else []
    system = "\n".join([system, *heading, _rules(mode, tools, profile)])
    if mode == "text":
        return Request(system, _as_plain_chat(mode, messages, profile))
    calls = [] if preamble.answer_only else [_with_named_fields(tool, messages[-1]) for tool in tools]
    options = [_call_schema(tool, profile) for tool in calls]
    if not (options and _must_act(messages, profile)):
        options.append(_closed_object({"answer": {"type": "string"}}))
    if examples := _examples(tools, profile):
        count = len(profile.examples)
        system += (
            f" The first {count} exchanges are only examples."
            if count > 1
            else " The first exchange is only an example."
        )
    return Request(
        system,
        _as_plain_chat(mode, [*examples, *messages], profile),
        schema={"anyOf": options},
        temperature=0,
        fixed_messages=len(examples),
        max_tokens=None if preamble.answer_only else profile.max_reply_tokens or None,
    )


def describe_tools(mode: ToolMode, tools: Sequence[ToolSpec], profile: Profile) -> list[Section]:
    """The text that the tools add to a request."""
    if mode == "native":
        listed = zip(tools, function_tools(tools), strict=True)
        return [Section(f"tool {tool.name}", json.dumps(each, ensure_ascii=False)) for tool, each in listed]
    examples = _as_plain_chat(mode, _examples(tools, profile), profile) if mode == "grammar" else []
    texts = [_rules(mode, tools, profile), *(each.text for each in examples if hasattr(each, "text"))]
    return [*_tool_lines(mode, tools, profile), Section("tool format", "\n".join(texts))]


def _is_short(mode: ToolMode, name: str, profile: Profile) -> bool:
    return mode == "grammar" and profile.short_commands and name == "Bash"


def _tool_lines(mode: ToolMode, tools: Sequence[ToolSpec], profile: Profile) -> list[Section]:
    return [
        Section(f"tool {each.name}", _describe(each))
        for each in tools
        if not _is_short(mode, each.name, profile)
    ]


def _rules(mode: ToolMode, tools: Sequence[ToolSpec], profile: Profile) -> str:
    if mode == "text":
        return _TEXT_RULES
    short = [each for each in tools if _is_short(mode, each.name, profile)]
    if not short:
        return _GRAMMAR_RULES
    return _SHORT_RULES + _OTHER_TOOLS if len(tools) > 1 else _SHORT_RULES


def _must_act(messages: Sequence[Message], profile: Profile) -> bool:
    """Free to answer at once, or right after an error, a small model makes the answer up."""
    if isinstance(last := messages[-1], UserMessage):
        return profile.acts_first and not last.from_harness
    results = (each for each in reversed(messages) if not isinstance(each, AssistantMessage))
    failures = list(islice(takewhile(_is_worth_another_try, results), profile.retries + 1))
    return 0 < len(failures) <= profile.retries


def _is_worth_another_try(message: Message) -> bool:
    return isinstance(message, ToolResult) and bool(message.details.get(CAN_RETRY))


def _examples(tools: Sequence[ToolSpec], profile: Profile) -> list[Message]:
    """Shown an exchange, a small model stops inventing paths and answers once it has the result."""
    messages: list[Message] = []
    for example in profile.examples if any(tool.name == "Bash" for tool in tools) else ():
        messages.append(UserMessage(example.prompt))
        for command, result in example.steps:
            call = ToolCall("", "Bash", {"command": command})
            messages += AssistantMessage(calls=(call,)), ToolResult("", "Bash", result)
        messages.append(AssistantMessage(example.answer))
    return messages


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


def _call_schema(tool: ToolSpec, profile: Profile) -> JsonObject:
    if _is_short("grammar", tool.name, profile):
        fields = replace(tool, unlisted=(*tool.unlisted, "run_in_background")).listed_parameters
        return fields | {"additionalProperties": False}
    arguments = tool.listed_parameters
    if "$defs" in arguments or "definitions" in arguments:  # Its references would not resolve from in here.
        arguments = {"type": "object"}
    elif arguments["properties"]:
        arguments["additionalProperties"] = False
    return _closed_object({"name": {"const": tool.name}, "arguments": arguments})


def _as_plain_chat(mode: ToolMode, messages: Sequence[Message], profile: Profile) -> list[Message]:
    """Only user and assistant text, strictly alternating, which every chat template accepts."""
    chat: list[Message] = []
    for message in messages:
        if isinstance(message, AssistantMessage):
            written = _as_written(mode, message, profile)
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


def _as_written(mode: ToolMode, message: AssistantMessage, profile: Profile) -> str:
    if message.tool_mode == mode and message.raw is not None:
        return message.raw
    calls = [
        json.dumps(
            call.arguments
            if _is_short(mode, call.name, profile)
            else {"name": call.name, "arguments": call.arguments},
            ensure_ascii=False,
        )
        for call in message.calls
    ]
    if mode == "grammar":
        return "\n".join(calls) or json.dumps({"answer": message.text}, ensure_ascii=False)
    return "\n".join([message.text, *(f"<tool_call>{call}</tool_call>" for call in calls)]).strip()
