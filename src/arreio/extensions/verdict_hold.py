"""Holding an answer back while verdict entries are open."""

from arreio.agent.playbook import ActorExtension
from arreio.agent.reporting import REMINDER_CHARACTERS, still_open
from arreio.core.events import Notice
from arreio.extensions.stop_hooks import StopHooks

MAX_SEND_BACKS = 3


class VerdictHold(ActorExtension):
    """Sends the model back to the open entries, until it has had its chances."""

    _send_backs = 0

    def applies(self) -> bool:
        return self._send_backs < MAX_SEND_BACKS and self.actor.mode != "plan"  # There it may change nothing.

    def objection(self, answer: str) -> str | None:
        reporting = self.actor.reporting
        held = reporting.awaiting_model()
        if not held:
            return None
        self._send_backs += 1
        count = f"{self._send_backs} of {MAX_SEND_BACKS}"
        self.turn.emit(Notice(f"{still_open(held)}. Sending the model back ({count})."))
        # A Stop hook's entries are news to the model, so they get more room than a reminder.
        is_news = self.turn.extension(StopHooks).gave_reports
        listing = reporting.listing(held, self.actor.info.result_limit if is_news else REMINDER_CHARACTERS)
        return f"Not finished yet. {still_open(held)}. Settle each, or say why you cannot decide.\n{listing}"
