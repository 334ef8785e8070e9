"""How likely it is that a writer dropped an accent at some place, judged by the accents that are certain."""

import math
from bisect import bisect_left

CARELESSNESS = ((0.002, 0.6), (0.05, 0.2), (0.995, 0.2))
"""Careful, hasty and accentless writers: the share of accents that each drops, and how common each is."""
CAREFUL = CARELESSNESS[0][0]
PASSAGE_WITHOUT_ACCENTS = 3
"""So many losses in a row show a passage typed without accents, whatever the rest is like."""


class LossRate:
    """The share of accents that the writer dropped, which can vary along a document."""

    def __init__(self, lost: list[int], accented: list[int]) -> None:
        """The places, in order, of words that surely lost an accent, and of words that have one."""
        self._lost, self._accented = lost, accented
        scores = [
            math.log(share) + len(lost) * math.log(rate) + len(accented) * math.log(1 - rate)
            for rate, share in CARELESSNESS
        ]
        weights = [math.exp(score - max(scores)) for score in scores]
        expected = sum(weight * rate for weight, (rate, _) in zip(weights, CARELESSNESS, strict=True))
        self.overall = max(expected / sum(weights), len(lost) / (len(lost) + len(accented) + 5))
        self.highest = 1.0 if len(lost) >= PASSAGE_WITHOUT_ACCENTS else self.overall

    def near(self, at: int) -> float:
        following = bisect_left(self._accented, at)
        first = bisect_left(self._lost, self._accented[following - 1]) if following else 0
        is_last = following == len(self._accented)
        last = len(self._lost) if is_last else bisect_left(self._lost, self._accented[following])
        return 1.0 if last - first >= PASSAGE_WITHOUT_ACCENTS else self.overall
