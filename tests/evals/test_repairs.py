"""`benchmarks/repairs.py`, on bugs made up here."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from arreio.evals.tasks import load_tasks

SCRIPT = Path(__file__).parents[2] / "benchmarks/repairs.py"


def in_python(number):
    return {
        "task_id": f"Python/{number}",
        "prompt": f"def plus{number}(x):\n",
        "buggy_solution": f"    return x - {number}\n",
        "canonical_solution": f"    return x + {number}\n",
        "test": f"def check(f):\n    assert f(0) == {number}\n\ncheck(plus{number})",
    }


def in_javascript(number):
    return {
        "task_id": f"JavaScript/{number}",
        "prompt": f"const plus{number} = (x) => {{\n",
        "buggy_solution": f"  return x - {number}\n}}\n",
        "canonical_solution": f"  return x + {number}\n}}\n",
        "test": f"console.assert(plus{number}(0) === {number})\n",
    }


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize("bug", [in_python, in_javascript])
def test_bugs_become_tasks_that_verify_and_keep_the_splits_apart(user, bug):
    user.write("bugs.jsonl", "".join(json.dumps(bug(number)) + "\n" for number in range(1, 13)))
    subprocess.run([sys.executable, SCRIPT, "bugs.jsonl", "tasks"], cwd=user.project, check=True)
    tasks = load_tasks(user.project / "tasks")
    assert [task.name[-2:] for task in tasks if task.held_out] == ["03", "06", "09", "12"]
    third = tasks[2]
    modules = {name.partition(".")[0] for name in third.layers[0].files if name.startswith("plus")}
    assert modules == {"plus3", "plus6", "plus9", "plus12"}
    assert "plus" not in third.prompt
    done = user.run("eval", "tasks", "--verify", "--only", "*-00[13]")
    assert done.stdout == "2 of 2 tasks fail at the start and pass when solved.\n"
