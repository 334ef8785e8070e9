"""Ending a turn short of an answer, and the limits on time, tokens and money that do so."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from arreio.core.cancel import Cancel
from arreio.core.events import Status
from arreio.core.money import Purse


class Stopped(Exception):
    """The turn is handed back to the user. The message says why, and what to do."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Allowance:
    """The time and tokens that a turn or a build may use. `None` is no limit."""

    def __init__(
        self, seconds: float | None = None, tokens: int | None = None, purse: Purse | None = None
    ) -> None:
        self._used_up: Stopped | None = None
        self._purse = purse
        self._seconds = seconds
        self._tokens = tokens
        self._spent = 0

    @property
    def used_up(self) -> Stopped | None:
        if not self._used_up and self._purse and self._purse.shortfall:
            return Stopped("max_cost", self._purse.shortfall)
        return self._used_up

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
            self._used_up = Stopped("max_tokens", reason)

    def _run_out(self, cancel: Cancel) -> None:
        if not cancel.is_set():  # Otherwise the user was first.
            reason = f"The time limit of {self._seconds:g} s (--max-time) was reached."
            self._used_up = Stopped("max_time", reason)
            cancel.set("the time limit")
