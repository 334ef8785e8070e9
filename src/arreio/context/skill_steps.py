"""The numbered steps in a skill's body."""

import re

from msgspec import Struct

from arreio.core.patterns import lazy_pattern

MIN_STEPS = 2
_NUMBER = lazy_pattern(r"(?i)((?:#{1,6} +)?(?:(?:step|passo|etapa) +)?)(\d{1,2})[.):] +(?=\S)")
_FENCE = lazy_pattern(r"\s*(```|~~~)")


class Procedure(Struct, frozen=True):
    """A body, split."""

    steps: list[str]
    rest: str
    """What stands around the steps, and holds for them all."""


def procedure_in(body: str) -> Procedure | None:
    """The first list that counts up from 1. A step is an item with its indented lines, or a whole section."""
    steps: list[list[str]] = []
    rest: list[str] = []
    marker = ""
    is_fenced = is_over = False
    for line in body.split("\n"):
        number = None if is_fenced or is_over else _NUMBER.match(line)
        if number and int(number[2]) == len(steps) + 1 and (not steps or number[1] == marker):
            marker = number[1]
            steps.append([line[number.end() :]])
            continue
        if steps and not is_fenced and not is_over:
            is_over = _ends(line, marker, steps[-1][-1])
        (steps[-1] if steps and not is_over else rest).append(line)
        is_fenced ^= bool(_FENCE.match(line))
    if len(steps) < MIN_STEPS:
        return None
    return Procedure(["\n".join(each).strip() for each in steps], "\n".join(rest).strip())


def _ends(line: str, marker: str, previous: str) -> bool:
    heading = re.match(r"#+(?= )", line)
    if marker.startswith("#"):
        return heading is not None and len(heading[0]) <= marker.count("#")
    is_a_new_paragraph = line[:1].strip() and not previous.strip() and not _FENCE.match(line)
    return bool(heading or is_a_new_paragraph)
