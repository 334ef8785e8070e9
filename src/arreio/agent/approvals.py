"""Asking the user, whichever front end they are at."""

import threading
from typing import Literal

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.events import ApprovalRequested, Emit

Choice = Literal["once", "always", "no"]


class Answer(Struct, frozen=True):
    choice: Choice
    reason: str = ""


class Approvals:
    """One question at a time, even from calls that run side by side."""

    def __init__(self) -> None:
        self._one_at_a_time = threading.Lock()
        self._waiting: str | None = None
        self._answer: Answer | None = None
        self._answered = threading.Event()

    def ask(self, request: ApprovalRequested, emit: Emit, cancel: Cancel) -> Answer | None:
        """`None` if nobody was there to answer."""
        with self._one_at_a_time:
            cancel.check()
            self._answer = None
            self._answered.clear()
            self._waiting = request.call_id
            with cancel.waking(self._answered.set):
                emit(request)
                self._answered.wait()
            self._waiting = None
            cancel.check()
            return self._answer

    def answer(self, call_id: str, answer: Answer | None) -> bool:
        """Whether that call was still waiting."""
        if self._waiting != call_id:
            return False
        self._waiting, self._answer = None, answer
        self._answered.set()
        return True
