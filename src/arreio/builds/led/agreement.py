"""Choosing among candidates that all pass, by how they behave on other input.

Wrong code is wrong in many ways, and right code in one, so two that agree are likely to be right.
"""

from collections.abc import Sequence

from msgspec import Struct

from arreio.builds.led.variations import CRASH


class Passing(Struct, frozen=True):
    """A candidate that passes the check."""

    text: str
    results: list[str]
    """On each varied input, as far as it got."""


def is_confirmed(candidates: Sequence[Passing]) -> bool:
    """Whether the latest behaves as an earlier one, with none that survives more."""
    *earlier, latest = candidates
    is_sturdiest = all(_survived(each) <= _survived(latest) for each in earlier)
    return is_sturdiest and any(each.results == latest.results for each in earlier)


def is_constant(candidate: Passing) -> bool:
    """Whether no change of input changed what it printed. A refusal is meant to be constant."""
    return len(set(candidate.results)) == 1 and candidate.results[0].startswith("0 ")


def likeliest(candidates: Sequence[Passing]) -> Passing:
    """The one that most results agree with, its own included. Of equals, the earliest."""

    def support(candidate: Passing) -> int:
        return sum(
            own == theirs != CRASH
            for other in candidates
            for own, theirs in zip(candidate.results, other.results, strict=False)
        )

    return max(candidates, key=support)


def _survived(candidate: Passing) -> int:
    return sum(each != CRASH for each in candidate.results)
