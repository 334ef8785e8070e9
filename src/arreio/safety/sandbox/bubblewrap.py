"""The Linux sandbox.

A holder process keeps one network and one process namespace alive, so a server from one command can
be reached and stopped by the next. Each command joins those and gets mounts of its own, built afresh:
a mount is lost when its file is replaced from outside, as git does to its config. When the harness
ends, however it ends, the holder's input closes and the kernel kills everything inside.
"""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from arreio.core.text import shorten
from arreio.safety.sandbox.inside import PrivateNetwork
from arreio.safety.sandbox.launcher import Confinement, Launch, Unavailable
from arreio.storage.programs import find_program

START_ATTEMPTS = 5
PIDFD_SEND_SIGNAL = 424
# Says, on the pipe that it gets as stdin, that the mounts are in place.
_ANNOUNCE = "echo >&0; exec </dev/null 2>&1; "
INSTALL = "Install it with: sudo apt install bubblewrap (or dnf, or pacman -S)."
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# /run holds the sockets of Docker, D-Bus and key agents. These parts of it are needed and harmless.
_KEPT_IN_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver", "/run/media")


class Bubblewrap:
    """The `Backend` that confines commands with `bwrap`, in namespaces that they share."""

    def __init__(self, writable: Sequence[Path], has_worked: bool = False) -> None:
        bwrap, nsenter = (find_program(name, writable) for name in ("bwrap", "nsenter"))
        if not bwrap:
            raise Unavailable(f"bubblewrap is not installed. {INSTALL}")
        if not nsenter:
            raise Unavailable("nsenter is not installed. Install it with: sudo apt install util-linux")
        self._bwrap, self._nsenter = bwrap, nsenter
        # As process 1, bash collects orphans, cannot be killed from inside, and takes everything with it.
        self._init_command = [find_program("bash", writable) or "/bin/bash", "--norc", "-c", "echo; read; :"]
        self._holder, self._init = self._hold()
        self._network: PrivateNetwork | None = None
        self._last_mounts: tuple[object, bytes] = None, b""
        if has_worked:
            return
        mounts = [*_mounts(Confinement((), (), (), False), ()), "--perms", "000", "--tmpfs", "/dev/shm"]
        trial = [*self._enter(False), *mounts, "/bin/sh", "-c", ":"]
        done = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, env={})
        if done.returncode:
            self.close()
            raise _refused(done.stderr)

    def network(self) -> PrivateNetwork:
        self._revive()
        enter = [self._nsenter, "--target", str(self._init), "--preserve-credentials", "--user", "--net"]
        self._network = self._network or PrivateNetwork(enter, self._init)
        return self._network

    def _revive(self) -> None:
        if self._holder.poll() is not None:
            self.close()
            self._holder, self._init = self._hold()

    def start(self, launch: Launch, confinement: Confinement) -> "_Process":
        self._revive()
        for _ in range(START_ATTEMPTS):
            sockets = list(_host_sockets())
            process, complaint = self._try_start(launch, confinement, sockets)
            # A socket that closed since it was listed cannot be covered, and needs no cover.
            if complaint is None or all(map(os.path.exists, sockets)):
                break
        if complaint:
            os.write(launch.output, complaint[:4096])
        return process

    def _try_start(
        self, launch: Launch, confinement: Confinement, sockets: Sequence[Path]
    ) -> tuple["_Process", bytes | None]:
        """Also returns bubblewrap's complaint if the command never began."""
        reader, writer = os.pipe()
        with (
            open(reader, "rb") as report,
            tempfile.TemporaryFile(buffering=0) as mounts,
            tempfile.TemporaryFile(buffering=0) as errors,
        ):
            # Through a file, so that `pkill -f` on a path does not match the sandbox itself.
            mounts.write(self._arguments_for(confinement, sockets))
            mounts.seek(0)
            options = [
                "--args",
                str(mounts.fileno()),
                "--info-fd",
                str(writer),
                "--chdir",
                str(launch.folder),
            ]
            try:
                child = subprocess.Popen(
                    [*self._enter(confinement.network), *options, "--", *_announced(launch.command)],
                    stdin=writer,
                    stdout=launch.output,
                    stderr=errors,
                    env=launch.environment,
                    pass_fds=[writer, mounts.fileno()],
                    start_new_session=True,
                )
            finally:
                os.close(writer)
            process = _Process(child, _child_pid(report), f"/proc/{self._init}/root/proc")
            if report.read(1):
                return process, None
            child.wait()
            errors.seek(0)
            return process, errors.read()

    def _arguments_for(self, confinement: Confinement, sockets: Sequence[Path]) -> bytes:
        """Most commands have the mounts of the one before."""
        key = confinement, sockets, [each.is_dir() for each in confinement.hidden], _kept_in_run()
        if key != self._last_mounts[0]:
            self._last_mounts = (
                key,
                b"".join(os.fsencode(each) + b"\0" for each in _mounts(confinement, sockets)),
            )
        return self._last_mounts[1]

    def close(self) -> None:
        if self._network:
            self._network.close()
        self._network = None
        with self._holder:
            pass  # Closes its input, and waits.

    def _hold(self) -> tuple[subprocess.Popen[bytes], int]:
        reader, writer = os.pipe()
        namespaces = [
            "--unshare-user",
            "--unshare-pid",
            "--unshare-net",
            "--unshare-ipc",
            "--cap-drop",
            "ALL",
        ]
        view = ["--dev-bind", "/", "/", "--proc", "/proc", "--info-fd", str(writer)]
        with open(reader, "rb") as report:
            try:
                holder = subprocess.Popen(
                    [self._bwrap, *namespaces, *view, "--as-pid-1", *self._init_command],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd="/",
                    env={},
                    pass_fds=[writer],
                    start_new_session=True,
                )
            finally:
                os.close(writer)
            init = _child_pid(report)
        if not (holder.stdout and holder.stdout.readline() and init):
            raise _refused(holder.communicate()[1])
        return holder, init

    def _enter(self, network: bool) -> list[str]:
        shared = ["--user", "--mount", "--pid", "--ipc", *([] if network else ["--net"])]
        own = ["--unshare-user", "--cap-drop", "ALL", "--new-session"]
        return [
            self._nsenter,
            "--target",
            str(self._init),
            "--preserve-credentials",
            *shared,
            self._bwrap,
            *own,
        ]


class _Process:
    """Its group is numbered inside the sandbox, so it is found and signalled through that /proc."""

    def __init__(self, child: subprocess.Popen[bytes], pid: int, proc: str) -> None:
        self.pid = pid
        self._child = child
        self._proc = proc

    def wait(self) -> int:
        return self._child.wait()

    def signal_group(self, number: int) -> bool:
        found = self._signal_members(number)
        for _ in range(100 if found and number == signal.SIGKILL else 0):  # One may have forked meanwhile.
            if not self._signal_members(number):
                break
        return found

    def _signal_members(self, number: int) -> bool:
        found = False
        with suppress(OSError):
            for name in filter(str.isdigit, os.listdir(self._proc) if self.pid else ()):
                with suppress(OSError):
                    found |= self._signal_if_member(name, number)
        return found

    def _signal_if_member(self, name: str, number: int) -> bool:
        process = os.open(f"{self._proc}/{name}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            with open(os.open("stat", os.O_RDONLY, dir_fd=process), "rb") as status:
                state, _, _, session = status.read().rpartition(b")")[2].split()[:4]
            # By session, since `timeout` and job control move their children to groups of their own.
            if state == b"Z" or self.pid not in (int(session), int(name)):
                return False
            _send_signal(process, number)
            return True
        finally:
            os.close(process)


def _send_signal(process: int, number: int) -> None:
    """By the system call itself: Pythons built for old systems, as conda's is, lack `pidfd_send_signal`."""
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syscall(PIDFD_SEND_SIGNAL, process, int(number), None, 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _announced(command: Sequence[str]) -> list[str]:
    if command[0].endswith("/bash") and command[1] == "-c":  # It saves starting a second shell.
        return [*command[:2], _ANNOUNCE + command[2], *command[3:]]
    return ["/bin/sh", "-c", _ANNOUNCE + 'exec "$@"', "sh", *command]


def _child_pid(report: Iterator[bytes]) -> int:
    """Reads to the end of the JSON and no further, since nsenter keeps the pipe open. 0 if it failed."""
    lines = []
    for line in report:
        lines.append(line)
        if line.rstrip().endswith(b"}"):
            return int(json.loads(b"".join(lines))["child-pid"])
    return 0


def _refused(complaint: bytes) -> Unavailable:
    cause = shorten(complaint.decode(errors="replace"), 160) or "it gave no reason"
    remedy = f"It needs unprivileged user namespaces. {INSTALL}"
    if "Unknown option" in cause:
        remedy = "It needs version 0.5.0 or later. Upgrade it."
    elif APPARMOR_SWITCH.is_file() and APPARMOR_SWITCH.read_text().strip() == "1":
        remedy = (
            "AppArmor denies it user namespaces, as on Ubuntu 24.04. Give it a profile that allows them: "
            "see docs/safety.md."
        )
    return Unavailable(f"bubblewrap cannot start ({cause}). {remedy}")


def _host_sockets() -> Iterator[Path]:
    """A read-only mount does not stop a connection, and what listens (tmux, an editor) runs commands."""
    with suppress(OSError):
        lines = Path("/proc/net/unix").read_bytes().split(b"\n")
        names = {os.fsdecode(line[at + 1 :]) for line in lines if (at := line.find(b" /")) >= 0}
        for name in names:
            with suppress(OSError):
                if not name.startswith(("/run/", "/dev/")) and Path(name).is_socket():
                    yield Path(os.path.realpath(name))


def _kept_in_run() -> list[str]:
    targets = (each if each.startswith("/run/") else os.path.realpath(each) for each in _KEPT_IN_RUN)
    return [each for each in targets if each.startswith("/run/") and os.path.exists(each)]


def _mounts(confinement: Confinement, sockets: Sequence[Path]) -> list[str]:
    whole = Path("/") in confinement.writable
    mounts = ["--bind" if whole else "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    if os.path.isdir("/run"):
        mounts += ["--tmpfs", "/run"]
    for kept in _kept_in_run():
        mounts += ["--ro-bind-try", kept, kept]
    for cover in confinement.covers:
        mounts += ["--bind", str(cover.private), str(cover.host)]
        for path in cover.shown:
            mounts += ["--ro-bind-try", str(path), str(path)]
    for path in [*sorted(confinement.writable), *confinement.pinned()]:
        mounts += ["--bind", str(path), str(path)] if path != Path("/") else []
    for path in confinement.read_only:
        mounts += ["--ro-bind", str(path), str(path)]
    hidden = {*confinement.hidden, *(each for each in sockets if Path("/run") not in each.parents)}
    for cover in confinement.covers:
        reached = [*confinement.writable, *confinement.read_only]
        hidden = {
            each for each in hidden if not cover.conceals(each) or any(map(each.is_relative_to, reached))
        }
    for path in sorted(each for each in hidden if hidden.isdisjoint(each.parents)):
        # Unreadable rather than empty, so that git does not commit a hidden file as deleted.
        folder = ["--perms", "000", "--tmpfs", str(path), "--remount-ro", str(path)]
        mounts += folder if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    return mounts
