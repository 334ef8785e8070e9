"""Finding tool calls in a model's text, in the formats that model families are trained on.

A call inside a code fence or backticks is a quotation, unless the fence is the whole reply.
So is one that the prose around it only talks about.
"""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from arreio.core.messages import ToolCall
from arreio.core.patterns import lazy_pattern
from arreio.core.tools import ToolSpec
from arreio.providers.calling.arguments import MarkupInValue, python_calls, python_end, read_arguments
from arreio.providers.calling.lenient import Unfinished, Unreadable, parse, value_end
from arreio.providers.calling.notations import CLOSER, HEADS, INNER_HEADS, OPENER, WRAPPER
from arreio.providers.calling.quoting import is_quoted

UNKNOWN_NAME = "unknown"
CUT_OFF = (
    "Not run: the call was cut off before its end. Send it in smaller pieces: "
    "for a long file, Write the first part, then add the rest with Edit."
)

_BARE = r'(?:\[\s*)?\{\s*["\'](?:name|type|tool)["\']|\[\w+\('
_LANDMARK = lazy_pattern(
    rf"(?P<opener>{OPENER})|(?P<fence>^[ \t]*(?:`{{3,}}|~{{3,}})(?=[^`\n]*$))"
    rf"|(?P<code>``[^\n]+?``|`[^`\n]+`)|^[ \t]*(?P<bare>{_BARE})",
    re.MULTILINE,
)
_WHOLE_FENCE = lazy_pattern(r"\s*```\w*[ \t]*\r?\n(.*)\n```\s*", re.DOTALL)
_SPACE = lazy_pattern(r"[\s;]*")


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
    quotes_one: bool = False


def unreadable_call(name: str, error: Unreadable) -> ToolCall:
    problem = CUT_OFF if isinstance(error, Unfinished) else f"Not run: {error}. Send the call again."
    return ToolCall("", name or UNKNOWN_NAME, {}, problem=problem)


def guess_name(text: str) -> str:
    """The tool that a broken call was meant for."""
    opening = text[:300]
    plain = re.search(
        r"""(?:"(?:name|tool|tool_name)"\s*:\s*"|\[TOOL_CALLS\]|<tool_call>)([\w-]+)""", opening
    )
    heads = (found["name"] for each in HEADS if (found := each.search(opening)))
    return next(heads, plain[1] if plain else UNKNOWN_NAME)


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
        quotes_one = False
        # A miss may have read to the end of the text. Bounding them keeps the scan linear.
        while self._misses < 50 and (mark := _LANDMARK.search(text, position)):
            position = mark.end()
            if mark["fence"] or mark["code"]:
                position = mark.start() + 1 if self._in_quotations else self._quotation_end(mark)
                continue
            found = self._run_of_calls(mark.start()) if mark["opener"] else self._bare(mark.start("bare"))
            if found and not self._in_quotations and is_quoted(text, mark.start(), found[1]):
                position, quotes_one = found[1], True
            elif found:
                prose.append(text[kept_from : mark.start()])
                written.append(text[mark.start() : found[1]])
                calls += found[0]
                kept_from = position = found[1]
        if not prose:
            return FoundCalls(text, [], quotes_one=quotes_one)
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

    def _run_of_calls(self, start: int) -> tuple[list[ToolCall], int] | None:
        """All that follow one another, since prose around them speaks of them all."""
        found = self._tagged(start)
        while found and (mark := _LANDMARK.match(self._text, self._skip_space(found[1]))) and mark["opener"]:
            if not (more := self._tagged(mark.start())):
                break
            found[0].extend(more[0])
            found = found[0], more[1]
        return found

    def _tagged(self, start: int) -> tuple[list[ToolCall], int] | None:
        text, position = self._text, start
        while wrapper := WRAPPER.match(text, position):
            position = self._skip_space(wrapper.end())
        try:
            if not (body := self._named(position, position > start) or self._body(position, True)):
                if position == len(text):
                    raise Unfinished
                if not (self._opens_line(start) and CLOSER.search(text, position)):
                    self._misses += 1
                    return None  # The tag is only mentioned.
                raise Unreadable('a call must be JSON, as in {"name": "…", "arguments": {…}}')
        except Unreadable as error:
            return self._unreadable(start, position, error)
        calls, end = body
        is_fenced = "```" in text[start:end].partition("{")[0].partition("(")[0]
        try:
            while more := self._body(self._skip_space(end), True):
                calls, end = [*calls, *more[0]], more[1]
        except Unreadable as error:
            broken, end = self._unreadable(end, end, error)
            return calls + broken, end
        if is_fenced and text.startswith("```", self._skip_space(end)):
            end = self._skip_space(end) + len("```")
        return calls, self._past_closers(end)

    def _unreadable(self, start: int, position: int, error: Unreadable) -> tuple[list[ToolCall], int]:
        self._misses += 1
        # What follows a missing closing tag may be the inside of a file, so none of it is read.
        closer = None if isinstance(error, MarkupInValue) else CLOSER.search(self._text, position)
        if closer and isinstance(error, Unfinished):
            error = Unreadable("the call has an unclosed quote, bracket or tag")
        end = self._past_closers(closer.start()) if closer else len(self._text)
        return [unreadable_call(guess_name(self._text[start:end]), error)], end

    def _past_closers(self, position: int) -> int:
        while closer := CLOSER.match(self._text, self._skip_space(position)):
            position = closer.end()
        return position

    def _opens_line(self, position: int) -> bool:
        return not self._text[self._text.rfind("\n", 0, position) + 1 : position].strip()

    def _named(self, start: int, is_wrapped: bool) -> tuple[list[ToolCall], int] | None:
        """A call whose name stands apart from its arguments."""
        for pattern in [*HEADS, *INNER_HEADS] if is_wrapped else HEADS:
            if head := pattern.match(self._text, start):
                tool = self._tools.get(head["name"].strip().lower())
                schema = tool.parameters if tool else {}
                arguments, repairs, end = read_arguments(self._text, self._skip_space(head.end()), schema)
                return [call_from(head["name"], arguments, repairs)], end
        return None

    def _body(self, start: int, is_wrapped: bool = False) -> tuple[list[ToolCall], int] | None:
        """JSON or Python that holds the names too."""
        text = self._text
        if text.startswith(("[END_TOOL", "[TOOL_", "[unused"), start):
            return None
        if (is_wrapped or text.startswith("[", start)) and (end := python_end(text, start)):
            return [call_from(*each) for each in python_calls(text[start:end])], end
        if not text.startswith(("{", "["), start):
            return None
        end = value_end(text, start)
        value, repairs = parse(text[start:end])
        return [
            self._json_call(each, repairs) for each in (value if isinstance(value, list) else [value])
        ], end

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

    def _json_call(self, value: Any, repairs: tuple[str, ...]) -> ToolCall:
        if isinstance(value, dict):
            value = value["function"] if isinstance(value.get("function"), dict) else value
            name = value.get("name", value.get("tool", value.get("tool_name")))
            keys = [key for key in ("arguments", "parameters", "args") if key in value]
            # With a description beside them, the parameters are a tool's definition.
            if isinstance(name, str) and len(keys) == 1 and "description" not in value:
                return call_from(name, value[keys[0]], repairs)
            if len(value) == 1 and (name := next(iter(value))).lower() in self._tools:  # Apertus
                return call_from(name, value[name], repairs)
        raise _NotACall('a call needs "name" and "arguments"')
