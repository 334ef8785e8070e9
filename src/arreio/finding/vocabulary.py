"""What is known of words apart from any project: which say little, and which stand for one another."""

from collections import defaultdict
from functools import cache
from importlib.resources import files

from arreio.finding.words import plain, stem


def is_chatter(word: str) -> bool:
    """`word` is in lower case and has no accents."""
    return word in _chatter()


def related_stems(wanted: str) -> set[str]:
    """Those of the words that may stand for this stem."""
    return {each for group in _groups().get(wanted, ()) for each in group} - {wanted}


def _lines(name: str) -> list[list[str]]:
    text = files(__package__).joinpath(name).read_text("utf-8")
    return [[*map(plain, line.split())] for line in text.splitlines() if not line.startswith("#")]


@cache
def _chatter() -> set[str]:
    return {word for line in _lines("chatter.txt") for word in line}


@cache
def _groups() -> dict[str, list[set[str]]]:
    groups = defaultdict(list)
    for line in _lines("related_words.txt"):
        group = set(map(stem, line))
        for each in group:
            groups[each].append(group)
    return groups
