"""From a Python type or a JSON Schema to the shape of a typed result. The validators load on first use."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from arreio.agent.protocols import Shape
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.storage.jsonfile import parse_json, read_json_object

MAX_SCHEMA_CHARACTERS = 100_000


def shape_of(wanted: Any) -> Shape:
    """A mapping is a JSON Schema. Anything else is a type."""
    try:
        shape = _from_schema(dict(wanted)) if isinstance(wanted, Mapping) else _from_type(wanted)
    except RecursionError as error:
        raise ArreioError("The schema nests too deeply. Use a flatter one.") from error
    return shape


def shape_from_flag(given: str) -> Shape:
    """`--json-schema` takes the schema itself, or its file."""
    if given.lstrip().startswith("{"):
        return shape_of(parse_json(os.fsencode(given), "--json-schema", {}))
    if not os.path.isfile(given):
        raise ArreioError(
            f"--json-schema takes a JSON object or a file, and {shorten(given, 200)!r} is neither."
        )
    if schema := read_json_object(Path(given)):
        return shape_of(schema)
    raise ArreioError(f"{given} is empty. Put a JSON Schema in it.")


def _from_type(wanted: Any) -> Shape:
    try:
        schema = msgspec.json.schema(wanted)
        decoder = msgspec.json.Decoder(wanted)
    except TypeError:
        return _from_pydantic(wanted)
    return Shape(_without_outer_reference(schema), lambda text: decoder.decode(_as_json(text)))


def _from_pydantic(wanted: Any) -> Shape:
    import pydantic

    try:
        adapter = pydantic.TypeAdapter(wanted)
        schema = adapter.json_schema()
    except (pydantic.PydanticUserError, NameError, TypeError) as error:
        raise ArreioError(
            f"output_type must be a type that JSON can carry, or a schema, not {wanted!r}."
        ) from error

    def read(text: str) -> object:
        try:
            return adapter.validate_json(_as_json(text))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{first['msg']} at {'.'.join(map(str, ['$', *first['loc']]))}") from error

    return Shape(schema, read)


def _from_schema(schema: JsonObject) -> Shape:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        written = json.dumps(schema, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ArreioError(f"The schema is not JSON: {error}.") from error
    if len(written) > MAX_SCHEMA_CHARACTERS:
        raise ArreioError(
            f"The schema is over {MAX_SCHEMA_CHARACTERS} characters. The model must read it all."
        )
    if isinstance(schema.get("$schema", ""), str):
        kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    else:
        kind = jsonschema.Draft202012Validator
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ArreioError(
            f"The schema is not valid at {error.json_path}: {shorten(error.message, 200)}."
        ) from error
    if outside := [each for each in _references(schema) if not each.startswith("#")]:
        # A server would fetch it, and so would the validator.
        raise ArreioError(f"The schema refers to {shorten(outside[0], 200)}. Put that part under $defs.")
    validator = kind(schema, registry=Registry())

    def read(text: str) -> object:
        value = msgspec.json.decode(_as_json(text))
        try:
            problem = jsonschema.exceptions.best_match(validator.iter_errors(value))
        except Unresolvable as error:
            raise ArreioError(f"The schema refers to {error.ref}, which it does not define.") from error
        except RecursionError as error:
            raise ValueError("it nests too deeply") from error
        if problem:
            raise ValueError(f"{shorten(problem.message, 200)} at {problem.json_path}")
        return value

    return Shape(schema, read)


def _as_json(text: str) -> str:
    """A parser's own words for prose, such as "invalid character (byte 0)", tell a model nothing."""
    try:
        msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("the answer is not one JSON value") from error
    return text


def _references(schema: object) -> list[str]:
    if isinstance(schema, list):
        return [found for each in schema for found in _references(each)]
    if not isinstance(schema, dict):
        return []
    own = [schema["$ref"]] if isinstance(schema.get("$ref"), str) else []
    return [*own, *_references(list(schema.values()))]


def _without_outer_reference(schema: JsonObject) -> JsonObject:
    """A model reads the fields more easily where they stand first."""
    if "$ref" not in schema:
        return schema
    definitions = dict(schema["$defs"])
    name = schema["$ref"].rpartition("/")[2]
    outer: JsonObject = definitions[name]
    if schema["$ref"] not in _references(definitions):
        del definitions[name]
    return outer | {"$defs": definitions} if definitions else outer
