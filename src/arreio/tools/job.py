"""One running command: its output, its deadline, and the end of its whole process group."""

import os
import selectors
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from arreio.core.cancel import Cancel
from arreio.safety.sandbox.launcher import Process
from arreio.tools.capture import Capture, readable

BLOCK_BYTES = 1 << 16
SECONDS_TO_CLEAN_UP = 0.3
PROGRESS_SECONDS = 0.1
PROGRESS_BYTES = 4096

Ending = Literal["exited", "timed_out", "interrupted", "flooded"]


class Pause:
    """Holds a command still while the user is asked about it, so that it neither gives up nor times out."""

    def __init__(self) -> None:
        self.process: Process | None = None
        self._seconds = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            process, started = self.process, time.monotonic()
            if process:
                process.signal_group(signal.SIGSTOP)
            try:
                yield
            finally:
                self._seconds += time.monotonic() - started
                if process:
                    process.signal_group(signal.SIGCONT)

    def take_seconds(self) -> float:
        """Once any pause is over."""
        with self._lock:
            seconds, self._seconds = self._seconds, 0
            return seconds


class Job:
    """Pumps a command's output into a `Capture`, while the caller waits or in the background."""

    def __init__(self, start: Callable[[int], Process], capture: Capture) -> None:
        self.capture = capture
        self.exit_code: int | None = None
        self._output, writer = os.pipe()
        try:
            self.process = start(writer)
        except BaseException:
            os.close(self._output)
            raise
        finally:
            os.close(writer)
        os.set_blocking(self._output, False)
        self._output_is_open = True
        self._exited = threading.Event()
        # A selector cannot wait for a process or a cancellation, so both write to this pipe.
        self._wake_reader, self._wake_writer = os.pipe()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._output, selectors.EVENT_READ)
        self._selector.register(self._wake_reader, selectors.EVENT_READ)
        self._waiter = threading.Thread(target=self._wait_for_exit, daemon=True)
        self._waiter.start()

    @property
    def is_running(self) -> bool:
        """Whether the command, or anything that it left in the background, is alive."""
        return self.process.signal_group(0)

    def follow(self, seconds: float, cancel: Cancel, progress: Callable[[str], None]) -> Ending:
        """Collect output until the command itself ends. A child that keeps the pipe open is not awaited."""
        deadline = time.monotonic() + seconds
        unshown, shown_at = b"", 0.0
        with cancel.waking(self._wake):
            while not self._exited.is_set():
                now = time.monotonic()
                if cancel.is_set():
                    return "interrupted"
                if now >= deadline:
                    return "timed_out"
                if self.capture.is_full:
                    return "flooded"
                if unshown and now - shown_at >= PROGRESS_SECONDS:
                    progress(readable(unshown))
                    unshown, shown_at = b"", now
                block = self._read(min(deadline - now, PROGRESS_SECONDS) if unshown else deadline - now)
                unshown = (unshown + block[-PROGRESS_BYTES:])[-PROGRESS_BYTES:]
        self.drain()
        return "exited"

    def follow_in_background(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Save output until the whole group is gone, and end the file with the outcome."""
        try:
            outlived_command = self._exited.is_set()
            due = 0.0
            while self.is_running and not self.capture.is_full:
                self._read(0.5)
                if time.monotonic() > due:
                    meanwhile()
                    due = time.monotonic() + 0.4
            self.end()
            if self.capture.is_full:
                self.capture.add(b"\n[Stopped: too much output.]\n")
            elif not outlived_command:
                self.capture.add(f"\n[Exit code {self.exit_code}]\n".encode())
        except OSError:
            self.kill()  # Its output can no longer be saved, so it would block for ever.
        finally:
            self.close()

    def kill(self) -> None:
        if self.process.signal_group(signal.SIGTERM):
            deadline = time.monotonic() + SECONDS_TO_CLEAN_UP
            while self.is_running and time.monotonic() < deadline:
                time.sleep(0.01)
            self.process.signal_group(signal.SIGKILL)

    def end(self) -> None:
        self.kill()
        self._exited.wait(SECONDS_TO_CLEAN_UP)
        self.drain()

    def drain(self) -> None:
        """What is already in the pipe. Bounded, since a background child may write for ever."""
        for _ in range(16):
            if not self._take_block():
                return

    def close(self) -> None:
        self.capture.close()
        self._selector.close()
        os.close(self._output)
        self._waiter.join(SECONDS_TO_CLEAN_UP)
        if not self._waiter.is_alive():  # Otherwise it will still write to the pipe.
            os.close(self._wake_reader)
            os.close(self._wake_writer)
        self.process.signal_group(0)  # Lets the launcher forget a group that is gone.

    def _read(self, seconds: float) -> bytes:
        ready = {key.fd for key, _ in self._selector.select(seconds)}
        if self._wake_reader in ready:
            os.read(self._wake_reader, 64)
        return self._take_block()

    def _take_block(self) -> bytes:
        block = b""
        with suppress(BlockingIOError):
            if self._output_is_open:
                block = os.read(self._output, BLOCK_BYTES)
                if not block:
                    self._output_is_open = False
                    self._selector.unregister(self._output)
        if block:
            self.capture.add(block)
        return block

    def _wait_for_exit(self) -> None:
        code = self.process.wait()
        self.exit_code = code if code >= 0 else 128 - code
        self._exited.set()
        self._wake()

    def _wake(self) -> None:
        os.write(self._wake_writer, b".")
