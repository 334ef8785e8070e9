"""Running commands on the host itself, unconfined. None outlives the harness, even after SIGKILL."""

import os
import subprocess
import threading
from contextlib import suppress

from arreio.safety.sandbox.launcher import Launch

# Each line lists the live groups. The pipe closes when the harness ends, however it ends.
_UNDERTAKER = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
"""


class HostLauncher:
    """Starts each command in a process group of its own, which ends when the harness does."""

    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._lock = threading.Lock()
        self._undertaker: subprocess.Popen[bytes] | None = None

    def start(self, launch: Launch) -> "HostProcess":
        with self._lock:
            self._undertaker = self._undertaker or subprocess.Popen(
                ["/bin/sh", "-c", _UNDERTAKER],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
            child = subprocess.Popen(
                launch.command,
                stdin=subprocess.DEVNULL if launch.input is None else launch.input,
                stdout=launch.output,
                stderr=launch.output,
                cwd=launch.folder,
                env=launch.environment,
                start_new_session=True,
            )
            self._groups.add(child.pid)
            self._report()
        return HostProcess(child, self)

    def signal_group(self, group: int, number: int) -> bool:
        with self._lock:
            if group not in self._groups:  # Its id may belong to a stranger by now.
                return False
            try:
                os.killpg(group, number)
            except (ProcessLookupError, PermissionError):
                self._groups.discard(group)
                self._report()
                return False
            return True

    def close(self) -> None:
        with self._lock:
            if self._undertaker:
                self._undertaker.communicate()
            self._undertaker = None
            self._groups.clear()

    def _report(self) -> None:
        if self._undertaker and self._undertaker.stdin:
            with suppress(BrokenPipeError):
                self._undertaker.stdin.write(" ".join(map(str, self._groups)).encode() + b"\n")


class HostProcess:
    """An unconfined command, which is signalled together with whatever it started."""

    def __init__(self, child: subprocess.Popen[bytes], launcher: HostLauncher) -> None:
        self.pid = child.pid
        self._child = child
        self._launcher = launcher

    def wait(self) -> int:
        return self._child.wait()

    def signal_group(self, number: int) -> bool:
        return self._launcher.signal_group(self.pid, number)
