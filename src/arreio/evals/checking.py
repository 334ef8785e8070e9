"""Running a task's check or its reference solution, in a sandbox of its own."""

import tempfile
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.evals.tasks import Task
from arreio.safety.boundaries import Boundaries
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.storage.outputs import OutputStore
from arreio.tools.scripts import Ran, run_script

SECONDS = 120
ANSWER_CHARACTERS = 20_000


def _run(script: str, folder: Path, answer: str, sandbox_kind: str, cancel: Cancel) -> Ran:
    with tempfile.TemporaryDirectory() as outputs:
        limits = Boundaries(folder.resolve(), (), Path(outputs), (), False, (), None)
        sandbox = Sandbox(sandbox_kind, limits, {"ANSWER": answer.replace("\0", "")[:ANSWER_CHARACTERS]})
        try:
            return run_script(
                sandbox, f"set -e\n{script}", folder, SECONDS, OutputStore(Path(outputs)), cancel
            )
        finally:
            sandbox.close()


def is_solved(
    task: Task, folder: Path, answer: str, sandbox: str = "on", cancel: Cancel | None = None
) -> bool:
    return _run(task.check, folder, answer, sandbox, cancel or Cancel()).ok


def flaw(task: Task, sandbox: str, cancel: Cancel) -> str | None:
    """What is wrong with a task whose check does not tell a solution from the starting files."""
    with tempfile.TemporaryDirectory() as untouched, tempfile.TemporaryDirectory() as solved:
        task.write_files(Path(untouched))
        if is_solved(task, Path(untouched), task.prompt, sandbox, cancel):
            return "its check passes on the starting files, with the prompt as the answer"
        if not task.solution.strip():
            return "it has no solution"
        task.write_files(Path(solved))
        if not (ran := _run(task.solution, Path(solved), "", sandbox, cancel)).ok:
            return f"its solution fails: {ran.output}"
        is_passed = is_solved(task, Path(solved), ran.output, sandbox, cancel)
        return None if is_passed else "its check fails on its solution"
