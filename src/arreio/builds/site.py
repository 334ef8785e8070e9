"""A working tree with its sandbox: where init.sh, its servers, the checks and the model's commands run."""

import math
import os
import re
import socket
import time
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path

from arreio.api import Project
from arreio.builds import browser
from arreio.builds.features import SETUP
from arreio.builds.impact import Impact
from arreio.builds.opened import OpenedFiles
from arreio.builds.options import Options
from arreio.builds.repository import Repository
from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import Interrupted
from arreio.core.tools import Tool
from arreio.safety.checks.listing import read_small
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.storage.folders import cache_folder, key_for
from arreio.storage.outputs import OutputStore
from arreio.tools.capture import Capture
from arreio.tools.job import Job
from arreio.tools.scripts import OUTPUT_CHARACTERS, Ran, run_script, start_script

SETUP_SECONDS = 900
SERVER_SECONDS = 60
POLL_SECONDS = 0.1
_MENTIONS_A_SERVER = re.compile(rb"(?i)(\b|_)port\b|serve|localhost|127\.0\.0|\b(dev|start)\b")
_LISTENER = re.compile(r"^ *\d+: \w+:([0-9A-F]{4}) \w+:\w+ 0A |[.:](\d+) +\S+ +LISTEN", re.MULTILINE)
_SURVEY = "cat /proc/net/tcp /proc/net/tcp6 /proc/[0-9]*/stat 2>/dev/null || test -d /proc/net || netstat -an"


class Site:
    """Sets a tree up, keeps its servers running, and runs commands beside them."""

    def __init__(
        self, repository: Repository, project: Project, options: Options, cancel: Cancel, impact: Impact
    ) -> None:
        self.repository = repository
        self.project = project
        self.options = options
        self.cancel = cancel
        self.impact = impact
        self.has_server = False
        """Whether init.sh left something running, the last time."""
        self.setup = Ran(0, "")
        """How init.sh went, the last time."""
        self.commands_since_setup = 0
        self._outputs = OutputStore(cache_folder() / "output" / f"build-{key_for(repository.folder)}")
        self._opened = OpenedFiles(repository.folder)
        self._opened_by_setup: frozenset[str] | None = None
        self._boundaries = project.boundaries(self._outputs.folder)
        self.sandbox = Sandbox(project.settings.sandbox, self._boundaries, project.settings.variables)
        self._port = _free_port()
        self.sandbox.variables["ARREIO_PORT"] = str(self._port)
        self._servers: list[ThreadTask[None]] = []
        self._browser = options.browser and browser.Browser(options.browser, self.sandbox, repository.folder)
        self.tools: list[Tool] = self._browser.tools() if self._browser else []
        self.freeze(())

    @property
    def guards_git(self) -> bool:
        """Whether any change to the repository must be a person's."""
        return self.sandbox.works() and self.project.settings.default_mode != "bypassPermissions"

    @property
    def expects_server(self) -> bool:
        """Whether init.sh has started one, or will once there is code for it."""
        return self.has_server or b"ARREIO_PORT" in (read_small(self.repository.folder / SETUP) or b"")

    def freeze(self, paths: Iterable[str]) -> None:
        """Commands can then only read these paths. They can never write to git's own folder."""
        repository = self.repository
        self._boundaries.frozen = [repository.common_folder, *(repository.folder / each for each in paths)]

    def hide(self, paths: Iterable[Path]) -> None:
        self._boundaries.hidden += paths

    def refresh(self, commit: str) -> Ran:
        """End whatever runs, make the tree hold `commit`, and run init.sh."""
        self.stop()
        self.repository.restore(commit)
        self._opened.watch(self.repository.files(commit))
        self._opened.take()
        script = self.repository.folder / SETUP
        self.sandbox.variables["ARREIO_URL"] = f"http://localhost:{self._port}"
        self.has_server = False
        self.setup = self._run_setup(script.read_bytes()) if script.is_file() else Ran(0, "")
        # A server reads a file once, and every check then depends on it.
        self._opened_by_setup = None if self.has_server else self._opened.take()
        self.commands_since_setup = 0
        return self.setup

    def stop(self) -> None:
        """Nothing that was started here is left running."""
        if self._browser:
            self._browser.stop()
        self.sandbox.close()
        for server in self._servers:
            server.result(Cancel())
        self._servers.clear()

    def close(self) -> None:
        self.stop()
        self._opened.close()

    def collect_evidence(self, folder: Path) -> None:
        if self._browser:
            self._browser.collect_evidence(folder)

    def run(self, command: str, at_most_seconds: float = math.inf) -> Ran:
        """Whatever the command leaves running is ended with it."""
        self.commands_since_setup += 1
        return self._to_its_end(command, OUTPUT_CHARACTERS, at_most_seconds)

    def run_check(self, check: str) -> Ran:
        """Also notes what it costs, and what it depends on."""
        self._opened.take()
        started = time.monotonic()
        ran = self.run(check)
        own, shared = self._opened.take(), self._opened_by_setup
        opened = None if own is None or shared is None else own | shared
        self.impact.note(check, time.monotonic() - started, opened)
        return ran

    def _to_its_end(self, command: str, characters: int, at_most_seconds: float = math.inf) -> Ran:
        folder, seconds = self.repository.folder, min(self.options.check_seconds, at_most_seconds)
        return run_script(self.sandbox, command, folder, seconds, self._outputs, self.cancel, characters)

    def _run_setup(self, script: bytes) -> Ran:
        expects_server = _MENTIONS_A_SERVER.search(script) is not None
        before = self._survey(0)[0] if expects_server or b"&" in script else set()
        is_program = script.startswith(b"#!") and os.access(self.repository.folder / SETUP, os.X_OK)
        command = f"./{SETUP}" if is_program else f"bash {SETUP}"
        if b"\r\n" in script or script.startswith(BOM_UTF8):  # Saved on Windows, which bash cannot read.
            command = f"bash -c \"$(tr -d '\\r' <{SETUP} | sed '1s/^\ufeff//')\" ./{SETUP}"
        job = start_script(
            self.sandbox, command, self.repository.folder, Capture(self._outputs, OUTPUT_CHARACTERS)
        )
        try:
            ran = self._until_ready(job, before, expects_server, b"ARREIO_PORT" in script)
        except BaseException:
            job.kill()
            job.close()
            raise
        self.has_server = job.is_running
        self._servers.append(ThreadTask(job.follow_in_background))
        return ran

    def _until_ready(self, job: Job, before: set[int], expects_server: bool, uses_our_port: bool) -> Ran:
        """A script may exit while its server is still starting, or stay in the foreground as the server."""
        now = time.monotonic()
        deadline, busy_at, work = now + SETUP_SECONDS, now, (0, 0)
        while True:
            ending = job.follow(POLL_SECONDS * 3, self.cancel, lambda _: None)
            if ending == "interrupted":
                raise Interrupted
            has_exited, now = ending == "exited", time.monotonic()
            if has_exited and (job.exit_code or not job.is_running):
                return Ran(job.exit_code, job.capture.text(is_final=False))
            ports, ticks = self._survey(job.process.pid)
            # On the host's network, another job's server may appear meanwhile.
            if new := (ports - before) & ({self._port} if uses_our_port else ports):
                port = self._port if self._port in new else min(new)
                self.sandbox.variables["ARREIO_URL"] = f"http://localhost:{port}"
                # It may still have a database to fill, or a second server to start.
                if has_exited or now - busy_at > 1:
                    return Ran(0, "")
            if (ticks, job.capture.size) != work:
                busy_at, work = now, (ticks, job.capture.size)
            if has_exited:
                deadline = min(deadline, now + SERVER_SECONDS)
                self.cancel.sleep(POLL_SECONDS)
            elif new:
                deadline = min(deadline, now + SERVER_SECONDS)
            patience = 10 if expects_server or not has_exited else 0.3
            if now - busy_at > patience or (now > deadline and (has_exited or new)):
                return Ran(0, "")
            if now > deadline or ending == "flooded":
                return Ran(None, f"{job.capture.text(is_final=False)}\n[Stopped: it did not finish.]")

    def _survey(self, session: int) -> tuple[set[int], int]:
        """The ports that listen, and the processor time that the processes of `session` have used."""
        output = self._to_its_end(_SURVEY, 2_000_000).output
        ports = {int(linux, 16) if linux else int(other) for linux, other in _LISTENER.findall(output)}
        processes = [line.rpartition(") ")[2].split() for line in output.split("\n") if ") " in line]
        own = [each for each in processes if len(each) > 14 and each[3] == str(session)]
        return ports, sum(int(ticks) for each in own for ticks in each[11:15])


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    return port
