"""Cutting a streamed reply into blocks that can be printed for good."""

import random
import re
from itertools import pairwise

from arreio.terminal.blocks import MAX_CHARACTERS, Blocks

ESCAPE, DOWN, UP = "\x1b", "\x1b[B", "\x1b[A"


def test_blocks_lose_no_word_and_keep_the_tail_small():
    rng = random.Random(1)
    for _ in range(60):
        parts = rng.choices(
            ["\n", "\n\n", "\n```\n", "\n- ", "WORD "], [rng.randint(0, 30), 1, 1, 2, 100], k=1500
        )
        numbers = iter(range(10_000))
        text = re.sub("WORD", lambda _, numbers=numbers: f"w{next(numbers)}", "".join(parts))
        blocks, finished = Blocks(), []
        for begin, end in pairwise([0, *sorted(rng.sample(range(len(text)), 200)), len(text)]):
            finished += blocks.add(text[begin:end])
            assert len(blocks.tail) <= 2 * MAX_CHARACTERS + 100
        shown = " ".join(block for block, _ in [*finished, *blocks.finish()])
        assert re.findall(r"w\d+", shown) == re.findall(r"w\d+", text)
