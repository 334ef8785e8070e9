"""JSON as models write it. Slips with one possible meaning are mended; nothing is ever completed."""

import json
import math
import re
from typing import Any

from arreio.core.patterns import lazy_pattern

MAX_DEPTH = 64

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_SINGLE_QUOTED = r"'[^'\\]*(?:\\.[^'\\]*)*'"
_STRUCTURE = lazy_pattern(rf"""{_STRING}|{_SINGLE_QUOTED}|[\[\]{{}}"']""", re.DOTALL)
_PYTHON_STRUCTURE = lazy_pattern(rf"{_STRUCTURE.pattern}|[()]", re.DOTALL)
_SLIP = lazy_pattern(
    rf"{_STRING}|{_SINGLE_QUOTED}|,(?=\s*[\]}}])|\b(?:True|False|None)\b|(?<![\w.])[A-Za-z_]\w*(?=\s*:)",
    re.DOTALL,
)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


class Unreadable(ValueError):
    """The message says what is wrong, for the model."""


class Unfinished(Unreadable):
    """The text ends in the middle of a value, so what was meant cannot be known."""

    def __init__(self) -> None:
        super().__init__("the JSON is unfinished")


def value_end(text: str, start: int, in_python: bool = False) -> int:
    """Where the object, array or Python bracket that opens at `start` closes."""
    depth = 0
    for token in (_PYTHON_STRUCTURE if in_python else _STRUCTURE).finditer(text, start):
        if token[0] in ("{", "[", "("):
            depth += 1
            if depth > MAX_DEPTH:
                raise Unreadable(f"it nests deeper than {MAX_DEPTH} levels")
        elif token[0] in ("}", "]", ")"):
            depth -= 1
            if depth == 0:
                return token.end()
        elif token[0] in ('"', "'"):
            break
    raise Unfinished


def parse(text: str) -> tuple[Any, tuple[str, ...]]:
    """The value, and what was repaired in order to read it."""
    text = text.strip()
    if text.startswith(("{", "[")):
        value_end(text, 0)
    try:
        return _load(text), ()
    except json.JSONDecodeError as error:
        try:
            if text.startswith(("{", "[")):
                return _load(_SLIP.sub(_mend, text)), ("mended the JSON syntax",)
        except json.JSONDecodeError:
            pass
        raise Unreadable(f"invalid JSON: {error.msg.removesuffix(' at')} at character {error.pos}") from None


def _load(text: str) -> Any:
    try:
        value = json.loads(
            text, strict=False, object_pairs_hook=_object, parse_constant=_number, parse_float=_number
        )
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Unreadable("it holds half of a \\u surrogate pair") from None
    except (json.JSONDecodeError, Unreadable):
        raise
    except ValueError:
        raise Unreadable("a number is too long") from None
    return value


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise Unreadable(f"{text[:20]} is not a usable number")
    return number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise Unreadable(f"{key!r} is given twice with different values")
    return found


def _mend(match: re.Match[str]) -> str:
    token = match[0]
    if token[0] == '"':
        return token
    if token[0] == "'":
        swaps = {"\\'": "'", '"': '\\"'}
        return '"' + re.sub(r'\\.|"', lambda piece: swaps.get(piece[0], piece[0]), token[1:-1]) + '"'
    return "" if token == "," else _PYTHON_WORDS.get(token, f'"{token}"')
