"""`--until COMMAND`: an answer counts only once the user's own check passes."""

from arreio.agent.equipment import Equipment
from arreio.agent.playbook import ActorExtension
from arreio.agent.protocols import Goal
from arreio.core.cancel import Cancel
from arreio.core.events import Notice
from arreio.core.stopping import Stopped
from arreio.core.text import shorten, well_formed
from arreio.snapshots.store import Snapshot, snapshot_store
from arreio.snapshots.undo import go_back_to
from arreio.tools.scripts import failure, run_script

MAX_TRIES = 10
"""Without `--max-turns`, so that a check that can never pass still ends the turn."""
SECONDS = 600


class CommandGoal(Goal[Snapshot]):
    """Reached when a command exits 0 in the sandbox."""

    def __init__(self, command: str, equipment: Equipment) -> None:
        self.name = well_formed(f"`{shorten(command, 200)}`")
        self._command = command
        self._equipment = equipment
        self._store = snapshot_store(equipment.project.folder)

    def check(self, cancel: Cancel) -> list[str]:
        sandbox, folder = self._equipment.sandbox, self._equipment.project.folder
        ran = run_script(sandbox, self._command, folder, SECONDS, self._equipment.outputs, cancel)
        sandbox.put_back()
        return [] if ran.ok else [failure(f"{self.name} fails", ran)]

    def checkpoint(self) -> Snapshot:
        with self._store.working_index() as index:
            return self._store.take(index)

    def restore(self, checkpoint: Snapshot) -> None:
        go_back_to(self._store, checkpoint)


class GoalHold(ActorExtension):
    """Checks the turn's goal after each answer, and sends the model back with what fails."""

    _tries = 0

    def applies(self) -> bool:
        return self.turn.goal is not None and self.actor.mode != "plan"  # There it may change nothing.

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
