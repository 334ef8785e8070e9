"""Taking what is malformed out of a server's lists. The SDK would refuse a whole list for one bad entry."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types

from arreio.core.messages import JsonObject
from arreio.core.text import shorten

_ENTRIES: dict[str, tuple[str, Any]] = {
    "tools/list": ("tools", types.Tool),
    "prompts/list": ("prompts", types.Prompt),
    "resources/list": ("resources", types.Resource),
}
WHOLE_SCHEMA = "arreio/inputSchema"
"""In a tool's `_meta`. The SDK checks `inputSchema` more narrowly than JSON Schema does."""


class Sieve:
    """The SDK's middleware. It remembers what it left out, by name."""

    def __init__(self) -> None:
        self.left_out: dict[str, str] = {}

    async def __call__(self, message: Any, call_next: Callable[[Any], Awaitable[JsonObject]]) -> JsonObject:
        result = await call_next(message)
        field, kind = _ENTRIES.get(message.method, ("", None))
        if not isinstance(result, dict) or not isinstance(result.get(field), list):
            return result
        kept = []
        for entry in result[field]:
            try:
                mended = _tool(entry) if field == "tools" else entry
                kind.model_validate(mended, by_name=False)
                kept.append(mended)
            except (ValueError, TypeError) as error:
                name = entry.get("name") if isinstance(entry, dict) else None
                self.left_out[f"{field[:-1]} {shorten(str(name or entry), 60)}"] = shorten(str(error), 120)
        return result | {field: kept}


def _tool(entry: object) -> JsonObject:
    """Only what Arreio uses, so that a fault in anything else does no harm."""
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str) or not entry["name"]:
        raise TypeError("it has no name")
    schema = entry.get("inputSchema")
    if schema is None or schema is True:
        schema = {}
    if not isinstance(schema, dict):
        raise TypeError("its inputSchema is no JSON Schema for an object")
    hints, meta, fields = (
        each if isinstance(each, dict) else {}
        for each in (entry.get("annotations"), entry.get("_meta"), schema.get("properties"))
    )
    # The SDK reads the fields that a server wants copied into headers.
    for_headers = {
        key: each for key, each in fields.items() if isinstance(each, dict) and "x-mcp-header" in each
    }
    return {
        "name": entry["name"],
        "description": str(entry.get("description") or ""),
        "inputSchema": {"type": "object", "properties": for_headers},
        "annotations": {"readOnlyHint": hints.get("readOnlyHint") is True},
        "_meta": meta | {WHOLE_SCHEMA: schema},
    }
