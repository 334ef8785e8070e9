"""Without a sandbox, the next command's shell is started ahead, since that is most of a quick command.

A sandboxed shell cannot be: what it may see is settled just before its command.
"""

import os
import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from arreio.core.cancel import Cancel, ThreadTask
from arreio.safety.sandbox.launcher import Launch
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.tools.capture import Capture
from arreio.tools.handover import WRAPPER
from arreio.tools.job import Job

# It waits in /, so that it holds on to no folder that a command may replace.
_WAITING = (
    '{ IFS= read -r -d "" _arreio_folder && IFS= read -r -d "" _arreio_file; } || exit; exec </dev/null; '
    'builtin cd -- "$_arreio_folder" || exit; unset OLDPWD; export OLDPWD; SECONDS=0; '
    'set -- "$_arreio_file"; '
)


class _WaitingShell:
    """It reads its folder and its command's file from a pipe, and exits if the pipe closes first."""

    def __init__(self, sandbox: Sandbox, bash: str, variables: Mapping[str, str], capture: Capture) -> None:
        self.environment = sandbox.environment_for(variables)
        reader, self._writer = os.pipe()
        command = [bash, "-c", _WAITING + WRAPPER, "bash"]
        try:
            self.job = Job(
                lambda output: sandbox.start(Launch(command, Path("/"), variables, output, reader), None),
                capture,
            )
        except BaseException:
            os.close(self._writer)
            raise
        finally:
            os.close(reader)

    def release(self, folder: Path, handover: str) -> None:
        with suppress(BrokenPipeError), open(self._writer, "wb") as pipe:  # Its exit code then tells why.
            pipe.write(os.fsencode(f"{folder}\0{handover}\0"))

    def dismiss(self) -> None:
        os.close(self._writer)
        self.job.process.signal_group(signal.SIGKILL)  # A command may have stopped it.
        self.job.close()


class SpareShell:
    """Keeps one shell waiting, from a session's first command on."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._starting: ThreadTask[_WaitingShell] | None = None
        self._lock = threading.Lock()

    @property
    def can_be_used(self) -> bool:
        """bash reads BASH_ENV's file as it starts, and a command may write that file for the next."""
        sandbox = self._sandbox
        return not (sandbox.works() or "BASH_ENV" in os.environ or "BASH_ENV" in sandbox.variables)

    def run(
        self, bash: str, variables: Mapping[str, str], folder: Path, handover: str, capture: Capture
    ) -> Job:
        start = partial(_WaitingShell, self._sandbox, bash, variables)
        with self._lock:
            shell = self._take(self._sandbox.environment_for(variables)) or start(capture)
            shell.job.capture = capture
            shell.release(folder, handover)
            self._starting = ThreadTask(partial(start, capture.blank()))
            return shell.job

    def close(self) -> None:
        with self._lock:
            self._take(None)

    def _take(self, environment: Mapping[str, str] | None) -> _WaitingShell | None:
        """The waiting shell, if it still lives and has this environment. Otherwise it is dismissed."""
        starting, self._starting = self._starting, None
        try:
            shell = starting.result(Cancel()) if starting else None
        except OSError:  # A fresh start will meet the same error, and report it.
            return None
        if shell and (shell.job.exit_code is not None or shell.environment != environment):
            shell.dismiss()
            return None
        return shell
