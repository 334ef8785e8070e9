"""What the shell needs from the place where its commands run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol


class Process(Protocol):
    """A command and everything that it starts."""

    pid: int

    def wait(self) -> int:
        """The exit code of the command itself, negative for a signal. Its children may live on."""

    def signal_group(self, number: int) -> bool:
        """Whether any process was left to signal. Signal 0 only asks."""


class Launcher(Protocol):
    def start(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], output: int
    ) -> Process:
        """Run in a new process group, with no terminal, empty stdin, and both outputs on `output`."""

    def close(self) -> None: ...
