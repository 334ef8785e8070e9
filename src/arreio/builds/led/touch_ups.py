"""A Python function that is right but for one rule of its description, with that rule added by code.

A small model drops the last step of a task, and drops it again when it is asked again. Only what the
description or the error asks for is tried, since blind edits find code that fits just the examples.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from arreio.finding.words import plain

_PLACES = {"one": 1, "uma": 1, "two": 2, "duas": 2, "three": 3, "tres": 3, "four": 4, "quatro": 4}
_WRAPPERS = (
    (r"never negative|non-?negative|absolute|nunca e negativ|absolut", "abs({})"),
    (r"lower ?-?case|minuscul", "({}).lower()"),
    (r"upper ?-?case|capitals|maiuscul", "({}).upper()"),
    (r"\bsorted\b|ascending|alphabetical|ordenad|crescente", "sorted({})"),
    (r"\btupl[ea]\b", "tuple({})"),
    (r"\btrim|surrounding|at either end", "({}).strip()"),
)


def touched_up(code: str, description: str, failure: str) -> Iterator[str]:
    """Versions of `code`, each with one change. `failure` is what its check printed."""
    said = plain(description).lower()
    wrappers = [wrapper for pattern, wrapper in _WRAPPERS if re.search(pattern, said)]
    if places := re.search(rf"\b(\d|{'|'.join(_PLACES)}) (decimal|casa)", said):
        wrappers.insert(0, f"round({{}}, {_PLACES.get(places[1], places[1])})")
    for wrapper in wrappers:
        with suppress(SyntaxError, ValueError):
            yield _with_returns_wrapped(code, wrapper)
    if re.search(r"invalid literal for int\(\) with base 10: '-?\d*\.\d", failure):
        yield re.sub(r"\bint\(", "float(", code)


def _with_returns_wrapped(code: str, wrapper: str) -> str:
    lines = code.encode().split(b"\n")  # The parser counts columns in bytes.
    values = [each.value for each in ast.walk(ast.parse(code)) if isinstance(each, ast.Return) and each.value]
    before, _, after = wrapper.encode().partition(b"{}")
    for value in sorted(values, key=lambda each: -each.lineno):
        if not isinstance(value, ast.Constant | ast.Tuple) and value.end_lineno:
            last, first = value.end_lineno - 1, value.lineno - 1
            lines[last] = lines[last][: value.end_col_offset] + after + lines[last][value.end_col_offset :]
            lines[first] = lines[first][: value.col_offset] + before + lines[first][value.col_offset :]
    return b"\n".join(lines).decode()
