"""Starting, finding and stopping the server processes that stay warm between commands.

Each has a folder with five locks, so nothing here trusts a process id that may have been reused:
`keeper` is held by our process, `alive` by it and any llama-server that it runs, `start` by whoever is
starting it, and `slot` by the request that is being answered. `busy` is shared by all requests.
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

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.text import shorten
from arreio.providers.embedded.engines import Engine, choose_engine, unused_gpu_once
from arreio.providers.embedded.helpers import python_module
from arreio.providers.embedded.launch import Running, ServerLaunch
from arreio.storage.files import open_private, try_lock
from arreio.storage.folders import key_for, make_private, state_folder

LOAD_SECONDS = 600
SECONDS_TO_LEAVE = 30
POLL_SECONDS = 0.02
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""Much of loading a model is page faults, and large pages take fewer."""
STAND_IN = "stand-in"
"""The stamp of a model that is loaded only to try the engine."""


class LoadFailed(ArreioError):
    """The server did not come up."""

    def __init__(self, name: str, path: Path) -> None:
        self.log = path.read_text(errors="replace")
        lines = self.log.splitlines() or ["it stopped in silence"]
        errors = [line for line in lines if "error" in line.lower() or "failed" in line.lower()]
        self.cause = shorten(errors[0] if errors else lines[-1], 200)
        super().__init__(
            f"llama.cpp could not load {name} ({self.cause}). "
            f"Try a smaller model or --context-window. The log is {path}."
        )


def _servers() -> Path:
    return state_folder() / "servers"


def folder_for(launch: ServerLaunch) -> Path:
    name = f"{launch.entry.path} {launch.entry.source_stamp} {launch.window}"
    if launch.settings.engine != "auto":
        name += f" {launch.settings.engine}"
    return make_private(_servers() / key_for(name))


def _is_alive(folder: Path, lock: str = "alive") -> bool:
    with open_private(folder / lock) as alive:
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
    """The server first saves its conversation, which can take some seconds."""
    server = _running(folder)
    if server is None:
        return
    if _is_alive(folder, "keeper"):
        with suppress(ProcessLookupError):
            os.kill(server.pid, signal.SIGTERM)
        _wait_for_end(folder, SECONDS_TO_LEAVE)
    if _is_alive(folder):
        with suppress(ProcessLookupError):  # The group holds an installed llama-server too.
            os.killpg(server.group or os.getpgid(server.pid), signal.SIGKILL)
        _wait_for_end(folder, 5)


def _wait_for_end(folder: Path, seconds: float) -> None:
    deadline = time.monotonic() + seconds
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


@contextmanager
def holding_slot(launch: ServerLaunch, cancel: Cancel) -> Iterator[None]:
    """One request at a time, as the server would take them anyway, so that what it holds is known."""
    with open_private(folder_for(launch) / "slot") as slot:
        while not try_lock(slot):
            cancel.sleep(POLL_SECONDS)
        yield


def _start(folder: Path, launch: ServerLaunch, emit: Emit, cancel: Cancel) -> Running:
    with open_private(folder / "start") as start:
        while not try_lock(start):
            cancel.sleep(POLL_SECONDS)
        if _is_alive(folder):  # Another command has started it.
            return _once_up(folder, launch, cancel)
        settings = launch.settings
        engine = choose_engine(settings.engine, [Path(each) for each in settings.writable])
        _stop_idle_servers()
        emit(Notice(f"Loading {launch.entry.name}{f', with {engine.label}' if engine.program else ''}."))
        _spawn(folder, launch, engine)
        try:
            running = _once_up(folder, launch, cancel)
        except LoadFailed as failure:
            if not engine.program or settings.engine != "auto" or _is_alive(folder):
                raise
            emit(Notice(f"{engine.program} failed ({failure.cause}). Using the built-in llama.cpp."))
            _spawn(folder, launch, Engine())
            return _once_up(folder, launch, cancel)
        if launch.entry.source_stamp != STAND_IN and (advice := unused_gpu_once(running.engine)):
            emit(Notice(advice))
        return running


def _once_up(folder: Path, launch: ServerLaunch, cancel: Cancel) -> Running:
    deadline = time.monotonic() + LOAD_SECONDS
    while not (server := _running(folder)):
        if not _is_alive(folder) or time.monotonic() > deadline:
            raise LoadFailed(launch.entry.name, folder / "server.log")
        cancel.sleep(POLL_SECONDS)
    return server


def _stop_idle_servers() -> None:
    """Two models rarely fit in memory at once."""
    for folder in running_servers():
        with open_private(folder / "busy") as busy:
            if try_lock(busy):
                stop(folder)


def _spawn(folder: Path, launch: ServerLaunch, engine: Engine) -> None:
    command = python_module("server", str(folder), msgspec.json.encode((launch, engine)).decode())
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
            env=HUGE_PAGES | os.environ,
            pass_fds=[alive.fileno()],
            start_new_session=True,
        )
