"""A tool's schema as every provider and tool mode accepts it. Arguments are still fitted to the whole one."""

import json

from arreio.core.messages import JsonObject
from arreio.core.schemas import NOTHING, flattened, joined, listed_name
from arreio.core.text import shorten

MAX_DEPTH = 8
MAX_NODES = 1000
_AS_HINTS = ("format", "pattern", "minimum", "maximum")
"""Servers refuse some values of these, or fail to make a grammar of them, so they are told in words."""


def portable(whole: JsonObject) -> JsonObject:
    """Always an object with properties. Where there are several forms, it has the fields of all."""
    top = _Simplifier(whole).simple(whole, ())
    forms = _forms(top)
    fields: dict[str, list[JsonObject]] = {}
    for key, each in (pair for form in forms for pair in form.get("properties", {}).items()):
        if each not in fields.setdefault(key, []):
            fields[key].append(each)
    schema: JsonObject = {
        "type": "object",
        "properties": {key: _either(each) for key, each in fields.items()},
    }
    required = [key for key in fields if all(key in form.get("required", ()) for form in forms)]
    return schema | {"required": required} if required else schema


def about_forms(whole: JsonObject) -> str:
    """What `portable` loses: which fields go together."""
    forms = _forms(_Simplifier(whole).simple(whole, ()))
    needs = list(dict.fromkeys(" and ".join(each.get("required", ())) for each in forms))
    return shorten(f"Give {', or '.join(needs)}.", 300) if len(needs) > 1 and all(needs) else ""


def _forms(schema: JsonObject) -> list[JsonObject]:
    return [form for each in schema["anyOf"] for form in _forms(each)] if "anyOf" in schema else [schema]


def _either(options: list[JsonObject]) -> JsonObject:
    if len(options) > 1 and all(
        "enum" in each and each.get("type") == options[0].get("type") for each in options
    ):
        return options[0] | {"enum": [value for each in options for value in each["enum"]]}
    return options[0] if len(options) == 1 else {"anyOf": options}


class _Simplifier:
    """Writes references out, within a budget, since a few can stand for millions of fields."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._nodes = 0

    def simple(self, schema: object, around: tuple[object, ...]) -> JsonObject:
        """`around` has what marks each schema that this one is inside."""
        return self._from_flat(flattened(schema, self._root), around)

    def _from_flat(self, flat: JsonObject, around: tuple[object, ...]) -> JsonObject:
        self._nodes += 1
        mark = flat.get("anyOf") or flat.get("properties") or flat.get("items")
        is_cut = (
            len(around) > MAX_DEPTH
            or self._nodes > MAX_NODES
            or (mark and any(mark is each for each in around))
        )
        around = (*around, mark)
        simple = _described(flat)
        if flat.get("anyOf") and not is_cut:
            shared = {
                key: each for key, each in flat.items() if key not in ("anyOf", "description", "default")
            }
            options = (flattened(each, self._root) for each in flat["anyOf"])
            # The shared fields are not those of a schema further out, so they are no sign of a circle.
            shared |= {"properties": dict(shared["properties"])} if "properties" in shared else {}
            forms = [self._from_flat(joined(each, shared), around) for each in options if each != NOTHING]
            return simple | _either(forms) if forms else simple
        kinds = flat.get("type") or _implied_types(flat)
        if kinds:
            simple["type"] = kinds[0] if len(kinds) == 1 else kinds
        if flat.get("enum"):
            simple["enum"] = flat["enum"]
        if "array" in kinds:
            items = {"anyOf": flat["prefixItems"]} if flat.get("prefixItems") else flat.get("items")
            simple["items"] = {} if is_cut else self.simple(items, around)
        if "object" in kinds and not is_cut:
            simple |= self._fields(flat, around)
        return simple

    def _fields(self, flat: JsonObject, around: tuple[object, ...]) -> JsonObject:
        required = flat.get("required", [])
        written = flat.get("properties", {}) | {
            key: {} for key in required if key not in flat.get("properties", ())
        }
        fields = {key: flattened(each, self._root) for key, each in written.items()}
        found: JsonObject = {}
        if fields:
            found["properties"] = {
                listed_name(key): self._from_flat(each, around)
                for key, each in fields.items()
                if each != NOTHING
            }
        if required := [listed_name(key) for key in required if fields[key] != NOTHING]:
            found["required"] = required
        if isinstance(others := flat.get("additionalProperties"), dict):
            found["additionalProperties"] = self.simple(others, around)
        return found


def _described(flat: JsonObject) -> JsonObject:
    hints = [f"{key}: {shorten(str(flat[key]), 80)}" for key in _AS_HINTS if key in flat]
    if flat.get("default") is not None:
        hints.append(f"default: {shorten(json.dumps(flat['default'], ensure_ascii=False), 80)}")
    said = [shorten(str(flat.get("description") or ""), 1000), f"({', '.join(hints)})" if hints else ""]
    return {"description": " ".join(filter(None, said))} if any(said) else {}


def _implied_types(flat: JsonObject) -> list[str]:
    if "properties" in flat or "required" in flat:
        return ["object"]
    if "items" in flat or "prefixItems" in flat:
        return ["array"]
    return ["string"] if flat.get("enum") and all(isinstance(each, str) for each in flat["enum"]) else []
