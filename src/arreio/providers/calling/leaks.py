"""Finding tool calls in a model's text, in the formats that model families are trained on.

A call inside a code fence or backticks is a quotation, unless the fence is the whole reply.
"""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from arreio.core.messages import JsonObject, ToolCall
from arreio.core.tools import ToolSpec
from arreio.providers.calling.lenient import Unfinished, Unreadable, parse, value_end

OPENERS = ("<tool_call>", "<function=", "[TOOL_CALLS]", "[TOOL_REQUEST]", "<|python_tag|>")
UNKNOWN_NAME = "unknown"
CUT_OFF = (
    "Not run: the call was cut off before its end. Send it in smaller pieces: "
    "for a long file, Write the first part, then add the rest with Edit."
)

_CLOSERS = {"<tool_call>": "</tool_call>", "[TOOL_REQUEST]": "[END_TOOL_REQUEST]"}
_BARE = r'(?:\[\s*)?\{\s*["\'](?:name|type|tool)["\']|\[\w+\('
_LANDMARK = re.compile(
    r"(?P<fence>^[ \t]*(?:`{3,}|~{3,})(?=[^`\n]*$))|(?P<code>`[^`\n]+`)"
    rf"|(?P<opener>{'|'.join(map(re.escape, OPENERS))})|^[ \t]*(?P<bare>{_BARE})",
    re.MULTILINE,
)
_WHOLE_FENCE = re.compile(r"\s*```\w*[ \t]*\r?\n(.*)\n```\s*", re.DOTALL)
_SPACE = re.compile(r"[\s;]*")
_MISTRAL_NAME = re.compile(r"([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{))\s*")
_FUNCTION = re.compile(r"<function=([^<>\n]+)>\s*")
_PARAMETER = re.compile(r"<parameter=([^<>\n]+)>")
# Values are not escaped, so a closing tag counts only where another tag follows it.
_PARAMETER_END = re.compile(r"</parameter>\s*(?=<parameter=|</function>)")


class _NotACall(Unreadable):
    """Sound JSON of another shape."""


class FoundCalls(Struct):
    """A reply split into the calls that were written in it and the prose that is left."""

    prose: str
    calls: list[ToolCall]
    """Without ids. One that cannot be run carries a `problem`."""
    ends_with_call: bool = False
    written: Sequence[str] = ()
    """The text that the calls were read from."""


def unreadable_call(name: str, error: Unreadable) -> ToolCall:
    problem = CUT_OFF if isinstance(error, Unfinished) else f"Not run: {error}. Send the call again."
    return ToolCall("", name or UNKNOWN_NAME, {}, problem=problem)


def guess_name(text: str) -> str:
    """The tool that a broken call was meant for."""
    named = re.search(r"""(?:"(?:name|tool)"\s*:\s*"|<function=|\[TOOL_CALLS\])([\w-]+)""", text[:300])
    return named[1] if named else UNKNOWN_NAME


def call_from(name: str, arguments: Any, repairs: tuple[str, ...] = ()) -> ToolCall:
    if isinstance(arguments, str):  # Encoded twice, as OpenAI's format does.
        arguments, mended = parse(arguments) if arguments.strip() else ({}, ())
        repairs += mended
    if not isinstance(arguments, dict | None):
        raise Unreadable("the arguments must be a JSON object")
    return ToolCall("", name.strip() or UNKNOWN_NAME, arguments or {}, repairs)


def find_calls(text: str, tools: Sequence[ToolSpec], *, in_quotations: bool = False) -> FoundCalls:
    """With `in_quotations`, everything that looks like a call counts, wherever it stands."""
    fenced = _WHOLE_FENCE.fullmatch(text)
    if fenced and not in_quotations:
        inside = _Scanner(fenced[1], tools, False).scan()
        if inside.calls and not inside.prose:
            return inside
    return _Scanner(text, tools, in_quotations).scan()


class _Scanner:
    """One pass over a reply, from each mark that may open a call or a quotation to the next."""

    def __init__(self, text: str, tools: Sequence[ToolSpec], in_quotations: bool) -> None:
        self._text = text
        self._tools = {tool.name.lower(): tool for tool in tools}
        self._in_quotations = in_quotations
        self._misses = 0

    def scan(self) -> FoundCalls:
        text = self._text
        prose: list[str] = []
        calls: list[ToolCall] = []
        written: list[str] = []
        kept_from = position = 0
        # A miss may have read to the end of the text. Bounding them keeps the scan linear.
        while self._misses < 50 and (mark := _LANDMARK.search(text, position)):
            position = mark.end()
            if mark["fence"] or mark["code"]:
                position = mark.start() + 1 if self._in_quotations else self._quotation_end(mark)
                continue
            found = self._tagged(mark) if mark["opener"] else self._bare(mark.start("bare"))
            if found:
                prose.append(text[kept_from : mark.start()])
                written.append(text[mark.start() : found[1]])
                calls += found[0]
                kept_from = position = found[1]
        if not prose:
            return FoundCalls(text, [])
        rest = text[kept_from:]
        return FoundCalls("".join([*prose, rest]).strip(), calls, not rest.strip(), written)

    def _quotation_end(self, mark: re.Match[str]) -> int:
        if mark["code"]:
            return mark.end()
        closing = re.compile(rf"^[ \t]*{mark['fence'].strip()}[`~]*[ \t\r]*$", re.MULTILINE)
        found = closing.search(self._text, mark.end())
        return found.end() if found else len(self._text)

    def _skip_space(self, position: int) -> int:
        space = _SPACE.match(self._text, position)
        return space.end() if space else position

    def _tagged(self, mark: re.Match[str]) -> tuple[list[ToolCall], int] | None:
        text, opener = self._text, mark["opener"]
        closer = _CLOSERS.get(opener)
        position = mark.start() if opener == "<function=" else self._skip_space(mark.end())
        calls: list[ToolCall] = []
        try:
            if named := opener == "[TOOL_CALLS]" and _MISTRAL_NAME.match(text, position):
                end = value_end(text, named.end())
                return [call_from(named[1], *parse(text[named.end() : end]))], end
            start = position
            while body := self._body(position):
                calls += body[0]
                position = self._skip_space(body[1])
                if not closer and not text.startswith("{", position):
                    break
            if position == start:
                if position == len(text):
                    raise Unfinished
                if not (closer and text.find(closer, position) >= 0 and self._opens_line(mark.start())):
                    self._misses += 1
                    return None  # The tag is only mentioned.
                raise Unreadable('a call must be JSON, as in {"name": "…", "arguments": {…}}')
        except Unreadable as error:
            self._misses += 1
            close = text.find(closer, position) if closer else -1
            if close >= 0 and isinstance(error, Unfinished):
                error = Unreadable("the call has an unclosed quote, bracket or tag")
            end = close + len(closer) if closer and close >= 0 else len(text)
            return [*calls, unreadable_call(guess_name(text[mark.start() : end]), error)], end
        return calls, position + len(closer) if closer and text.startswith(closer, position) else position

    def _opens_line(self, position: int) -> bool:
        return not self._text[self._text.rfind("\n", 0, position) + 1 : position].strip()

    def _body(self, start: int) -> tuple[list[ToolCall], int] | None:
        text = self._text
        if text.startswith("<function=", start):
            return self._function_tags(start)
        if not text.startswith(("{", "["), start) or text.startswith(("[END_TOOL", "[TOOL_"), start):
            return None
        end = value_end(text, start)
        if re.match(r"\[\s*\w+\(", text[start : start + 80]):
            return _python_calls(text[start:end]), end
        value, repairs = parse(text[start:end])
        return [_json_call(each, repairs) for each in (value if isinstance(value, list) else [value])], end

    def _bare(self, start: int) -> tuple[list[ToolCall], int] | None:
        """Untagged JSON may be the answer itself, so it must name a real tool and end the reply."""
        text = self._text
        calls: list[ToolCall] = []
        position = start
        try:
            while body := self._body(position):
                calls += body[0]
                position = self._skip_space(body[1])
        except Unreadable as error:
            opening = text[position : position + 300]
            pythonic = re.match(r"\[(\w+)\(\w+=", opening)
            name = pythonic[1] if pythonic else guess_name(opening)
            has_arguments = pythonic or re.search('"(arguments|parameters)"', opening)
            if name.lower() in self._tools and has_arguments and not isinstance(error, _NotACall):
                return [*calls, unreadable_call(name, error)], len(text)
            calls = []
        is_last = position == len(text) or self._in_quotations
        if calls and is_last and all(call.name.lower() in self._tools for call in calls):
            return calls, position
        self._misses += 1
        return None

    def _function_tags(self, start: int) -> tuple[list[ToolCall], int]:
        text = self._text
        if not (function := _FUNCTION.match(text, start)):
            raise Unfinished
        name, position = function[1].strip(), function.end()
        arguments: JsonObject = {}
        repairs: tuple[str, ...] = ()
        if text.startswith("{", position):  # Llama 3.1 puts JSON between the same tags.
            end = value_end(text, position)
            arguments, repairs = parse(text[position:end])
            position = self._skip_space(end)
        while parameter := _PARAMETER.match(text, position):
            if not (close := _PARAMETER_END.search(text, parameter.end())):
                raise Unfinished
            key = parameter[1].strip()
            value = self._typed(name, key, text[parameter.end() : close.start()])
            if arguments.setdefault(key, value) != value:
                raise Unreadable(f"{key!r} is given twice with different values")
            position = close.end()
        if not text.startswith("</function>", position):
            raise Unfinished
        return [call_from(name, arguments, repairs)], position + len("</function>")

    def _typed(self, name: str, key: str, written: str) -> Any:
        """Every value arrives as text between two newlines. The tool's schema says what it is."""
        text = written.removeprefix("\n").removesuffix("\n")
        tool = self._tools.get(name.lower())
        schema = tool.parameters.get("properties", {}).get(key, {}) if tool else {}
        if schema.get("type") in ("integer", "number", "boolean", "array", "object"):
            with suppress(Unreadable):
                return parse(text.lower() if schema["type"] == "boolean" else text)[0]
        return text


def _json_call(value: Any, repairs: tuple[str, ...]) -> ToolCall:
    if isinstance(value, dict):
        value = value["function"] if isinstance(value.get("function"), dict) else value
        name = value.get("name", value.get("tool"))
        keys = [key for key in ("arguments", "parameters") if key in value]
        # With a description beside them, the parameters are a tool's definition.
        if isinstance(name, str) and len(keys) == 1 and "description" not in value:
            return call_from(name, value[keys[0]], repairs)
    raise _NotACall('a call needs "name" and "arguments"')


def _python_calls(source: str) -> list[ToolCall]:
    import ast
    import json

    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about "\d" in a string.
            listed = ast.parse(source, mode="eval").body
        calls = []
        for node in listed.elts if isinstance(listed, ast.List) else [listed]:
            if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)) or node.args:
                raise ValueError
            arguments = {
                each.arg: json.loads(each.value.id)
                if isinstance(each.value, ast.Name)
                else ast.literal_eval(each.value)
                for each in node.keywords
            }
            if None in arguments or len(arguments) < len(node.keywords):
                raise ValueError
            calls.append(call_from(node.func.id, json.dumps(arguments)))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise Unreadable("give each argument once, as name=value with a literal value") from None
    return calls
