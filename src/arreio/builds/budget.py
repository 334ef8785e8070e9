"""The limits on one run of a build."""

from contextlib import AbstractContextManager

from arreio.builds.options import Options
from arreio.core.cancel import Cancel
from arreio.core.money import Purse
from arreio.core.stopping import Allowance
from arreio.core.text import counted


class Budget:
    """Counts rounds, time, tokens and money. The first stops the build between rounds, the others at once."""

    def __init__(self, options: Options, purse: Purse, cancel: Cancel) -> None:
        self.rounds = 0
        self._allowance = Allowance(options.max_seconds, options.max_tokens, purse)
        self._max_rounds = options.max_rounds
        self._out_of_rounds = ""
        self._cancel = cancel

    @property
    def ended(self) -> str:
        """Which limit was reached, in a sentence."""
        return str(self._allowance.used_up or self._out_of_rounds)

    def running(self) -> AbstractContextManager[None]:
        return self._allowance.running(self._cancel)

    def spend(self, tokens: int) -> None:
        if self._cancel.is_set():
            return
        self._allowance.spend(tokens)
        if self._allowance.used_up:
            self._cancel.set("a limit")

    def allows_a_round(self, running: int = 0) -> bool:
        limit = self._max_rounds
        if limit is not None and self.rounds + running >= limit:
            if running:  # They may yet finish the work, or turn out to need no model.
                return False
            self._out_of_rounds = f"The limit of {counted(limit, 'round')} (--max-sessions) was reached."
        return not self.ended
