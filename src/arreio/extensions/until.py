"""`--until COMMAND`: an answer counts only once the user's own check passes."""

from arreio.agent.services import Services
from arreio.core.cancel import Cancel
from arreio.core.events import Emit, Notice
from arreio.core.text import shorten, well_formed
from arreio.loop.run import Halted
from arreio.tools.scripts import failure, run_script

MAX_TRIES = 10
"""Without `--max-turns`, so that a check that can never pass still ends the run."""
SECONDS = 600


class Until:
    def __init__(self, services: Services, command: str) -> None:
        self.tries = 0
        self._services = services
        self._command = command

    def objection(self, emit: Emit, cancel: Cancel) -> str | None:
        services, name = self._services, well_formed(f"`{shorten(self._command, 200)}`")
        ran = run_script(
            services.safety.sandbox, self._command, services.project, SECONDS, services.outputs, cancel
        )
        services.safety.sandbox.put_back()
        emit(Notice(f"{name} {'passes' if ran.ok else 'fails'}."))
        if ran.ok:
            return None
        self.tries += 1
        if self.tries >= MAX_TRIES and not services.settings.max_turns:
            raise Halted(shorten(failure(f"After {MAX_TRIES} answers, {name} still fails", ran), 400))
        return f"Not finished yet. {failure(f'{name} fails', ran)}\nMend the cause, not the check."
