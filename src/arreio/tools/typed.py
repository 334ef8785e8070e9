"""Tools from typed Python: a record of arguments, or a plain function."""

import re
import typing
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar, overload

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, ToolError
from arreio.core.messages import JsonObject
from arreio.core.tools import Tool, ToolContext, ToolOutput, ToolSpec

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

A = TypeVar("A", bound=Struct)

CALLERS_LOOP: "ContextVar[AbstractEventLoop | None]" = ContextVar("callers_loop", default=None)
"""Set by the async API. An async tool runs there, where its program's connections and locks work."""


def typed_tool(
    name: str,
    description: str,
    arguments: type[A],
    run: Callable[[A, ToolContext], ToolOutput],
    *,
    unlisted: tuple[str, ...] = (),
    preview: Callable[[A], str | None] | None = None,
    **traits: Any,
) -> Tool:
    """`traits` are the other fields of `Tool`."""

    def converted(given: JsonObject) -> A:
        try:
            return msgspec.convert(given, arguments)
        except msgspec.ValidationError as error:
            raise ToolError(f"Not run: {error}.") from error

    schema = msgspec.json.schema(arguments)
    if arguments.__module__.startswith("arreio."):
        for definition in schema["$defs"].values():
            definition.pop("description", None)  # Our own docstrings are for programmers, and cost tokens.
    parameters = _plain(schema, schema["$defs"], ()) | {"additionalProperties": False}
    return Tool(
        ToolSpec(name, description, parameters, unlisted),
        lambda given, context: run(converted(given), context),
        preview=(lambda given: preview(converted(given))) if preview else None,
        **traits,
    )


def _plain(schema: JsonObject, definitions: JsonObject, inside: tuple[str, ...]) -> JsonObject:
    """Without references, which Ollama drops, and without titles and defaults, which only cost tokens."""
    schema = {key: value for key, value in schema.items() if key not in ("$defs", "title", "default")}
    if reference := schema.pop("$ref", None):
        name = reference.rpartition("/")[2]
        if name in inside:
            raise ArreioError(f"A tool's argument cannot have a type that contains itself, as {name} does.")
        return _plain(definitions[name] | schema, definitions, (*inside, name))
    if options := [each for each in schema.pop("anyOf", ()) if each != {"type": "null"}]:
        if len(options) == 1:
            return _plain(options[0] | schema, definitions, inside)
        schema["anyOf"] = [_plain(each, definitions, inside) for each in options]
    if "enum" in schema and all(isinstance(each, str) for each in schema["enum"]):
        schema = {"type": "string"} | schema
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _plain(schema[key], definitions, inside)
    if "prefixItems" in schema:
        schema["prefixItems"] = [_plain(each, definitions, inside) for each in schema["prefixItems"]]
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {key: _plain(each, definitions, inside) for key, each in fields}
    return schema


@overload
def tool(function: Callable[..., Any], /, *, read_only: bool = False) -> Tool: ...
@overload
def tool(*, read_only: bool = False) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, *, read_only: bool = False) -> Any:
    """Make a tool from a typed function. Its name and docstring are what the model reads.

    A returned string goes to the model as it is, and anything else as JSON. An exception fails
    the call, not the run. The function runs on a worker thread; with `read_only`, possibly
    beside other calls.
    """
    import inspect

    if function is None:
        return lambda function: tool(function, read_only=read_only)
    name = getattr(function, "__name__", "")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ArreioError(f"A tool's name has 1 to 64 ASCII letters, digits, _ or -. Rename {name!r}.")
    hints = typing.get_type_hints(function, include_extras=True)
    fields: list[Any] = []
    for key, parameter in inspect.signature(function).parameters.items():
        if key not in hints or parameter.kind not in (
            parameter.POSITIONAL_OR_KEYWORD,
            parameter.KEYWORD_ONLY,
        ):
            raise ArreioError(f"Parameter {key!r} of {name} needs a type, and must be passable by name.")
        is_required = parameter.default is parameter.empty
        fields.append((key, hints[key]) if is_required else (key, hints[key], msgspec.UNSET))
    nullable = [key for key, *rest in fields if len(rest) == 1 and type(None) in typing.get_args(rest[0])]
    fields = [(each[0], each[1], None) if each[0] in nullable else each for each in fields]

    def run(arguments: Struct, context: ToolContext) -> ToolOutput:
        given = msgspec.structs.asdict(arguments)
        value = function(**{key: each for key, each in given.items() if each is not msgspec.UNSET})
        if inspect.iscoroutine(value):
            value = _awaited(value, context.cancel)
        return ToolOutput(
            value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode()
        )

    arguments = msgspec.defstruct(f"{name}_arguments", fields, module="user", kw_only=True)
    try:
        return typed_tool(name, inspect.getdoc(function) or name, arguments, run, read_only=read_only)
    except TypeError as error:
        raise ArreioError(f"A parameter of {name} has a type that JSON cannot carry: {error}") from error


def _awaited(coroutine: Coroutine[Any, Any, object], cancel: Cancel) -> object:
    import asyncio

    loop = CALLERS_LOOP.get()
    if loop is None:
        return asyncio.run(coroutine)
    CALLERS_LOOP.set(None)  # Or a blocking run inside the tool would wait for the loop that it blocks.
    future = asyncio.run_coroutine_threadsafe(coroutine, loop)
    try:
        with cancel.waking(future.cancel):
            return future.result()
    finally:
        cancel.check()
