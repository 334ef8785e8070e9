"""Taking one request down the path for its kind. What no path can do goes to the free loop."""

from arreio.agent.actor import Actor
from arreio.agent.turn import Turn
from arreio.core.events import Notice
from arreio.core.stopping import Stopped
from arreio.extensions.until import SECONDS, CommandGoal, GoalHold
from arreio.finding.own_tests import shown
from arreio.strategies.free_loop import FreeLoop
from arreio.strategies.led import answering, editing, renaming, routing, versioning
from arreio.strategies.led.mending import Search
from arreio.strategies.led.workbench import Workbench


def lead(actor: Actor, turn: Turn) -> None:
    bench = Workbench(actor, turn)
    kind = routing.kind_of_work(bench)
    answer = _work(bench, kind)
    if answer is not None and bench.conclude(answer):
        return
    FreeLoop().drive(actor, turn)
    had_to_change = kind == routing.EDIT and actor.mode != "plan" and turn.goal is None
    if had_to_change and turn.recorder and not (turn.written or turn.recorder.changed_files()):
        raise Stopped(
            "failed", "No file was changed, whatever the answer says. Name the file and the change."
        )


def _work(bench: Workbench, kind: str) -> str | None:
    if bench.actor.mode == "plan":
        return answering.answer(bench) if kind == routing.READ else None
    if kind == routing.DEBUG and bench.turn.goal is None:
        _adopt_the_projects_tests(bench)
    if kind == routing.GIT:
        return versioning.use_git(bench)
    if renamed := renaming.rename(bench):
        return renamed
    if kind == routing.SHELL:
        return None
    return _mend(bench) or (answering.answer(bench) if kind == routing.READ else editing.edit(bench))


def _mend(bench: Workbench) -> str | None:
    goal, hold = bench.turn.goal, bench.turn.extension(GoalHold)
    if not isinstance(goal, CommandGoal) or hold.first_run is None or hold.first_run.ok:
        return None
    return Search(bench, goal, hold.first_run, hold.first_seconds).run()


def _adopt_the_projects_tests(bench: Workbench) -> None:
    """As if they had been given to `--until`."""
    turn, command = bench.turn, bench.test_command
    if command and bench.own_tests_fail(SECONDS):
        turn.emit(Notice(f"Using the project's tests: {shown(command)}"))
        turn.goal = CommandGoal(command, bench.actor.equipment)
        turn.goal.name = f"`{shown(command)}`"
        turn.extension(GoalHold).begin()
