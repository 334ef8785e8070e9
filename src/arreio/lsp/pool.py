"""A session's language servers. Each starts on first need, and works through its jobs on a thread."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Generic, TypeVar

from arreio.core.text import shorten
from arreio.lsp.known import LanguageServerConfig, has_files_for
from arreio.safety.sandbox.sandbox import Sandbox

if TYPE_CHECKING:
    from arreio.lsp.client import LanguageClient

SECONDS_OF_A_STEP = 0.8
"""The most that a step waits for servers. What comes later is told later."""
T = TypeVar("T")


class ServerJob(Generic[T]):
    """One job for a server, and later its result. That stays `None` if the server failed."""

    def __init__(self, server: "LanguageServer", work: Callable[["LanguageClient"], T]) -> None:
        self.server = server
        self.work = work
        self.result: T | None = None
        self.done = threading.Event()


class LanguageServer:
    """One that fails is not started again, and is reported once."""

    def __init__(self, name: str, config: LanguageServerConfig, pool: "LanguageServers") -> None:
        self.name = name
        self.config = config
        self.has_failed = False
        self._pool = pool
        self._client: LanguageClient | None = None
        self._jobs: SimpleQueue[ServerJob[object] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._lock = threading.Lock()
        self._is_closed = False
        self._was_called_slow = False

    def submit(self, work: Callable[["LanguageClient"], T]) -> ServerJob[T]:
        job = ServerJob(self, work)
        self._jobs.put(job)  # type: ignore[arg-type]
        with self._lock:
            if self._thread.ident is None:
                self._thread.start()
        return job

    def note_slowness(self) -> None:
        if not self._was_called_slow:
            self._was_called_slow = True
            self._pool.announce(
                f"{self.name} is slow or still starting, so the work goes on without waiting for it."
            )

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._jobs.put(None)
            if self._client:
                self._client.stop()

    def _serve(self) -> None:
        while job := self._jobs.get():
            try:
                if not self.has_failed:
                    job.result = job.work(self._client or self._start())
            except Exception as error:  # A server may send anything, and the work must go on.
                self.has_failed = True
                if self._client:
                    self._client.stop()
                if not self._is_closed:
                    self._pool.announce(f"{self.name} is not used: {shorten(str(error), 200).rstrip('.')}.")
            job.done.set()

    def _start(self) -> "LanguageClient":
        from arreio.lsp.client import LanguageClient, ServerGone

        sandbox = self._pool.sandbox
        with self._lock:
            if self._is_closed or not (sandbox.works() or sandbox.kind == "off"):
                raise ServerGone("it can run the project's code, and there is no sandbox")
            self._client = LanguageClient(self.config, sandbox, self._pool.project)
        self._client.initialize()
        return self._client


class LanguageServers:
    """Finds the server for a file."""

    def __init__(
        self,
        configs: Mapping[str, LanguageServerConfig],
        sandbox: Sandbox,
        project: Path,
        announce: Callable[[str], None],
    ) -> None:
        self.sandbox, self.project, self.announce = sandbox, project, announce
        self.all = [LanguageServer(name, each, self) for name, each in configs.items()]
        self.fit_the_project = has_files_for(project, list(configs.values()))

    def for_file(self, path: Path) -> LanguageServer | None:
        server = next((each for each in self.all if each.config.language_of(path)), None)
        return server if server and not server.has_failed and path.is_relative_to(self.project) else None

    def close(self) -> None:
        for each in self.all:
            each.close()
