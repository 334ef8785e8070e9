"""Asking the user, whichever front end they are at."""

import threading
from typing import Literal

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.events import ApprovalRequested, Emit

Choice = Literal["once", "always", "no"]


class Answer(Struct, frozen=True):
    """What the user said to one request. The model reads a refusal's reason."""

    choice: Choice
    reason: str = ""


class Approvals:
    """One turn's questions: one at a time, even from calls that run side by side."""

    def __init__(self) -> None:
        self.unanswered: list[ApprovalRequested] = []
        self._one_at_a_time = threading.Lock()
        self._waiting: ApprovalRequested | None = None
        self._answer: Answer | None = None
        self._answered = threading.Event()

    def ask(self, request: ApprovalRequested, emit: Emit, cancel: Cancel) -> Answer | None:
        """`None` if nobody was there to answer."""
        with self._one_at_a_time:
            cancel.check()
            self._answer = None
            self._answered.clear()
            self._waiting = request
            with cancel.waking(self._answered.set):
                emit(request)
                self._answered.wait()
            self._waiting = None
            cancel.check()
            if self._answer is None:
                self.unanswered.append(request)
            return self._answer

    def answer(self, request: ApprovalRequested, answer: Answer) -> bool:
        """Whether that request was still waiting."""
        if self._waiting != request:
            return False
        self._waiting, self._answer = None, answer
        self._answered.set()
        return True

    def pass_over(self, request: ApprovalRequested) -> None:
        """Nobody will answer it. By identity, since another subagent may by now have asked the same."""
        if self._waiting is request:
            self._waiting = None
            self._answered.set()
