"""The one retry loop. Nothing from a failed attempt is kept, so a retry cannot repeat a call."""

import time
from collections.abc import Callable
from typing import TypeVar

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, Retrying
from arreio.providers.faults import Loading, Refused, Transient, Unreachable

BACK_OFF_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)
UNREACHABLE_RETRIES = 2
"""Enough to ride out a quick restart, and still report a dead server within five seconds."""
LONGEST_WAIT_SECONDS = 120
LOADING_SECONDS = 1200

T = TypeVar("T")


def with_retries(
    attempt: Callable[[], T], mend: Callable[[ArreioError], bool], emit: Emit, cancel: Cancel
) -> T:
    """A passing fault is waited out. For any other, `mend` may change what the next attempt will send.

    It says whether it did, and must run out of changes, since nothing else bounds those attempts.
    """
    failures = 0
    while True:
        try:
            return once_loaded(attempt, emit, cancel)
        except Transient as error:
            if failures >= len(BACK_OFF_SECONDS) and not isinstance(error, Unreachable):
                tries = f"Gave up after {failures + 1} tries. Check the server's log."
                # A server may crash on something in the request, every time.
                if error.status != 500 or not mend(Refused(str(error), tries, "")):
                    raise ArreioError(f"{error} {tries}") from error
                continue
            seconds = _wait_before_retry(error, failures)
            failures += 1
            emit(Retrying(str(error), seconds))
            cancel.sleep(seconds)
        except ArreioError as error:
            if not mend(error):
                raise


def once_loaded(attempt: Callable[[], T], emit: Emit, cancel: Cancel) -> T:
    """Waits while the server loads its model, and says so once."""
    deadline = None
    while True:
        try:
            return attempt()
        except Loading as error:
            if deadline is None:
                deadline = time.monotonic() + LOADING_SECONDS
                emit(Notice(f"Loading: {error} Waiting for it."))
            elif time.monotonic() > deadline:
                minutes = LOADING_SECONDS // 60
                raise ArreioError(f"{error} It has taken {minutes} minutes. Check its log.") from error
            cancel.sleep(BACK_OFF_SECONDS[0])


def _wait_before_retry(error: Transient, failures: int) -> float:
    if isinstance(error, Unreachable) and (failures >= UNREACHABLE_RETRIES or "timed out" in str(error)):
        raise error
    if error.retry_after is None:
        return BACK_OFF_SECONDS[failures]
    if error.retry_after > LONGEST_WAIT_SECONDS:
        raise ArreioError(f"{error} It asks to wait {error.retry_after:.0f} s. Try again then.") from error
    return error.retry_after
