"""Running a task's check or its reference solution, in a sandbox of its own."""

import re
import shutil
import tempfile
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.evals.tasks import PLAIN_GIT, SHIPPED, PrepareFailed, StartingFiles, Task, run_task_script
from arreio.tools.scripts import Ran

ANSWER_CHARACTERS = 20_000
JUDGE = SHIPPED / "judge.py"
_COMPARES = re.compile(r"\b(START|JUDGE)\b")


def run_check(
    task: Task, folder: Path, answer: str, sandbox: str, cancel: Cancel, setup_files: Path | None = None
) -> Ran:
    """`$START` is made only now, so the agent cannot have touched it."""
    variables = {"ANSWER": answer.replace("\0", "")[:ANSWER_CHARACTERS]}
    if not _COMPARES.search(task.check):
        return run_task_script(task.check, folder, sandbox, cancel, variables)
    with tempfile.TemporaryDirectory() as temporary:
        beside = Path(temporary).resolve()
        start = beside / "start"
        start.mkdir()
        task.write_files(start, sandbox, cancel)
        StartingFiles(setup_files, {}).write(start)
        # A copy, since a container sees only the folders that it is given.
        judge = shutil.copy(JUDGE, beside)
        variables |= PLAIN_GIT | {"START": str(start), "JUDGE": str(judge)}
        return run_task_script(task.check, folder, sandbox, cancel, variables, [beside])


def is_solved(
    task: Task,
    folder: Path,
    answer: str,
    sandbox: str = "on",
    cancel: Cancel | None = None,
    setup_files: Path | None = None,
) -> bool:
    return run_check(task, folder, answer, sandbox, cancel or Cancel(), setup_files).ok


def flaw(task: Task, sandbox: str, cancel: Cancel) -> str | None:
    """What is wrong with a task whose check does not tell a solution from the starting files."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        untouched, solved = Path(first), Path(second)
        try:
            task.write_files(untouched, sandbox, cancel)
        except PrepareFailed as error:
            return str(error)
        shutil.copytree(untouched, solved, symlinks=True, dirs_exist_ok=True)
        if is_solved(task, untouched, task.prompt, sandbox, cancel):
            return "its check passes on the starting files, with the prompt as the answer"
        if not task.solution.strip():
            return "it has no solution"
        if not (ran := run_task_script(task.solution, solved, sandbox, cancel, PLAIN_GIT)).ok:
            return f"its solution fails: {ran.output}"
        if task.until and not run_task_script(task.until, solved, sandbox, cancel, {}).ok:
            return "its `until` fails on its solution"
        is_passed = is_solved(task, solved, ran.output, sandbox, cancel)
        return None if is_passed else "its check fails on its solution"
