"""Ending a turn short of an answer, and the limits on time and tokens that do so."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from arreio.core.cancel import Cancel
from arreio.core.events import Status


class Stopped(Exception):
    """The turn is handed back to the user. The message says why, and what to do."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Allowance:
    """The time and tokens that a turn or a build may use. `None` is no limit."""

    def __init__(self, seconds: float | None = None, tokens: int | None = None) -> None:
        self.used_up: Stopped | None = None
        self._seconds = seconds
        self._tokens = tokens
        self._spent = 0

    @contextmanager
    def running(self, cancel: Cancel) -> Iterator[None]:
        """Sets `cancel` if the time runs out during the block."""
        timer = threading.Timer(self._seconds or 0, self._run_out, [cancel])
        if self._seconds:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def spend(self, tokens: int) -> None:
        self._spent += tokens
        if self._tokens and self._spent >= self._tokens and not self.used_up:
            reason = f"The limit of {self._tokens} tokens (--max-tokens) was reached."
            self.used_up = Stopped("max_tokens", reason)

    def _run_out(self, cancel: Cancel) -> None:
        if not cancel.is_set():  # Otherwise the user was first.
            reason = f"The time limit of {self._seconds:g} s (--max-time) was reached."
            self.used_up = Stopped("max_time", reason)
            cancel.set("the time limit")
