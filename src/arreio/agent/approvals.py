"""Asking the user, whichever front end they are at."""

import threading
from typing import Literal

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.events import ApprovalRequested, Emit, QuestionAsked, Request

Choice = Literal["once", "conversation", "always", "no"]


class Answer(Struct, frozen=True):
    """What the user said to one request. The model reads a refusal's reason, or a question's answer."""

    choice: Choice
    reason: str = ""


class Approvals:
    """One turn's questions: one at a time, even from calls that run side by side."""

    def __init__(self) -> None:
        self.unanswered: list[ApprovalRequested] = []
        self.open_questions: list[QuestionAsked] = []
        self._is_over = False
        self._one_at_a_time = threading.Lock()
        self._waiting: Request | None = None
        self._answer: Answer | None = None
        self._answered = threading.Event()

    def ask(self, request: Request, emit: Emit, cancel: Cancel) -> Answer | None:
        """`None` if nobody was there to answer."""
        with self._one_at_a_time:
            cancel.check()
            if self._is_over:
                return None
            self._answer = None
            self._answered.clear()
            self._waiting = request
            with cancel.waking(self._answered.set):
                emit(request)
                self._answered.wait()
            self._waiting = None
            cancel.check()
            if self._answer is None and isinstance(request, QuestionAsked):
                self.open_questions.append(request)
            elif self._answer is None and isinstance(request, ApprovalRequested):
                self.unanswered.append(request)
            return self._answer

    def finish(self) -> None:
        """A background job may want a host at any time. Its question is awaited, and no later one is put."""
        with self._one_at_a_time:
            self._is_over = True

    def answer(self, request: Request, answer: Answer) -> bool:
        """Whether that request was still waiting."""
        if self._waiting != request:
            return False
        self._waiting, self._answer = None, answer
        self._answered.set()
        return True

    def pass_over(self, request: Request) -> None:
        """Nobody will answer it. By identity, since another subagent may by now have asked the same."""
        if self._waiting is request:
            self._waiting = None
            self._answered.set()
