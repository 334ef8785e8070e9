"""A run's results, and the file that keeps them: a header line, then a line for each trial. Version 1."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.storage.files import write_atomically

VERSION = 1
MAX_BYTES = 100_000_000


class Trial(Struct, frozen=True):
    """One attempt at one task: whether it was solved, and what it cost."""

    task: str
    repeat: int
    tags: tuple[str, ...]
    held_out: bool
    solved: bool
    status: str
    steps: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    seconds: float
    conversation: str | None


class Totals(Struct, frozen=True):
    """Steps, tokens and seconds are means."""

    trials: int
    solved: int
    steps: float
    tokens: float
    cache_reuse: float
    seconds: float


class _Header(Struct):
    """The file's first line, which says how the trials below it were run."""

    version: int
    setup: JsonObject = {}


class Results(Struct):
    """A run's trials together with its set-up, so that two runs can be compared."""

    setup: JsonObject
    """The flags that were given, and a digest of the files."""
    trials: list[Trial] = []

    def save(self, path: Path) -> None:
        lines = msgspec.json.Encoder().encode_lines([_Header(VERSION, self.setup), *self.trials])
        write_atomically(path, lines)

    def groups(self) -> dict[str, Totals]:
        """Each tag, with the held-out tasks apart, and then everything."""
        groups: dict[str, list[Trial]] = {}
        for trial in sorted(self.trials, key=lambda each: each.held_out):
            for tag in trial.tags or ("untagged",):
                groups.setdefault(f"{tag}, held out" if trial.held_out else tag, []).append(trial)
        return {name: totals(each) for name, each in (groups | {"all": self.trials}).items() if each}


def totals(trials: Sequence[Trial]) -> Totals:
    count, read = len(trials), sum(each.input_tokens for each in trials)
    return Totals(
        count,
        sum(each.solved for each in trials),
        round(sum(each.steps for each in trials) / count, 2),
        round((read + sum(each.output_tokens for each in trials)) / count, 1),
        round(sum(each.cached_tokens for each in trials) / max(read, 1), 4),
        round(sum(each.seconds for each in trials) / count, 2),
    )


def load_results(path: Path) -> Results:
    if path.stat().st_size > MAX_BYTES:
        raise ArreioError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for results.")
    try:
        first, *rest = filter(str.strip, path.read_text("utf-8-sig").split("\n"))
        header = msgspec.json.decode(first, type=_Header)
        if header.version > VERSION:
            raise ArreioError(f"{path} was written by a newer Arreio. Upgrade.")
        return Results(header.setup, [msgspec.json.decode(line, type=Trial) for line in rest])
    except (ValueError, RecursionError) as error:
        raise ArreioError(f"{path} is not a results file of `arreio eval --out` ({error}).") from error
