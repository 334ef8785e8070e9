"""Reading any JSON Schema one level at a time: references followed, and `allOf` joined."""

import re
from typing import Any
from urllib.parse import unquote

from arreio.core.messages import JsonObject

MAX_REFERENCES = 100
"""Followed for one level. Past that, they go round in a circle."""
TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
NOTHING: JsonObject = {"enum": []}
"""The schema `false`."""

_SHAPES: dict[str, type] = {
    "properties": dict,
    "required": list,
    "enum": list,
    "anyOf": list,
    "prefixItems": list,
}


def flattened(schema: object, root: JsonObject) -> JsonObject:
    """With `type` as a list, `const` as `enum` and `oneOf` as `anyOf`. What is malformed allows anything."""
    flat: JsonObject = {}
    waiting = [schema]
    for _ in range(MAX_REFERENCES):
        if not waiting:
            break
        each = waiting.pop(0)
        if each is False:
            return NOTHING
        if isinstance(each, dict):
            flat = joined(flat, _own_keywords(each))
            waiting += each["allOf"] if isinstance(each.get("allOf"), list) else []
            waiting += [_target(each["$ref"], root)] if isinstance(each.get("$ref"), str) else []
    return flat


def joined(first: JsonObject, second: JsonObject) -> JsonObject:
    """Two flat schemas that must both hold. Where only one can be kept, it is the first."""
    both = second | first
    if "properties" in first and "properties" in second:
        ours, theirs = first["properties"], second["properties"]
        both["properties"] = (
            ours | theirs | {key: {"allOf": [ours[key], theirs[key]]} for key in ours if key in theirs}
        )
    if "required" in first and "required" in second:
        both["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    for key in ("enum", "type"):
        if key in first and key in second:
            both[key] = [each for each in first[key] if each in second[key]] or first[key]
    return both


def listed_name(key: str) -> str:
    """A field's name as every provider accepts it."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", key)[:64] or "_"


def _own_keywords(schema: JsonObject) -> JsonObject:
    own = {
        key: value for key, value in schema.items() if key not in ("allOf", "$ref", "oneOf", "const", "type")
    }
    if "oneOf" in schema:
        own.setdefault("anyOf", schema["oneOf"])
    if "const" in schema:
        own["enum"] = [schema["const"]]
    if isinstance(own.get("items"), list):  # An older way to write a tuple.
        own["prefixItems"] = own.pop("items")
    own = {key: value for key, value in own.items() if isinstance(value, _SHAPES.get(key, object))}
    if "required" in own:
        own["required"] = [each for each in own["required"] if isinstance(each, str)]
    written = schema.get("type")
    if kinds := [each for each in (written if isinstance(written, list) else [written]) if each in TYPES]:
        own["type"] = [*kinds, "null"] if schema.get("nullable") is True else kinds
    return own


def _target(reference: str, root: JsonObject) -> object:
    """Only within the schema. Nothing is fetched."""
    address, _, pointer = reference.partition("#")
    if address or not (pointer == "" or pointer.startswith("/")):
        tables = (root[key] for key in ("$defs", "definitions") if isinstance(root.get(key), dict))
        named = (each for table in tables for each in table.values() if isinstance(each, dict))
        return next(
            (each for each in named if reference in (each.get("$id"), f"#{each.get('$anchor')}")), True
        )
    found: Any = root
    for step in unquote(pointer).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        try:
            found = found[int(key)] if isinstance(found, list) else found[key]
        except (LookupError, TypeError, ValueError):
            return True
    return found
