"""Commands in Docker or Podman containers. Untested against a real engine.

As with bubblewrap, a holder owns the network and process namespaces, and ends when its input closes.
"""

import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.text import shorten
from arreio.safety.sandbox.host import HostLauncher
from arreio.safety.sandbox.launcher import Confinement, Launch, Process
from arreio.storage.programs import find_program

_HARDENED = ("--rm", "--cap-drop=ALL", "--security-opt=no-new-privileges")


def _mount(*fields: str) -> str:
    """The engine reads this as CSV, so a comma or quote in a path stays part of the path."""
    return "--mount=" + ",".join('"' + field.replace('"', '""') + '"' for field in fields)


def run_options(launch: Launch, confinement: Confinement, holder: str) -> list[str]:
    network = "host" if confinement.network else f"container:{holder}"
    options = [f"--network={network}", f"--pid=container:{holder}", f"--workdir={launch.folder}"]
    for path in [*sorted(confinement.writable), *confinement.pinned()]:
        options.append(_mount("type=bind", f"source={path}", f"target={path}"))
    for path in confinement.read_only:
        options.append(_mount("type=bind", f"source={path}", f"target={path}", "readonly"))
    for path in confinement.hidden:
        if any(map(path.is_relative_to, confinement.writable)):  # Nothing else of the host is there.
            cover = ("type=tmpfs",) if path.is_dir() else ("type=bind", f"source={os.devnull}")
            options.append(_mount(*cover, f"target={path}", "readonly"))
    # Only what Arreio or the settings added: the host's PATH and HOME mean nothing in the image.
    added = [name for name, value in launch.environment.items() if os.environ.get(name) != value]
    return [*options, "--env=HOME=/tmp", *(f"--env={name}" for name in added)]


class Container:
    """The `Backend` that runs each command in a fresh container of the user's image."""

    def __init__(self, image: str, writable: Sequence[Path]) -> None:
        engine = find_program("docker", writable) or find_program("podman", writable)
        if not engine:
            raise ArreioError("--sandbox docker: needs Docker or Podman. Install one, or use --sandbox on.")
        self._engine, self._image = engine, image
        self._name = f"arreio-{os.urandom(6).hex()}"
        self._host = HostLauncher()
        user = "--userns=keep-id" if engine.endswith("podman") else f"--user={os.getuid()}:{os.getgid()}"
        self._run = [engine, "run", *_HARDENED, user, "--entrypoint=bash"]
        own = ["-i", "--init", "--network=none", f"--name={self._name}"]
        self._holder = subprocess.Popen(
            [*self._run, *own, image, "-c", "echo ready; read line"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        said = b""
        for line in self._holder.stdout or ():
            if line == b"ready\n":
                return
            said = (said + line)[-400:]
        self.close()
        raise ArreioError(
            f"Cannot start a container from {image} ({shorten(said.decode(errors='replace'), 300)}). "
            "Start the engine, and use an image that has bash."
        )

    def start(self, launch: Launch, confinement: Confinement) -> Process:
        name = f"{self._name}-{os.urandom(3).hex()}"
        options = run_options(launch, confinement, self._name)
        command = [*self._run, f"--name={name}", *options, self._image, *launch.command[1:]]
        return _Process(self._host.start(replace(launch, command=command)), [self._engine, "kill", name])

    def network(self) -> None:
        return None

    def close(self) -> None:
        self._holder.communicate()
        self._host.close()


class _Process:
    """A command in a container, followed and signalled through the engine's client."""

    def __init__(self, client: Process, kill: list[str]) -> None:
        self.pid = 0  # The container's own numbering is not known here.
        self._client = client
        self._kill = kill

    def wait(self) -> int:
        return self._client.wait()

    def signal_group(self, number: int) -> bool:
        if number == signal.SIGKILL:  # The client passes on every signal but this one.
            subprocess.run(self._kill, stdin=subprocess.DEVNULL, capture_output=True)
        return self._client.signal_group(number)
