"""The questions that draw different repairs out of a small model, in the order in which to ask them."""

from collections.abc import Callable, Iterator
from itertools import count

from arreio.core.question import Question
from arreio.finding.diagnosis import Diagnosis
from arreio.finding.passages import Passage
from arreio.rewriting.anatomy import Anatomy, anatomy
from arreio.rewriting.blocks import fence_for, fenced, opening
from arreio.rewriting.functions import reindented, short_name

SYSTEM = "You are an expert programmer. Reply with correct code."
MAX_SUSPECTS = 3
WARM = 0.8
_AFTER_THE_CODE = ("\nprint(", "\nassert ", "\n#", "\nif __name__", "\nconsole.", "\n//")

_ORDER = (0, 0, 1, 0, 1, 2, 0, 0, 2, 1)
"""Which suspect has each turn. The likeliest has most, and two in a row can share the server's cache."""


def questions(
    diagnosis: Diagnosis, request: str, read: Callable[[str], str]
) -> Iterator[tuple[Passage, Question]]:
    """Without end."""
    suspects = diagnosis.suspects[:MAX_SUSPECTS]
    ways = [_ways(each, read(each.path), diagnosis.evidence, request) for each in suspects]
    for turn in count():
        at = _ORDER[turn % len(_ORDER)]
        at = at if at < len(suspects) else 0
        yield suspects[at], next(ways[at])


def _ways(suspect: Passage, text: str, evidence: str, request: str) -> Iterator[Question]:
    """Shown faulty code, a small model often copies the fault. So it also writes without seeing it."""
    parts = anatomy(text, suspect) if suspect.name else Anatomy("", "", [], False)
    for seed in count():
        temperature = WARM if seed else 0
        if parts.is_described and parts.head:
            yield _afresh(suspect, parts, evidence, 0, temperature, seed)
        yield _mend(suspect, parts, evidence, request, temperature, seed)
        if parts.head and len(parts.body) > 2:
            kept = len(parts.body) * (1 + seed % 2) // 3
            yield _afresh(suspect, parts, evidence, kept, temperature, seed)


def _mend(
    suspect: Passage, parts: Anatomy, evidence: str, request: str, temperature: float, seed: int
) -> Question:
    shown = f"{parts.comment}\n{reindented(suspect.text, '')}".lstrip("\n") if suspect.name else suspect.text
    task = f"This code has a bug: {evidence}\nWrite the corrected code."
    text = f"{request}\n\n{fenced(suspect.path, shown)}\n\n{task}"
    return _question(suspect, text, parts.head, temperature, seed)


def _afresh(
    suspect: Passage, parts: Anatomy, evidence: str, kept: int, temperature: float, seed: int
) -> Question:
    """The answer is begun with the description and the first `kept` lines of the body."""
    begun = "\n".join([parts.comment, parts.head, *parts.body[:kept]]).strip("\n")
    text = f"Write the function {short_name(suspect)}. In an earlier version, {evidence}"
    return _question(suspect, text, begun, temperature, seed)


def _question(suspect: Passage, text: str, begun: str, temperature: float, seed: int) -> Question:
    return Question(
        SYSTEM,
        text,
        start=f"{opening(suspect.path, suspect.text)}\n{begun}".rstrip(),
        stop=(f"\n{fence_for(suspect.text)}", *(_AFTER_THE_CODE if begun else ())),
        max_tokens=max(len(suspect.text) - len(begun), 0) // 2 + 150,
        temperature=temperature,
        seed=seed if temperature else None,
    )
