"""Runs the tuning tasks with each of a small model's aids off, one at a time.

python benchmarks/ablations.py MODEL FOLDER [AID…] [--repairs FOLDER]

FOLDER keeps the results and the replies, so a run resumes, and an aid costs only the requests it changes.
The tasks come in a fixed, shuffled order, until the aid is two tasks ahead or none is left. An aid that is a
function is compared only on the tasks in which it returned something other than its stand-in.
"""

import argparse
import json
import pkgutil
import re
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

from arreio.evals.checking import is_solved
from arreio.evals.results import load_results
from arreio.evals.tasks import SHIPPED, load_tasks
from arreio.strategies.led import candidates, commanding, rewrites

LED = "arreio.strategies.led"
ALL, SHELL, EDITS = ("small", "everyday"), ("small",), ("code", "setting")
BATCH = 5
CLEAR_LEAD = 2
MOST_REPAIRS = 20
"""Each takes about a minute."""
DRIVES = {"leads": False}


@dataclass
class Aid:
    """The tasks that one can touch, and how to take it away: names to replace, or fields of the profile."""

    tags: tuple[str, ...]
    patches: dict = field(default_factory=dict)
    profile: dict = field(default_factory=dict)
    base: str = "all"
    is_lazy: bool = False
    """It yields its results, so comparing them would use them up."""

    @property
    def is_watched(self):
        return bool(self.patches) and all(map(callable, self.patches.values())) and not self.is_lazy


def nothing(*_, **__):
    return None


def only(keeps, function):
    return lambda *arguments: filter(keeps, function(*arguments))


AIDS = {
    "leading": Aid(SHELL, profile=DRIVES),
    "routing words": Aid(ALL, {f"{LED}.routing.overruled": lambda kind, request: kind}),
    "worked examples": Aid(SHELL, profile={"examples": []}),
    "list of programs": Aid(SHELL, {f"{LED}.commanding.SYSTEM": commanding.SYSTEM.partition(" Use ")[0]}),
    "shell hints": Aid(SHELL, {f"{LED}.commanding.worth_showing": lambda fits: []}),
    "routing by the hints": Aid(ALL, {f"{LED}.routing.needs_a_command": nothing}),
    "putting back": Aid(SHELL, {f"{LED}.commanding.only_handles_files": nothing}),
    "listing": Aid(SHELL, profile={"listingCharacters": 0}),
    "error hints": Aid(SHELL, profile={"explainsErrors": False}),
    "name check": Aid(SHELL, profile={"checksNames": False}),
    "names with spaces": Aid(SHELL, {f"{LED}.commanding.with_real_names": lambda line, names: line}),
    "amending a command": Aid(SHELL, {f"{LED}.commanding._ShellTries.amended": nothing}),
    "judging effects": Aid(SHELL, {f"{LED}.commanding._ShellTries.shortfall": nothing}),
    "new files": Aid(SHELL, {f"{LED}.writing.write_new_file": nothing}),
    "git hints": Aid(("git",), {f"{LED}.git.versioning.hints_for": lambda *_: []}),
    "keeping to the git hint": Aid(("git",), {f"{LED}.git.attempts.GitTries.settled": lambda _, own: own}),
    "git facts": Aid(("git", "question"), {f"{LED}.git.history._History.fact": nothing}),
    "definitions": Aid(("question",), {f"{LED}.answering.definitions": lambda *_: []}),
    "table rows": Aid(("question",), {f"{LED}.answering._with_telling_rows": lambda text, request: text}),
    "rewording": Aid(EDITS, {f"{LED}.editing.reworded": nothing}),
    "new function": Aid(EDITS, {f"{LED}.editing.signature_in": nothing}),
    "new method": Aid(EDITS, {f"{LED}.editing.class_for": nothing}),
    "begun answers": Aid(EDITS, {f"{LED}.editing.begun_answers": lambda *_: []}),
    "settings by code": Aid(EDITS, {f"{LED}.editing.setting_change": nothing}),
    "declaring a flag": Aid(EDITS, {f"{LED}.editing.with_declaration": lambda *given: given[-1]}),
    "readers of flags": Aid(EDITS, {f"{LED}.editing.readers_of_flags": lambda *_: []}),
    "flag check": Aid(EDITS, {f"{LED}.editing.half_made_flag": nothing}),
    "related words": Aid(("everyday",), {"arreio.finding.scoring.related_stems": lambda wanted: set()}),
    "chatter": Aid(("everyday",), {"arreio.finding.scoring.is_chatter": nothing}),
    "asking again": Aid(("question",), {f"{LED}.answering._is_no_answer": nothing}),
    "history of a line": Aid(("git", "question"), {f"{LED}.git.history._History.of_a_line": nothing}),
    "new names": Aid(EDITS, {f"{LED}.editing.introduced_names": lambda request: []}),
    "dictated text": Aid(EDITS, {f"{LED}.editing.lacks_dictated_text": nothing}),
    "renaming": Aid(EDITS, {f"{LED}.renaming.rename": nothing}),
    "line filter": Aid(EDITS, {"arreio.rewriting.taking.merged_lines": lambda old, new, request: new}),
    "adding items": Aid(EDITS, {"arreio.rewriting.modules._with_items": nothing}),
    "value check": Aid(EDITS, {f"{LED}.editing.missing_value": nothing}),
    "tests after a change": Aid(EDITS, {f"{LED}.workbench.Workbench.own_tests_fail": nothing}),
    "reminder": Aid(
        EDITS,
        {f"{LED}.editing.approaches": only(lambda way: not way.reminds, rewrites.approaches)},
        is_lazy=True,
    ),
    "removing a function": Aid(EDITS, {f"{LED}.leading.remove_function": nothing}),
    "routing to a setting": Aid(ALL, {f"{LED}.routing.gives_a_setting_its_value": nothing}),
    "writing afresh": Aid(
        ("repair",),
        {f"{LED}.mending.questions": only(lambda asked: "has a bug" in asked[1].text, candidates.questions)},
        is_lazy=True,
    ),
    "driving: retries": Aid(SHELL, profile=DRIVES | {"retries": 0}, base="leading"),
    "driving: syntax check": Aid(SHELL, profile=DRIVES | {"checksSyntax": False}, base="leading"),
}


def evaluate(name, tasks, options):
    """In a process of its own, so that no patch or cache outlives it."""
    stem = options.folder / re.sub(r"\W+", "-", name)
    out, setup = stem.with_suffix(".jsonl"), stem / ".arreio"
    setup.mkdir(parents=True, exist_ok=True)
    (setup / "settings.json").write_text(json.dumps({"profile": AIDS[name].profile if name in AIDS else {}}))
    done = {trial.task: trial for trial in load_results(out).trials} if out.exists() else {}
    if all(task.name in done for task in tasks):
        return [done[task.name] for task in tasks]
    words = [options.repairs] if "repair" in tasks[0].tags else []
    words += ["--model", options.model, "--timeout", options.timeout, "--trust"]
    words += ["--reuse", options.folder / "replies", "--out", out, *(f"--only={task.name}" for task in tasks)]
    words += ["--setup", stem] if name in AIDS and AIDS[name].profile else []
    command = [sys.executable, __file__, "--without", name, options.folder / "touched", *words]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return evaluate(name, tasks, options)


def compare(name, options):
    """The trials with it and without it, up to the point where it has clearly paid."""
    aid, base, without = AIDS[name], [], []
    tasks = load_tasks(options.repairs if "repair" in aid.tags else SHIPPED)
    tasks = [task for task in tasks if not task.held_out and set(aid.tags) & set(task.tags)]
    tasks.sort(key=lambda task: sha256(task.name.encode()).digest())
    if "repair" in aid.tags:
        tasks = tasks[:MOST_REPAIRS]
    for start in range(0, len(tasks), BATCH):
        batch = tasks[start : start + BATCH]
        if aid.is_watched:
            evaluate(aid.base, batch, options)
            batch = [task for task in batch if (options.folder / "touched" / task.name / name).exists()]
        base += evaluate(aid.base, batch, options)
        without += evaluate(name, batch, options)
        if score(base)[0] - score(without)[0] >= CLEAR_LEAD:
            break
    return base, without


def watching_patches(folder):
    """They change nothing, but leave a file `TASK/AID` for each aid that made a difference to a task."""
    touched = set()

    def watched(name, real, stand_in):
        def call(*arguments, **named):
            result = real(*arguments, **named)
            if (result or None) != (stand_in(*arguments, **named) or None):
                touched.add(name)
            return result

        return call

    def judged(task, *rest):
        (folder / task.name).mkdir(parents=True, exist_ok=True)
        while touched:
            (folder / task.name / touched.pop()).touch()
        return is_solved(task, *rest)

    return {"arreio.evals.trial.is_solved": judged} | {
        target: watched(name, pkgutil.resolve_name(target), stand_in)
        for name, aid in AIDS.items()
        if aid.is_watched
        for target, stand_in in aid.patches.items()
    }


def evaluate_here(name, touched, *words):
    from arreio.commands.eval import main

    patches = AIDS[name].patches if name in AIDS else watching_patches(Path(touched))
    with ExitStack() as stack:
        for target, value in patches.items():
            stack.enter_context(patch(target, value))
        return main(list(words))


def score(trials):
    """Solved, and failures that exit 0."""
    return sum(each.solved for each in trials), sum(
        not each.solved and each.status == "done" for each in trials
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("aids", nargs="*", metavar="AID", help=f"of: {', '.join(AIDS)}")
    parser.add_argument("--repairs", type=Path, help="tasks from repairs.py, for the aids of mending")
    parser.add_argument("--timeout", default="300", help="seconds for one task")
    options = parser.parse_intermixed_args()
    print(f"{'Aid':<28}{'Tasks':>6}{'Solved with, without':>22}{'Silent failures with, without':>31}")
    for name in options.aids or AIDS:
        if "repair" in AIDS[name].tags and not options.repairs:
            continue
        base, without = compare(name, options)
        (solved, silent), (left, more) = score(base), score(without)
        print(f"{name:<28}{len(without):>6}{solved:>17}{left:>5}{silent:>26}{more:>5}", flush=True)


if __name__ == "__main__":
    sys.exit(evaluate_here(*sys.argv[2:]) if sys.argv[1:2] == ["--without"] else main())
