"""`--until COMMAND`: an answer counts only once the user's own check passes, with its tests unchanged."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from arreio.agent.equipment import Equipment
from arreio.agent.playbook import ActorExtension
from arreio.agent.protocols import Goal
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted
from arreio.core.events import Notice
from arreio.core.messages import Section
from arreio.core.stopping import Stopped
from arreio.core.text import shorten, well_formed
from arreio.snapshots.store import Snapshot, snapshot_store
from arreio.snapshots.undo import go_back_to
from arreio.tools.scripts import OUTPUT_CHARACTERS, Ran, failure, run_script

if TYPE_CHECKING:
    from arreio.extensions.until_guard import CheckGuard

MAX_TRIES = 10
"""Without `--max-turns`, so that a check that can never pass still ends the turn."""
SECONDS = 600
KEPT_CHARACTERS = 20_000
OPENING_CHARACTERS = 1000


class CommandGoal(Goal[Snapshot]):
    """Reached when a command exits 0 in the sandbox."""

    def __init__(self, command: str, equipment: Equipment, awaits_approval: bool = False) -> None:
        self.name = well_formed(f"`{shorten(command, 200)}`")
        self.command = command
        self.awaits_approval = awaits_approval
        """Whether a plan goes to the user, so that it need not reach the goal itself."""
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
    _guard: "CheckGuard | None" = None
    _tries = 0
    _has_warned = False
    _has_concluded = False
    _checked_at = -1
    """The step after which the goal was last checked."""
    _problems = ""

    def applies(self) -> bool:
        return self.turn.goal is not None

    def begin(self) -> None:
        """Notes the tests and runs the command. A strategy that sets `turn.goal` calls this next."""
        turn, goal = self.turn, self.turn.goal
        if not isinstance(goal, CommandGoal):
            return
        if not self.actor.equipment.project.settings.allow_test_changes:
            from arreio.extensions.until_guard import CheckGuard

            self._guard = CheckGuard(self.actor.equipment, goal.command, turn)
        started = time.monotonic()
        self.first_run = goal.run(turn.cancel)
        self.first_seconds = time.monotonic() - started
        if self._guard:
            self._guard.seal.settle(turn.cancel)

    def opening(self) -> Sequence[Section]:
        self.begin()
        goal, ran = self.turn.goal, self.first_run
        if not isinstance(goal, CommandGoal) or ran is None or ran.ok:
            return ()
        return [Section("--until", f"Before this request, {goal.explain(ran, OPENING_CHARACTERS)}")]

    def objection(self, answer: str) -> str | None:
        turn, goal = self.turn, self.turn.goal
        assert goal is not None
        is_planning = self.actor.mode == "plan"
        if is_planning and isinstance(goal, CommandGoal) and goal.awaits_approval:
            return None
        self._check()
        if self._guard and self._guard.breaches:
            if self._has_warned or is_planning:
                raise self._conclusion(f"{self._state()} {self._guard.report()}")
            self._has_warned = True
            turn.emit(Notice(f"{self._guard.summary()} Sending the model back."))
            return self._guard.warning()
        turn.emit(Notice(self._state()))
        if not self._problems:
            return None
        if is_planning:
            raise self._conclusion(f"{self._state()} Plan mode changes nothing; leave it to do the work.")
        self._tries += 1
        if self._tries >= MAX_TRIES and not turn.max_steps:
            still = self._problems.replace(f"{goal.name} fails", f"{goal.name} still fails", 1)
            raise self._conclusion(shorten(f"After {MAX_TRIES} answers, {still}", 400))
        return f"Not finished yet. {self._problems}\nMend the cause, not the check."

    def last_word(self) -> str | None:
        turn, goal = self.turn, self.turn.goal
        assert goal is not None
        if self._has_concluded or (turn.cancel.is_set() and not turn.allowance.used_up):
            return None
        # Nothing more may run once the time is up, or a hook has stopped the run.
        if self._checked_at != turn.steps and not turn.halted() and not turn.cancel.is_set():
            with suppress(Interrupted, ArreioError, OSError):
                self._check()
        if self._checked_at == turn.steps:
            state = self._state()
        else:
            state = f"{goal.name} was not run again, so it may still fail."
            if self._guard:
                self._guard.breaches = self._guard.seal.breaches(Cancel())
        return f"{state} {self._guard.report()}" if self._guard and self._guard.breaches else state

    def _check(self) -> None:
        turn, guard = self.turn, self._guard
        assert turn.goal is not None
        if guard:
            with guard.seal.watching(turn.cancel) as guard.breaches:
                problems = turn.goal.check(turn.cancel)
        else:
            problems = turn.goal.check(turn.cancel)
        self._problems = "\n".join(problems)
        self._checked_at = turn.steps

    def _state(self) -> str:
        assert self.turn.goal is not None
        return f"{self.turn.goal.name} {'fails' if self._problems else 'passes'}."

    def _conclusion(self, reason: str) -> Stopped:
        self._has_concluded = True
        return Stopped("halted", reason)
