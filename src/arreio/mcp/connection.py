"""One server's connection, on a thread of its own. Every wait has a deadline and can be interrupted."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import Interrupted, ToolError
from arreio.core.text import shorten
from arreio.core.tools import ToolOutput
from arreio.mcp.catalogue import cache_path, load_cached, save_cached
from arreio.mcp.config import ServerConfig
from arreio.mcp.forms import Filled, FillIn, InputForm

if TYPE_CHECKING:
    import asyncio
    import socket
    from concurrent.futures import Future

DEFAULT_START_SECONDS = 30
LOGIN_SECONDS = 300
MAX_RESTARTS = 2
SECONDS_TO_CLOSE = 1
SECONDS_FOR_NEW_LISTS = 2


class Connection:
    """Lets ordinary threads call a server through the asynchronous SDK, and restarts one that died."""

    def __init__(
        self,
        name: str,
        config: ServerConfig,
        project: Path,
        environment: Mapping[str, str],
        channel: "socket.socket | None" = None,
    ) -> None:
        """`channel` leads to a server that is running already. The caller stops and restarts it."""
        self.name = name
        self.config = config
        self.failure: str | None = None
        self.settled = threading.Event()
        """Set once it is ready or has failed."""
        self.open_url: Callable[[str], Awaitable[object]] | None = None
        self._project = project
        self._environment = environment
        self._channel = channel
        self._cache = cache_path(project, config)
        self.catalogue = load_cached(self._cache)
        self._thread: threading.Thread | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._client: Any = None
        self._closing = Cancel()
        self._pid_file = ""
        self._restarts = 0
        self._lock = threading.Lock()
        self._is_current = threading.Event()
        """Clear from when the server tells of a change to its lists, until they have been read again."""
        self._is_current.set()
        self._callers: list[FillIn] = []
        self._last_answer = 0.0
        """When the user last answered one of its forms. Infinity while they are being asked."""

    @property
    def start_seconds(self) -> float:
        if self.open_url:
            return LOGIN_SECONDS
        written = self._environment.get("MCP_TIMEOUT", "")
        return int(written) / 1000 if written.isdecimal() else DEFAULT_START_SECONDS

    def start(self) -> None:
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, daemon=True)
                self._thread.start()

    def wait(self, cancel: Cancel) -> None:
        self.start()
        if not self.settled.is_set():
            ThreadTask(self.settled.wait).result(cancel)

    def request(
        self, action: str, *arguments: object, cancel: Cancel, fill_in: FillIn | None = None
    ) -> ToolOutput:
        """Runs one of the `sdk` module's functions. A server that died earlier is started again."""
        self.wait(cancel)
        if self.failure and self.catalogue and not self._channel and self._restarts < MAX_RESTARTS:
            self._restart()
            self.wait(cancel)
        if self.failure or self._loop is None:
            raise ToolError(f"{self.failure} Go on without it, and tell the user.")
        import asyncio

        from arreio.mcp import sdk

        callers = [fill_in] if fill_in else []
        self._callers += callers
        future = asyncio.run_coroutine_threadsafe(getattr(sdk, action)(self._client, *arguments), self._loop)
        try:
            with cancel.waking(future.cancel):
                output = self._result(future)
        except TimeoutError:
            future.cancel()
            raise ToolError(
                f"{self.name} did not answer in {self.config.timeout / 1000:g} s. Try less at once."
            ) from None
        except Exception as error:
            if cancel.is_set():
                raise Interrupted from None
            if future.cancelled() or "onnection closed" in str(error):
                self._fail("it closed the connection")
                raise ToolError(f"{self.failure} The call may have partly happened.") from error
            raise ToolError(f"{self.name} refused: {sdk.explain(error)}") from error
        finally:
            for each in callers:
                self._callers.remove(each)
        self._is_current.wait(SECONDS_FOR_NEW_LISTS)
        return output

    def begin_closing(self) -> None:
        if not self.settled.is_set():
            self._signal(signal.SIGTERM)
        self._closing.set()

    def close(self) -> None:
        self.begin_closing()
        if self._thread:  # The end of its input comes first.
            for number in (signal.SIGTERM, signal.SIGKILL):
                self._thread.join(SECONDS_TO_CLOSE)
                self._signal(number)
            self._thread.join(SECONDS_TO_CLOSE)

    def _result(self, future: "Future[ToolOutput]") -> ToolOutput:
        """The time that a person takes over a form does not count."""
        seconds = self.config.timeout / 1000
        while True:
            try:
                return future.result(seconds)
            except TimeoutError:
                if future.done() or time.monotonic() - self._last_answer > seconds:
                    raise

    def _fill_in(self, form: InputForm) -> Filled:
        if not (callers := self._callers[-1:]):
            return Filled("cancel")
        self._last_answer = float("inf")
        try:
            return callers[0](replace(form, server=self.name))
        finally:
            self._last_answer = time.monotonic()

    def _restart(self) -> None:
        self.close()
        with self._lock:
            self._restarts += 1
            self._thread, self.failure, self._closing = None, None, Cancel()
            self.settled.clear()

    def _signal(self, number: int) -> None:
        with suppress(OSError, ValueError):
            os.killpg(int(Path(self._pid_file).read_text()), number)

    def _fail(self, cause: str) -> None:
        said = ""
        with suppress(OSError), open(f"{self._pid_file}.err", "rb") as errors:
            errors.seek(max(errors.seek(0, os.SEEK_END) - 600, 0))
            said = shorten(errors.read().decode(errors="replace"), 600)
        cause = cause.replace("login NAME", f"login {self.name}").rstrip(".")
        stderr = f" Its stderr: {said}" if said else ""
        self.failure = self.failure or f"MCP server {self.name} failed: {cause}.{stderr}"
        self.settled.set()

    def _serve(self) -> None:
        import asyncio

        from arreio.mcp import sdk

        with tempfile.TemporaryDirectory(prefix="arreio-") as folder:
            self._pid_file = f"{folder}/pid"
            try:
                if not self._closing.is_set():
                    asyncio.run(self._stay_connected())
            except (Exception, asyncio.CancelledError) as error:
                if not self._closing.is_set():
                    self._fail(sdk.explain(error))
            self.settled.set()

    async def _stay_connected(self) -> None:
        import asyncio

        from arreio.mcp import sdk
        from arreio.mcp.listings import Sieve

        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        closed, changed, is_listening = asyncio.Event(), asyncio.Event(), asyncio.Event()

        def lists_changed() -> None:
            self._is_current.clear()
            changed.set()

        listeners = sdk.Listeners(Sieve(), lists_changed, self._fill_in)

        async def read_lists(client: Any) -> None:
            self.catalogue = await sdk.read_catalogue(client, listeners.sieve)
            save_cached(self._cache, self.catalogue)

        async def keep_current(client: Any) -> None:
            while await changed.wait():
                changed.clear()
                with suppress(Exception):  # The old lists stand.
                    await read_lists(client)
                if not changed.is_set():
                    self._is_current.set()

        def too_slow() -> None:
            self._fail(f"it did not start within {self.start_seconds:g} s (MCP_TIMEOUT)")
            self._signal(signal.SIGTERM)
            loop.call_later(SECONDS_TO_CLOSE, self._signal, signal.SIGKILL)
            task.cancel()

        def wake() -> None:
            loop.call_soon_threadsafe(closed.set if self.settled.is_set() else task.cancel)

        deadline = loop.call_later(self.start_seconds, too_slow)
        with open(f"{self._pid_file}.err", "w") as errors, self._closing.waking(wake):
            async with sdk.connected(
                self.config,
                self._project,
                self._environment,
                errors,
                self._pid_file,
                self.open_url,
                self._channel,
                listeners,
            ) as client:
                await read_lists(client)
                deadline.cancel()
                watching = [keep_current(client), sdk.follow_changes(client, lists_changed, is_listening)]
                watchers = [loop.create_task(each) for each in watching]
                with suppress(TimeoutError):
                    await asyncio.wait_for(is_listening.wait(), SECONDS_FOR_NEW_LISTS)
                self._client, self._loop = client, loop
                self.settled.set()
                if not self._closing.is_set():
                    await closed.wait()
                for each in watchers:
                    each.cancel()
