"""Stopping a run from another thread.

Runs happen off the main thread, so a Ctrl-C never lands in the middle of a write. It sets a
`Cancel`, and whatever is blocked has registered a way to be woken.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from functools import partial
from typing import Generic, TypeVar

from arreio.core import threads
from arreio.core.errors import Interrupted

T = TypeVar("T")


class Cancel:
    """A request to stop, which any thread or signal handler may make, once."""

    def __init__(self) -> None:
        self.by = "the user"
        self._event = threading.Event()
        # Re-entrant, because a signal handler may call `set` while its thread holds the lock.
        self._lock = threading.RLock()
        self._wakers: list[Callable[[], object]] = []

    def set(self, by: str = "the user") -> None:
        with self._lock:
            if not self.is_set():
                self.by = by
            self._event.set()
            for wake in self._wakers:
                wake()

    def is_set(self) -> bool:
        return self._event.is_set()

    def check(self) -> None:
        if self.is_set():
            raise Interrupted

    def sleep(self, seconds: float) -> None:
        if self._event.wait(seconds):
            raise Interrupted

    @contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake`, which must not block, if the run is cancelled before or during this block."""
        with self._lock:
            self._wakers.append(wake)
            if self.is_set():
                wake()
        try:
            yield
        finally:
            with self._lock:
                self._wakers.remove(wake)

    def following(self, other: "Cancel") -> AbstractContextManager[None]:
        """During this block, cancelling `other` cancels this too. The reverse does not hold."""
        return other.waking(lambda: self.set(other.by))


class ThreadTask(Generic[T]):
    """Work on a daemon thread, which can be abandoned if it will not stop."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._value: T
        self._error: BaseException | None = None
        self._done = threading.Event()
        self._woken = threading.Event()
        # A program's own tools then see its context variables, as they would on its thread.
        threads.start(partial(copy_context().run, self._run, work))

    @property
    def is_done(self) -> bool:
        return self._done.is_set()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._value = work()
        except BaseException as error:
            self._error = error
        self._done.set()
        self._woken.set()

    def result(self, cancel: Cancel, grace: float = 0) -> T:
        """The work's value or exception. Once cancelled, it has `grace` seconds before `Interrupted`."""
        with cancel.waking(self._woken.set):
            self._woken.wait()
        if not self._done.wait(grace):
            raise Interrupted
        if self._error is not None:
            raise self._error
        return self._value
