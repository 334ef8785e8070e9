"""The limits on one run of a build."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from arreio.builds.options import Options
from arreio.core.cancel import Cancel
from arreio.core.text import counted


class Budget:
    def __init__(self, options: Options, cancel: Cancel) -> None:
        self.ended = ""
        """Which limit was reached, in a sentence."""
        self.rounds = 0
        self._tokens = 0
        self._options = options
        self._cancel = cancel

    @contextmanager
    def running(self) -> Iterator[None]:
        seconds = self._options.max_seconds
        timer = threading.Timer(
            seconds or 0, self._end, [f"The time limit of {seconds or 0:g} s (--max-time) was reached."]
        )
        if seconds:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def spend(self, tokens: int) -> None:
        self._tokens += tokens
        if (limit := self._options.max_tokens) and self._tokens >= limit:
            self._end(f"The limit of {limit} tokens (--max-tokens) was reached.")

    def allows_a_round(self, running: int = 0) -> bool:
        if (limit := self._options.max_rounds) is not None and self.rounds + running >= limit:
            if running:  # They may yet finish the work, or turn out to need no model.
                return False
            self.ended = self.ended or f"The limit of {counted(limit, 'round')} (--max-sessions) was reached."
        return not self.ended

    def _end(self, reason: str) -> None:
        if not self._cancel.is_set():
            self.ended = reason
            self._cancel.set()
