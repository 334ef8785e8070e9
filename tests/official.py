"""Checking requests and streams against the types of the official `openai` and `anthropic` packages."""

import json
import types
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035


def request_type(protocol):
    if protocol == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming

        return MessageCreateParamsStreaming
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    return {"openai": CompletionCreateParamsStreaming, "responses": ResponseCreateParamsStreaming}[protocol]


def check_stream(protocol, lines):
    if protocol == "anthropic":
        from anthropic.types import RawMessageStreamEvent as Event
    elif protocol == "responses":
        from openai.types.responses import ResponseStreamEvent as Event
    else:
        from openai.types.chat import ChatCompletionChunk as Event
    adapter = TypeAdapter(Event)
    for data in (each.removeprefix("data: ").strip() for each in lines):
        if data != "[DONE]" and json.loads(data).get("type") != "ping":
            adapter.validate_json(data)


def misfits(value, kind, extensions=(), path=""):
    """Pydantic would pass over unknown keys, and would not look inside an `Iterable`."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, NotRequired, Annotated):
        return misfits(value, inner[0], extensions, path)
    if origin in (Union, types.UnionType):
        return min((misfits(value, each, extensions, path) for each in inner), key=len)
    if is_typeddict(kind) and isinstance(value, dict):
        fields = _fields(kind)
        found = [f"{path}.{key} is unknown" for key in value if key not in (*fields, *extensions)]
        for key, each in fields.items():
            if key in value:
                found += misfits(value[key], each, extensions, f"{path}.{key}")
            elif get_origin(each) is Required:
                found.append(f"{path}.{key} is missing")
        return found
    if isinstance(value, list) and (origin in (list, Iterable, Sequence) or "Sequence" in str(origin)):
        return [
            fault
            for at, each in enumerate(value)
            for fault in misfits(each, inner[0], extensions, f"{path}[{at}]")
        ]
    if origin is Literal:
        fits = value in inner
    elif origin in (dict, Mapping):
        fits = isinstance(value, dict)
    else:
        fits = kind in (Any, object, type(value)) or (kind is float and type(value) is int)
    return [] if fits else [f"{path} cannot be {value!r:.60}"]


@cache
def _fields(kind):
    return get_type_hints(kind, include_extras=True)
