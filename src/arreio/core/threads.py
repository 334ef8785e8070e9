"""Daemon threads that are used again. Starting new ones would be a tenth of a step."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

IDLE_SECONDS = 2.0

Inbox = SimpleQueue[Callable[[], object]]
_idle: list[Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)  # Threads do not survive a fork.


def start(work: Callable[[], object]) -> None:
    """At once, however many others are busy. The standard pools would also hold up the program's exit."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put(work)


def _serve(inbox: Inbox) -> None:
    while True:
        try:
            work = inbox.get(timeout=IDLE_SECONDS)
        except Empty:
            with suppress(ValueError):  # Then it has just been taken, and work is on its way.
                _idle.remove(inbox)
                return
        else:
            work()
            del work
            _idle.append(inbox)
