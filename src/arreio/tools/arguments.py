"""Fitting a call's arguments to its tool's schema. Only what has one possible meaning is repaired."""

import json
import re
from typing import Any

from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject
from arreio.core.schemas import NOTHING, flattened, joined, listed_name
from arreio.core.text import shorten
from arreio.core.tools import Tool

MAX_DEPTH = 50
MAX_TRIALS = 5000
"""Of alternative forms. Past either limit, a value goes on as it was given, and the tool judges it."""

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


def fit_arguments(tool: Tool, given: JsonObject) -> tuple[JsonObject, list[str]]:
    """The arguments to use and the repairs made. Raises `ToolError` naming the field and its type."""
    return fit_to_schema(
        tool.whole_schema or tool.spec.parameters, given, keeps_null=tool.whole_schema is not None
    )


def fit_to_schema(
    schema: JsonObject, given: JsonObject, keeps_null: bool = False
) -> tuple[JsonObject, list[str]]:
    """A null mostly means a field left out. With `keeps_null`, it stays where the schema allows it."""
    repairs: list[str] = []
    return _Fitter(schema, keeps_null).fit(flattened(schema, schema), given, "", repairs, 0), repairs


def squashed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


class _Fitter:
    """Walks a value and its schema together."""

    def __init__(self, root: JsonObject, keeps_null: bool) -> None:
        self._root = root
        self._keeps_null = keeps_null
        self._trials = 0

    def fit(self, schema: JsonObject, value: Any, name: str, repairs: list[str], depth: int) -> Any:
        if depth > MAX_DEPTH or self._trials > MAX_TRIALS:
            return value
        if schema == NOTHING:
            raise ToolError(f"Not run: leave {name} out.")
        if schema.get("anyOf"):
            return self._fit_one_form(schema, value, name, repairs, depth)
        fitted = _as_its_type(schema, value, name)
        if fitted is not value:
            repairs.append(f"converted {name} to {fitted if 'enum' in schema else _expected(schema)}")
        if isinstance(fitted, dict):
            return self._fit_object(schema, fitted, f"{name}." if name else "", repairs, depth)
        if not isinstance(fitted, list):
            return fitted
        leading, rest = [*map(self._flat, schema.get("prefixItems", ()))], self._flat(schema.get("items"))
        return [
            self.fit(leading[at] if at < len(leading) else rest, each, f"{name}[{at}]", repairs, depth + 1)
            for at, each in enumerate(fitted)
        ]

    def _flat(self, schema: object) -> JsonObject:
        return flattened(schema, self._root)

    def _fit_one_form(self, schema: JsonObject, value: Any, name: str, repairs: list[str], depth: int) -> Any:
        shared = {key: each for key, each in schema.items() if key != "anyOf"}
        fits, faults = [], []
        for form in (joined(self._flat(each), shared) for each in schema["anyOf"]):
            self._trials += 1
            needed: list[str] = []
            try:
                fitted = self.fit(form, value, name, needed, depth + 1)
            except ToolError as error:
                faults.append(str(error).removeprefix("Not run: ").rstrip("."))
                continue
            if not needed:
                return fitted
            fits.append((fitted, needed))
        if fits and all(each == fits[0][0] for each, _ in fits):
            repairs += fits[0][1]
            return fits[0][0]
        cause = (
            "; or ".join(dict.fromkeys(faults))
            if not fits
            else f"{name or 'it'} has several meanings as written"
        )
        raise ToolError(f"Not run: {shorten(cause, 400)}.")

    def _fit_object(
        self, schema: JsonObject, given: JsonObject, prefix: str, repairs: list[str], depth: int
    ) -> JsonObject:
        fields, required = schema.get("properties", {}), schema.get("required", ())
        others = True if "patternProperties" in schema else schema.get("additionalProperties", True)
        shown_as = {listed_name(key): key for key in fields} | {key: key for key in fields}
        fitted: JsonObject = {}
        for written, value in given.items():
            key = shown_as.get(written) or _meant_field(written, fields, given)
            if others is not False and written not in shown_as and key not in required:
                key = written
            if key is None or key in fitted:
                unknown = shorten(prefix + written, 60)
                raise ToolError(f"Not run: there is no field {unknown}. The fields are: {', '.join(fields)}.")
            if key != written and written not in shown_as:
                repairs.append(f"took {prefix}{written} as {key}")
            field = self._flat(fields.get(key, others))
            if value is not None or key in required or key not in fields or self._allows_null(field):
                fitted[key] = self.fit(field, value, prefix + key, repairs, depth + 1)
        missing = [
            f"{prefix}{key} ({_expected(self._flat(fields.get(key)))})"
            for key in required
            if key not in fitted
        ]
        if missing:
            raise ToolError(f"Not run: missing {', '.join(missing)}.")
        return fitted

    def _allows_null(self, field: JsonObject) -> bool:
        forms = [field, *map(self._flat, field.get("anyOf", ()))]
        return self._keeps_null and any("null" in each.get("type", ()) for each in forms)


def _meant_field(written: str, fields: JsonObject, given: JsonObject) -> str | None:
    name = squashed(written)
    meant = [key for key in fields if name == squashed(key) or name in _OTHER_NAMES.get(key, ())]
    return meant[0] if len(meant) == 1 and meant[0] not in given else None


def _expected(schema: JsonObject) -> str:
    if "enum" in schema:
        return "one of " + ", ".join(map(str, schema["enum"]))
    return " or ".join(schema.get("type", ())) or "any type"


def _as_its_type(schema: JsonObject, value: Any, name: str) -> Any:
    kinds, allowed = schema.get("type", ()), schema.get("enum")
    fitted = value
    if kinds and not any(type(value) in _TYPES[kind] for kind in kinds):
        conversions = (_converted(value, kind) for kind in kinds)
        fitted = next((each for each in conversions if each is not None), None)
    is_null = value is None and (not kinds or "null" in kinds)
    if allowed and fitted is not None and fitted not in allowed:
        same = [each for each in allowed if squashed(str(each)) == squashed(str(fitted))]
        # Only a word may differ by its hyphens: -1 is not 1.
        is_certain = len(same) == 1 and (
            isinstance(same[0], str) or str(same[0]).lower() == str(fitted).lower()
        )
        fitted = same[0] if is_certain else None
    if fitted is None and not is_null:
        shown = shorten(json.dumps(value, ensure_ascii=False), 60)
        raise ToolError(f"Not run: {name or 'the input'} must be {_expected(schema)}, but got {shown}.")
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
