"""Finding the few among many named things that a handful of words mean."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence


def _words(text: str) -> set[str]:
    plain = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).casefold()
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", plain))}


def ranked(query: str, entries: Sequence[tuple[str, str]]) -> list[int]:
    """The places of the names and descriptions that match, best first.

    A rare word counts for more, and a word in the name for more than one in the description.
    """
    names = [_words(name) for name, _ in entries]
    texts = [name | _words(description) for name, (_, description) in zip(names, entries, strict=True)]
    spread = Counter(word for text in texts for word in text)
    wanted = _words(query)
    scores = [
        sum(math.log(1 + len(entries) / spread[word]) * (2 if word in name else 1) for word in wanted & text)
        for name, text in zip(names, texts, strict=True)
    ]
    return [at for at in sorted(range(len(entries)), key=lambda at: -scores[at]) if scores[at]]
