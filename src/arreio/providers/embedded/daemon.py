"""Starting, finding and stopping the server processes that stay warm between commands.

Each has a folder with three locks, so nothing here trusts a process id that may have been reused:
`alive` is held by the server, `start` by whoever is starting it, and `busy` is shared by requests.
"""

import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.text import shorten
from arreio.providers.embedded.fetch import python_module
from arreio.providers.embedded.store import StoredModel
from arreio.storage.files import open_private, try_lock
from arreio.storage.folders import key_for, make_private, state_folder

LOAD_SECONDS = 600
POLL_SECONDS = 0.05


class ServerLaunch(Struct, frozen=True):
    """What a server process is started with."""

    entry: StoredModel
    window: int | None
    idle_seconds: float


class Running(Struct, frozen=True):
    """How to reach a server that is up."""

    name: str
    pid: int
    url: str
    key: str


def _servers() -> Path:
    return state_folder() / "servers"


def folder_for(launch: ServerLaunch) -> Path:
    return make_private(
        _servers() / key_for(f"{launch.entry.path} {launch.entry.source_stamp} {launch.window}")
    )


def _is_alive(folder: Path) -> bool:
    with open_private(folder / "alive") as alive:
        try:
            fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)  # Shared, so that two lookers never collide.
        except BlockingIOError:
            return True
    return False


def _running(folder: Path) -> Running | None:
    with suppress(FileNotFoundError):
        if _is_alive(folder):
            return msgspec.json.decode((folder / "server.json").read_bytes(), type=Running)
    return None


def running_servers() -> dict[Path, Running]:
    return {folder: server for folder in _servers().glob("*") if (server := _running(folder))}


def stop(folder: Path) -> None:
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        if server := _running(folder):
            with suppress(ProcessLookupError):
                os.kill(server.pid, signal_number)
        deadline = time.monotonic() + 5
        while _is_alive(folder) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


@contextmanager
def serving(launch: ServerLaunch, emit: Emit, cancel: Cancel) -> Iterator[Running]:
    """A running server, which will not leave during the block. Its idle time starts afterwards."""
    folder = folder_for(launch)
    with open_private(folder / "busy") as busy:
        fcntl.flock(busy, fcntl.LOCK_SH)
        try:
            yield _running(folder) or _start(folder, launch, emit, cancel)
        finally:
            os.utime(busy.fileno())


def _start(folder: Path, launch: ServerLaunch, emit: Emit, cancel: Cancel) -> Running:
    with open_private(folder / "start") as start:
        while not try_lock(start):
            cancel.sleep(POLL_SECONDS)
        if not _is_alive(folder):
            _stop_idle_servers()
            emit(Notice(f"Loading {launch.entry.name}."))
            _spawn(folder, launch)
        deadline = time.monotonic() + LOAD_SECONDS
        while not (server := _running(folder)):
            if not _is_alive(folder) or time.monotonic() > deadline:
                raise ArreioError(
                    f"llama.cpp could not load {launch.entry.name} ({_first_error(folder)}). "
                    f"Try a smaller model or --context-window. The log is {folder / 'server.log'}."
                )
            cancel.sleep(POLL_SECONDS)
        return server


def _stop_idle_servers() -> None:
    """Two models rarely fit in memory at once."""
    for folder in running_servers():
        with open_private(folder / "busy") as busy:
            if try_lock(busy):
                stop(folder)


def _spawn(folder: Path, launch: ServerLaunch) -> None:
    command = python_module("server", str(folder), msgspec.json.encode(launch).decode())
    (folder / "server.json").unlink(missing_ok=True)
    with open_private(folder / "alive") as alive, open_private(folder / "server.log") as log:
        fcntl.flock(alive, fcntl.LOCK_EX)  # The server inherits it, so it is never seen unlocked.
        log.truncate(0)
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            pass_fds=[alive.fileno()],
            start_new_session=True,
        )


def _first_error(folder: Path) -> str:
    lines = (folder / "server.log").read_text(errors="replace").splitlines() or ["it stopped in silence"]
    line = next((line for line in lines if "error" in line.lower() or "failed" in line.lower()), lines[-1])
    return shorten(line, 200)
