"""A run of whole lines in one file: the unit that is found, shown and rewritten."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

MAX_FILE_BYTES = 500_000
"""A larger file is data or generated code."""


class Passage(Struct, frozen=True):
    """Lines `first` to `last` of a file, counted from 1."""

    path: str
    """Relative to the project."""
    first: int
    last: int
    text: str
    """With LF endings, and none after the last line."""
    name: str = ""
    """Of the function, if it is one. A method is `Class.method`."""
    under: str = ""
    """Text elsewhere that is about it: a function's comment and constants, or a section's outer keys."""

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.first <= line <= self.last

    @property
    def place(self) -> str:
        return f"{self.path}:{self.first}" + (f" {self.name}" if self.name else "")


def read_text(project: Path, name: str) -> str | None:
    """Of a small text file inside the project. A running command could swap it for a link or a pipe."""
    path = project / name
    with suppress(OSError, ValueError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        with open(descriptor, "rb") as file:
            facts = os.fstat(descriptor)
            is_inside = path.resolve() == path and os.path.samestat(facts, path.stat())
            if is_inside and stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_FILE_BYTES:
                content = file.read(MAX_FILE_BYTES)
                return None if b"\0" in content else content.decode("utf-8-sig").replace("\r\n", "\n")
    return None
