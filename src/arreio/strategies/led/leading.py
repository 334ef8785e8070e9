"""Taking one request down the path for its kind. What no path can do goes to the free loop."""

import re

from arreio.agent.actor import Actor
from arreio.agent.turn import Turn
from arreio.core.events import Notice
from arreio.core.stopping import Stopped
from arreio.extensions.until import SECONDS, CommandGoal, GoalHold
from arreio.finding.own_tests import shown
from arreio.finding.words import asks_for_facts
from arreio.strategies.free_loop import FreeLoop
from arreio.strategies.led import answering, commanding, editing, renaming, routing, writing
from arreio.strategies.led.deciding import decide
from arreio.strategies.led.dictation import dictated_command
from arreio.strategies.led.following import load_skill
from arreio.strategies.led.git.versioning import use_git
from arreio.strategies.led.mending import Search
from arreio.strategies.led.removing import remove_function
from arreio.strategies.led.skill_choice import likely_skills, typed_skill
from arreio.strategies.led.workbench import Workbench

DOUBTFUL_TRIES = 3
_COMPLAINT = re.compile(
    r"(?P<command>\b(python3?|node) (?P<file>[\w./-]+\.(py|[cm]?js)))`? "
    r"(\w+ )?(fail|crash|break|error|throw|falh|quebr|d[aá] erro)"
)


def lead(actor: Actor, turn: Turn) -> None:
    bench, kind = Workbench(actor, turn), None
    if typed_skill(actor, bench.request) or likely_skills(actor, bench.request):
        follower = load_skill(bench)
        answer = follower.follow(lambda step: _work(step, routing.kind_of_work(step))) if follower else None
    else:
        kind = routing.kind_of_work(bench)
        answer = _work(bench, kind)
    if answer is not None:
        decided = "" if actor.mode == "plan" else decide(bench)
        if bench.conclude(f"{answer}\n{decided}".rstrip()):
            if bench.questions_spent >= DOUBTFUL_TRIES:
                bench.doubt = f"The model needed {bench.questions_spent} tries, and such work is often wrong."
            if bench.doubt and turn.goal is None:
                raise Stopped("failed", f"{bench.doubt} Check it, or run: arreio undo")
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
    if bench.turn.goal is None and (
        command := dictated_command(bench.request, bench.actor.workspace.folder, bench.search_path)
    ):
        return commanding.run_as_given(bench, command)
    if kind != routing.GIT and bench.turn.goal is None:
        _adopt_a_failing_check(bench, is_about_tests=kind == routing.DEBUG)
    if kind == routing.GIT:
        return use_git(bench)
    if (
        done := renaming.rename(bench)
        or (kind != routing.READ and remove_function(bench))
        or writing.write_new_file(bench)
    ):
        return done
    if kind == routing.SHELL and bench.turn.goal is None:
        return commanding.use_shell(bench)
    if kind == routing.SHELL and not _COMPLAINT.search(bench.request):
        return None
    if mended := _mend(bench):
        return mended
    if kind == routing.READ:
        return answering.answer(bench)
    return editing.edit(bench) or (None if bench.turn.goal else commanding.use_shell(bench, must_change=True))


def _mend(bench: Workbench) -> str | None:
    goal, hold = bench.turn.goal, bench.turn.extension(GoalHold)
    if not isinstance(goal, CommandGoal) or hold.first_run is None or hold.first_run.ok:
        return None
    return Search(bench, goal, hold.first_run, hold.first_seconds).run()


def _adopt_a_failing_check(bench: Workbench, is_about_tests: bool) -> None:
    """A script that the request says fails, or else the project's tests, as if given to `--until`."""
    turn, script = bench.turn, _COMPLAINT.search(bench.request)
    if script and script["file"] in bench.files and not asks_for_facts(bench.request):
        command = script["command"]
    elif is_about_tests and bench.test_command:
        command = bench.test_command
    else:
        return
    if bench.fails(command, SECONDS):
        turn.emit(Notice(f"Using this as the check: {shown(command)}"))
        turn.goal = CommandGoal(command, bench.actor.equipment)
        turn.goal.name = f"`{shown(command)}`"
        turn.extension(GoalHold).begin()
