"""When the guard looks: around each command, beside a running job, and after the harness is killed."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from arreio.safety.sandbox.guard import Guard
from arreio.safety.sandbox.launcher import Limits, Process
from arreio.storage.folders import make_private, state_folder

# Its input closes when the harness ends, however it ends. The pause lets the sandbox end too.
_WATCHMAN = 'read -r _ || { sleep 0.1; exec "$@"; }'
_LAST_ROUND = (
    "import os, pickle, sys; sys.path.insert(0, sys.argv[1]); number = int(sys.argv[2]); "
    "saved = os.pread(number, os.fstat(number).st_size, 0); saved and pickle.loads(saved).last_round()"
)


class Protection:
    """Keeps the guard on watch while sandboxed commands run. With none running, changes are the user's."""

    def __init__(self, limits: Limits) -> None:
        self.running: list[Process] = []
        self._limits = limits
        self._guard = Guard(limits)
        self._watchman: _Watchman | None = None
        self._has_searched = False
        """Searching for repositories is too slow for every command, so it is done at a turn's two ends."""
        self._unreported: list[str] = []

    def before_command(self, runs_git: bool) -> None:
        if not self.running:
            self._guard.watch(self._limits.protected(), not self._has_searched)
            self._has_searched = True
        self._guard.is_idle = False
        self._guard.is_config_open |= runs_git
        self._watchman = self._watchman or _Watchman()
        self._watchman.hand_over(self._guard)

    def put_back(self, is_last: bool) -> list[str]:
        moved, self._unreported = self._unreported, []
        if self.running:
            self.running = [process for process in self.running if process.signal_group(0)]
            moved += self._guard.put_back(is_last or self._guard.is_config_open)
            self._guard.is_idle = not self.running
        elif is_last and self._has_searched:
            moved += self._guard.last_round()
        else:
            return moved
        self._has_searched &= not is_last or bool(self.running)
        if self._watchman:
            self._watchman.hand_over(self._guard if self._has_searched else None)
        return moved

    def patrol(self) -> None:
        if self.running:
            self._unreported += self._guard.put_back_git(is_thorough=False)

    def accept_changes(self) -> None:
        if self._has_searched:
            was_open = self._guard.is_config_open and bool(self.running)
            self._guard.watch(self._limits.protected(), searches=True)
            self._guard.is_config_open = was_open
            if self._watchman:
                self._watchman.hand_over(self._guard)

    def close(self) -> None:
        if self._watchman:
            self._watchman.dismiss()
        self._watchman, self.running, self._has_searched = None, [], False


class _Watchman:
    """A process that outlives a killed harness, for the guard's last round."""

    def __init__(self) -> None:
        self._saved = tempfile.TemporaryFile(dir=make_private(state_folder()), buffering=0)  # noqa: SIM115
        source, number = Path(__file__).parents[3], self._saved.fileno()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHMAN, "sh", sys.executable, "-Ic", _LAST_ROUND, source, str(number)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.defpath},
            pass_fds=[number],
            start_new_session=True,
        )

    def hand_over(self, guard: Guard | None) -> None:
        import pickle

        with suppress(OSError):
            if guard:
                os.pwrite(self._saved.fileno(), pickle.dumps(guard), 0)
            else:
                self._saved.truncate(0)

    def dismiss(self) -> None:
        self._process.communicate(b"\n")
        self._saved.close()
