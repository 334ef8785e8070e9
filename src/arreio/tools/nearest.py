"""The passage of a file that most resembles a text, in time linear in the file."""

import re
from collections import Counter
from heapq import nlargest

MAX_SHOWN_CHARACTERS = 1500
MIN_RESEMBLANCE = 0.4
ANCHORS = 3


def _pairs(text: str) -> set[str]:
    squeezed = re.sub(r"\s+", " ", text[:MAX_SHOWN_CHARACTERS].strip().lower())
    return {squeezed[at : at + 2] for at in range(max(len(squeezed) - 1, 1))}


def _resemblance(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def nearest_passage(text: str, wanted: str) -> tuple[int, str] | None:
    """Its first line's number, and as many lines as `wanted` has."""
    lines = re.split(r"\r?\n", text)
    wanted_lines = wanted.strip("\r\n").split("\n")
    longest = nlargest(ANCHORS, range(len(wanted_lines)), key=lambda at: len(wanted_lines[at].strip()))
    anchors = {at: _pairs(wanted_lines[at]) for at in longest}
    votes: Counter[int] = Counter()
    for number, line in enumerate(lines):
        pairs = _pairs(line)
        for at, anchor in anchors.items():
            if (shared := len(anchor & pairs)) * 3 > len(anchor):
                votes[max(number - at, 0)] += 1000 * shared // len(anchor | pairs)
    target = _pairs(wanted)
    passages = {
        start: "\n".join(lines[start : start + len(wanted_lines)]) for start, _ in votes.most_common(20)
    }
    scores = {start: _resemblance(target, _pairs(passage)) for start, passage in passages.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] < MIN_RESEMBLANCE:
        return None
    passage = passages[best]
    return best + 1, passage if len(
        passage
    ) <= MAX_SHOWN_CHARACTERS else f"{passage[:MAX_SHOWN_CHARACTERS]}[…]"
