"""The values that a request spells out, and the shapes by which they are matched with settings."""

import re

from arreio.finding.words import plain, quoted_texts, without_quotations
from arreio.rewriting.quantities import SPELLED

NUMBER, SWITCH, TEXT, VERSION = "number", "switch", "text", "version"

_SHAPES = {
    "address": r"\w+://[^\s,;]*[\w/]",
    "email": r"[\w.+-]+@[\w.-]*\w",
    "time": r"\d\d?:\d\d",
    "colour": r"#(?:[\da-fA-F]{6}|[\da-fA-F]{3})",
    VERSION: r"\d+(?:\.\d+){2}",
    "suffix": r"\.[a-z]\w{0,4}",
    "path": r"[.~]?(?:/[\w.-]*\w)+/?",
    "host": r"(?:[a-z][\w-]*\.){2,}[a-z]{2,}",
    NUMBER: r"-?\d{1,15}(?:_\d{3})*(?:[.,]\d{1,6})?",
    SWITCH: r"(?i:true|false|yes|no|on|off)",
}
_WRITTEN = re.compile(
    r"(?<![\w./:@#-])(?<!\d,)(?:v(?=\d))?("
    + "|".join(pattern for shape, pattern in _SHAPES.items() if shape != SWITCH)
    + r")(?![\d/@]|[.:,]\d|[.-]\w)(?:(?<!\d)(?!\w)|(?<=\d)(?=(?:[kKmMgG][bBm]?|ms|s|h|min|px|[CFL])?\b))"
)
_CLOCK = re.compile(r"(?i)\b(\d\d?)(?::(\d\d))? ?([ap]m)\b|(?<=[aà]s )(\d\d?)h(\d\d)?\b")
_VAGUE_NUMBERS = ("a", "an", "one", "um", "uma")


def shape_of(value: str) -> str:
    return next((shape for shape, pattern in _SHAPES.items() if re.fullmatch(pattern, value)), TEXT)


def given_values(request: str) -> list[str]:
    """Quotations first, and then the others in their order. A number in words counts if there is no other."""
    bare = _CLOCK.sub(_in_24_hours, without_quotations(request))
    values = [*quoted_texts(request), *_WRITTEN.findall(bare)]
    spelled = [each for each in re.findall(r"\w+", plain(bare).lower()) if each not in _VAGUE_NUMBERS]
    return list(dict.fromkeys(values or [str(SPELLED[each]) for each in spelled if each in SPELLED]))


def _in_24_hours(clock: re.Match[str]) -> str:
    hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "pm") if clock[1] else int(clock[4])
    return f"{hour:02}:{clock[2] or clock[5] or '00'}"
