"""`--until COMMAND`: an answer counts only once the user's own check passes."""

import time
from collections.abc import Sequence

from arreio.agent.equipment import Equipment
from arreio.agent.playbook import ActorExtension
from arreio.agent.protocols import Goal
from arreio.core.cancel import Cancel
from arreio.core.events import Notice
from arreio.core.messages import Section
from arreio.core.stopping import Stopped
from arreio.core.text import shorten, well_formed
from arreio.snapshots.store import Snapshot, snapshot_store
from arreio.snapshots.undo import go_back_to
from arreio.tools.scripts import OUTPUT_CHARACTERS, Ran, failure, run_script

MAX_TRIES = 10
"""Without `--max-turns`, so that a check that can never pass still ends the turn."""
SECONDS = 600
KEPT_CHARACTERS = 20_000
OPENING_CHARACTERS = 1000


class CommandGoal(Goal[Snapshot]):
    """Reached when a command exits 0 in the sandbox."""

    def __init__(self, command: str, equipment: Equipment) -> None:
        self.name = well_formed(f"`{shorten(command, 200)}`")
        self.command = command
        self._equipment = equipment
        self._store = snapshot_store(equipment.project.folder)

    def run(self, cancel: Cancel, seconds: float = SECONDS, prefix: str = "") -> Ran:
        """`prefix` is shell text to put before the command."""
        equipment = self._equipment
        sandbox, folder, script = equipment.sandbox, equipment.project.folder, prefix + self.command
        try:
            return run_script(sandbox, script, folder, seconds, equipment.outputs, cancel, KEPT_CHARACTERS)
        finally:
            sandbox.put_back()

    def check(self, cancel: Cancel) -> list[str]:
        ran = self.run(cancel)
        return [] if ran.ok else [self.explain(ran)]

    def explain(self, ran: Ran, characters: int = OUTPUT_CHARACTERS) -> str:
        """A failed run, in words for the model."""
        output = self._equipment.outputs.clip(ran.output, characters)
        return failure(f"{self.name} fails", Ran(ran.exit_code, output))

    def checkpoint(self) -> Snapshot:
        with self._store.working_index() as index:
            return self._store.take(index)

    def restore(self, checkpoint: Snapshot) -> None:
        go_back_to(self._store, checkpoint)


class GoalHold(ActorExtension):
    """Checks the turn's goal after each answer, and sends the model back with what fails."""

    first_run: Ran | None = None
    """How the command ended before any work was done."""
    first_seconds = 0.0
    _tries = 0

    def applies(self) -> bool:
        return self.turn.goal is not None and self.actor.mode != "plan"  # There it may change nothing.

    def begin(self) -> None:
        """Runs the turn's command for the first time. A strategy that sets `turn.goal` calls it next."""
        goal = self.turn.goal
        if isinstance(goal, CommandGoal):
            started = time.monotonic()
            self.first_run = goal.run(self.turn.cancel)
            self.first_seconds = time.monotonic() - started

    def opening(self) -> Sequence[Section]:
        self.begin()
        goal, ran = self.turn.goal, self.first_run
        if not isinstance(goal, CommandGoal) or ran is None or ran.ok:
            return ()
        return [Section("--until", goal.explain(ran, OPENING_CHARACTERS))]

    def objection(self, answer: str) -> str | None:
        turn, goal = self.turn, self.turn.goal
        assert goal is not None
        problems = "\n".join(goal.check(turn.cancel))
        turn.emit(Notice(f"{goal.name} {'fails' if problems else 'passes'}."))
        if not problems:
            return None
        self._tries += 1
        if self._tries >= MAX_TRIES and not turn.max_steps:
            still = problems.replace(f"{goal.name} fails", f"{goal.name} still fails", 1)
            raise Stopped("halted", shorten(f"After {MAX_TRIES} answers, {still}", 400))
        return f"Not finished yet. {problems}\nMend the cause, not the check."
