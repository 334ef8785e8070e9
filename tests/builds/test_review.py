"""Cutting a change into parts that a reviewer can read."""

import random

from arreio.builds.review import in_parts


def test_parts_lose_nothing_and_fit():
    chance = random.Random(7)
    for _ in range(500):
        text = "".join(chance.choices(["a", "bb", "\n", "\n\n"], k=chance.randrange(80)))
        size = chance.randrange(1, 30)
        parts = [part for part, _ in in_parts(text, size)]
        assert "".join(parts) == text
        assert max(map(len, parts)) <= size
