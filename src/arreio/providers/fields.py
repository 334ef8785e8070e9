"""The fields of a request's body, named by paths such as `reasoning.effort`, and what quirks do to them."""

from collections.abc import Iterable

from arreio.core.messages import JsonObject
from arreio.core.quirks import Quirks
from arreio.providers.wire import ModelOptions


def merged(under: JsonObject, over: JsonObject) -> JsonObject:
    """Objects are merged at every depth. A null takes the field out."""
    result = dict(under)
    for key, value in over.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def at_paths(paths: Iterable[str], value: object) -> JsonObject:
    result: JsonObject = {}
    for path in paths:
        first, _, rest = path.partition(".")
        result = merged(result, {first: at_paths([rest], value) if rest else value})
    return result


def paths_in(body: JsonObject) -> list[str]:
    """Two levels deep, the inner ones first."""
    inner = [f"{key}.{each}" for key, value in body.items() if isinstance(value, dict) for each in value]
    return [*inner, *body]


def with_quirks(body: JsonObject, quirks: Quirks) -> JsonObject:
    body = merged({quirks.renames.get(key, key): value for key, value in body.items()}, quirks.body)
    for path in quirks.refuses:
        body = _without(body, path)
    return body


def thinking_fields(quirks: Quirks, options: ModelOptions) -> JsonObject:
    if options.thinking is False:
        return quirks.thinking_off
    fields = quirks.thinking_on if options.thinking or options.effort else {}
    if options.effort:
        fields = merged(fields, at_paths(quirks.effort_fields, quirks.nearest_effort(options.effort)))
    budget = at_paths(quirks.budget_fields, options.thinking_budget) if options.thinking_budget else {}
    # A server that takes both in one object takes only one of them. The harness then keeps the budget.
    return fields if options.effort and budget.keys() & fields.keys() else merged(fields, budget)


def _without(body: JsonObject, path: str) -> JsonObject:
    first, _, rest = path.partition(".")
    if not rest:
        return {key: value for key, value in body.items() if key != first}
    if not isinstance(body.get(first), dict):
        return body
    inner = _without(body[first], rest)
    return body | {first: inner} if inner else _without(body, first)
