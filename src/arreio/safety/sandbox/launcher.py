"""What the shell needs from the place where its commands run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from arreio.safety.sandbox.destinations import Destination
from arreio.safety.sandbox.inside import PrivateNetwork
from arreio.safety.sandbox.standins import Cover, StandIn


class Process(Protocol):
    """A command and everything that it starts."""

    pid: int
    """Its process group, as a later command would name it."""

    def wait(self) -> int:
        """The exit code of the command itself, negative for a signal. Its children may live on."""

    def signal_group(self, number: int) -> bool:
        """Whether any process was left to signal. Signal 0 only asks."""


class Launch(Struct, frozen=True):
    """Runs in a new process group, with no terminal, empty stdin, and both outputs on `output`."""

    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    output: int
    input: int | None = None
    """In place of the empty stdin, and only on the host."""


def two_way(command: Sequence[str], keeps_errors: bool) -> list[str]:
    """A sandboxed launch has no input. Where its output is a socket, that can carry both directions."""
    return ["/bin/sh", "-c", 'exec "$@" <&1' if keeps_errors else 'exec "$@" <&1 2>/dev/null', "sh", *command]


class Confinement(Struct, frozen=True):
    """Real paths that exist. Everything else can be read but not changed."""

    writable: Sequence[Path]
    read_only: Sequence[Path]
    hidden: Sequence[Path]
    network: bool
    covers: Sequence[Cover] = ()

    def pinned(self) -> list[Path]:
        """Folders that must not be renamed, since that would carry a guarded path out from under its rule."""
        parents = {parent for path in (*self.read_only, *self.hidden) for parent in path.parents}
        closed = {*self.read_only, *self.hidden}
        return sorted(
            parent
            for parent in parents
            if any(root in parent.parents for root in self.writable)
            and not closed & {parent, *parent.parents}
        )


class Limits(Protocol):
    """Asked again before each command, since files come and go."""

    scratch: Path
    writable: list[Path]
    roots: list[Path]
    """The project and the added folders."""
    git_folders: list[Path]
    network: bool
    stand_ins: list[StandIn]

    def confinement(self, opens_git_config: bool = False) -> Confinement: ...

    def protected(self) -> list[Path]: ...

    def reaches_any_host(self) -> bool: ...

    def refusal(self, destination: Destination, url: str) -> str:
        """By the rules alone, for commands that nobody can be asked about."""


class Unavailable(Exception):
    """This kind of sandbox does not work here. The message gives the cause and the remedy."""


class Backend(Protocol):
    """One way to confine commands, such as bubblewrap, Seatbelt or a container."""

    def start(self, launch: Launch, confinement: Confinement) -> Process: ...

    def network(self) -> PrivateNetwork | None:
        """The one that commands share, if the harness can enter it."""

    def close(self) -> None: ...
