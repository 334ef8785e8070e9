"""Reading a call's arguments, where they are not JSON: tags, Gemma's braces, and Python."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from arreio.core.messages import JsonObject
from arreio.core.patterns import lazy_pattern
from arreio.providers.calling.lenient import MAX_DEPTH, Unfinished, Unreadable, parse, value_end
from arreio.providers.calling.notations import CALL_END, HEADS, MINIMAX, PARAMETERS

_CALL_END = lazy_pattern(rf"\s*(?:{CALL_END})")
# Values are not escaped, so a closing tag counts only where another tag follows it.
_TAGS = [
    (lazy_pattern(opening), lazy_pattern(rf"{closing}\s*(?={opening}|{CALL_END})"))
    for opening, closing in PARAMETERS
]
_NESTED_TAG = lazy_pattern(rf"{re.escape(MINIMAX)}<(/?)([\w.-]+)>")
_GEMMA_TOKEN = lazy_pattern(
    r'(?P<mark><\|"\|>|<escape>)(?:(?P<text>.*?)(?P=mark))?|"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]', re.DOTALL
)
_PYTHON_CALL = lazy_pattern(r"(print\()?[\w.]{1,140}(?=\(\s*(\w+\s*=|\)))")


class MarkupInValue(Unreadable):
    """A closing tag is missing, so one argument would swallow the next."""

    def __init__(self, key: str) -> None:
        super().__init__(f"{key} holds the tag of another argument. Close each argument before the next")


def read_arguments(text: str, start: int, schema: JsonObject) -> tuple[Any, tuple[str, ...], int]:
    """Those that follow a tool's name, what was repaired, and where they end."""
    if re.match(r"\{\s*[\w.-]+:", text[start : start + 140]):
        return _gemma(text, start)
    if text.startswith("{", start):
        end = value_end(text, start)
        return *parse(text[start:end]), end
    if text.startswith(MINIMAX, start):
        value, end = _nested(text, start, schema | {"type": "object"}, "invoke")
        return value or {}, (), end
    arguments: JsonObject = {}
    position = start
    for opening, closing in _TAGS:
        while tag := opening.match(text, position):
            if not (close := closing.search(text, tag.end())):
                raise Unfinished
            key, written = tag["key"].strip(), text[tag.end() : close.start()]
            if _holds_markup(written, _properties(schema)):
                raise MarkupInValue(key)
            value = _typed(_unframed(written, tag[0]), _properties(schema).get(key), tag[0])
            if arguments.setdefault(key, value) != value:
                raise Unreadable(f"{key!r} is given twice with different values")
            position = close.end()
    if not _CALL_END.match(text, position):
        raise Unfinished
    return arguments, (), position


def tagged_keys(value: str) -> list[str]:
    """The arguments whose opening tags it holds."""
    return (
        [tag["key"].strip() for opening, _ in _TAGS for tag in opening.finditer(value)]
        if "<" in value
        else []
    )


def _holds_markup(value: str, keys: JsonObject) -> bool:
    """Whether it holds the opening tag of one of these arguments, or of another call's."""
    found = tagged_keys(value)
    return bool(found) and (any(key in keys for key in found) or any(each.search(value) for each in HEADS))


def _properties(schema: object) -> JsonObject:
    found = schema.get("properties") if isinstance(schema, dict) else None
    return found if isinstance(found, dict) else {}


def _unframed(written: str, tag: str) -> str:
    if tag.startswith(("<parameter=", "<rfl:")):  # These put each value on lines of its own.
        return written.removeprefix("\n").removesuffix("\n")
    if tag.startswith("<param ") and written.startswith("<![CDATA[") and written.endswith("]]>"):
        return written[len("<![CDATA[") : -len("]]>")]
    return written


def _kinds(schema: object) -> Iterator[object]:
    if isinstance(schema, dict):
        kind = schema.get("type")
        yield from kind if isinstance(kind, list) else filter(None, [kind])
        for option in schema.get("anyOf") or schema.get("oneOf") or ():
            yield from _kinds(option)
        yield from ["object"] if "$ref" in schema else []


def _typed(text: str, schema: object, tag: str = "") -> Any:
    """Every value arrives as text. The tool's schema says what it is, unless the tag does."""
    kinds = list(_kinds(schema))
    if 'string="false"' in tag or (kinds and "string" not in kinds):
        word = text.strip().lower()
        with suppress(Unreadable):
            return parse({"true": word, "false": word, "none": "null"}.get(word, text))[0]
    return text


def _gemma(text: str, start: int) -> tuple[Any, tuple[str, ...], int]:
    """JSON with bare keys, and with strings that stand raw between two marks."""
    pieces, position, depth = list[str](), start, 0
    for token in _GEMMA_TOKEN.finditer(text, start):
        if token["mark"] and token["text"] is None:
            break
        between = re.sub(r"(?<![\w.-])([\w.-]+)(?=\s*:)", r'"\1"', text[position : token.start()])
        pieces += between, json.dumps(token["text"]) if token["mark"] else token[0]
        position = token.end()
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            return *parse("".join(pieces)), position
    raise Unfinished


def _nested(text: str, start: int, schema: object, closer: str, depth: int = 0) -> tuple[Any, int]:
    """MiniMax M3 names a tag after each key, at every level."""
    if depth > MAX_DEPTH:
        raise Unreadable(f"it nests deeper than {MAX_DEPTH} levels")
    children: list[tuple[str, Any]] = []
    position = start
    while tag := _NESTED_TAG.search(text, position):
        if not tag[1]:
            inner = schema.get("items") if isinstance(schema, dict) and tag[2] == "item" else None
            value, position = _nested(
                text, tag.end(), inner or _properties(schema).get(tag[2]), tag[2], depth + 1
            )
            children.append((tag[2], value))
        elif tag[2] != closer:
            raise MarkupInValue(closer)
        elif children:
            is_a_list = all(key == "item" for key, _ in children) and "item" not in _properties(schema)
            return [value for _, value in children] if is_a_list else dict(children), tag.end()
        else:
            return _typed(text[start : tag.start()], schema), tag.end()
    raise Unfinished


def python_end(text: str, start: int) -> int | None:
    """Where a call written in Python ends, or a list of them. None if there is none at `start`."""
    if re.match(r"\[\s*\w+\(", text[start : start + 140]):
        return value_end(text, start)
    named = _PYTHON_CALL.match(text, start)
    return value_end(text, named.end(1) - 1 if named[1] else named.end(), in_python=True) if named else None


def python_calls(source: str) -> list[tuple[str, str]]:
    """Each one's name, and its arguments as JSON. Nothing is run."""
    import ast

    class JsonWords(ast.NodeTransformer):
        """Models mix in `true` and `null`."""

        def visit_Name(self, node: ast.Name) -> ast.Constant:
            return ast.Constant(json.loads(node.id))

    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about "\d" in a string.
            listed = ast.parse(re.sub(r"^print(?=\([\w.]+\()", "", source), mode="eval").body
        calls = []
        for node in listed.elts if isinstance(listed, ast.List) else [listed]:
            if not isinstance(node, ast.Call) or node.args:
                raise ValueError
            arguments = {each.arg: ast.literal_eval(JsonWords().visit(each.value)) for each in node.keywords}
            if None in arguments or len(arguments) < len(node.keywords):
                raise ValueError
            calls.append(
                (ast.unparse(node.func).removesuffix(".call").rpartition(".")[2], json.dumps(arguments))
            )
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise Unreadable("give each argument once, as name=value with a literal value") from None
    return calls
