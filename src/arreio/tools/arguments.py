"""Fitting a call's arguments to its tool's schema. Only what has one possible meaning is repaired."""

import json
import re
from typing import Any

from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.core.tools import ToolSpec

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
# What other harnesses call the same field. Models are trained on those too.
_OTHER_NAMES = {
    "file_path": ("path", "file", "filename"),
    "command": ("cmd",),
    "content": ("contents", "filetext"),
    "old_string": ("oldstr", "oldtext"),
    "new_string": ("newstr", "newtext"),
}


def fit_arguments(spec: ToolSpec, given: JsonObject) -> tuple[JsonObject, list[str]]:
    """The arguments to use and the repairs made. Raises `ToolError` naming the field and its type."""
    repairs: list[str] = []
    return _fit_object(spec.parameters, given, "", repairs), repairs


def squashed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _fit_object(schema: JsonObject, given: JsonObject, prefix: str, repairs: list[str]) -> JsonObject:
    fields: JsonObject = schema.get("properties", {})
    required = schema.get("required", ())
    is_closed = schema.get("additionalProperties") is False
    fitted: JsonObject = {}
    for written, value in given.items():
        key = written if written in fields or not is_closed else _meant_field(written, fields, given)
        if key is None or key in fitted:
            unknown = shorten(prefix + written, 60)
            raise ToolError(f"Not run: there is no field {unknown}. The fields are: {', '.join(fields)}.")
        if key != written:
            repairs.append(f"took {prefix}{written} as {key}")
        if value is not None or key in required or key not in fields:
            fitted[key] = _fit(fields.get(key), value, prefix + key, repairs)
    if missing := [f"{prefix}{key} ({_expected(fields.get(key))})" for key in required if key not in fitted]:
        raise ToolError(f"Not run: missing {', '.join(missing)}.")
    return fitted


def _meant_field(written: str, fields: JsonObject, given: JsonObject) -> str | None:
    name = squashed(written)
    meant = [key for key in fields if name == squashed(key) or name in _OTHER_NAMES.get(key, ())]
    return meant[0] if len(meant) == 1 and meant[0] not in given else None


def _kinds(schema: object) -> list[str]:
    kinds = schema.get("type", []) if isinstance(schema, dict) else []
    return [kind for kind in ([kinds] if isinstance(kinds, str) else kinds) if kind in _TYPES]


def _expected(schema: object) -> str:
    if isinstance(schema, dict) and "enum" in schema:
        return "one of " + ", ".join(map(str, schema["enum"]))
    return " or ".join(_kinds(schema)) or "any type"


def _fit(schema: Any, value: Any, name: str, repairs: list[str]) -> Any:
    if not (kinds := _kinds(schema)):
        return value
    fitted = value
    if not any(type(value) in _TYPES[kind] for kind in kinds):
        conversions = (_converted(value, kind) for kind in kinds)
        fitted = next((each for each in conversions if each is not None), None)
    if isinstance(fitted, str) and "enum" in schema and fitted not in schema["enum"]:
        same = [each for each in schema["enum"] if squashed(str(each)) == squashed(fitted)]
        fitted = same[0] if len(same) == 1 else None
    if fitted is None and not (value is None and "null" in kinds):
        shown = shorten(json.dumps(value, ensure_ascii=False), 60)
        raise ToolError(f"Not run: {name} must be {_expected(schema)}, but got {shown}.")
    if fitted is not value:
        repairs.append(f"converted {name} to {fitted if 'enum' in schema else _expected(schema)}")
    if isinstance(fitted, dict):
        return _fit_object(schema, fitted, f"{name}.", repairs)
    if isinstance(fitted, list):
        return [_fit(schema.get("items"), each, f"{name}[{at}]", repairs) for at, each in enumerate(fitted)]
    return fitted


def _converted(value: Any, kind: str) -> Any:
    """`None` where the meaning is not certain: an object has many spellings as text, and so has 1.10."""
    if kind == "string":
        return str(value) if type(value) is int else None
    if isinstance(value, str):
        try:
            value = json.loads(value.lower() if kind == "boolean" else value)
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            return None
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) in _TYPES[kind] else None
