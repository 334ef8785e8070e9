"""The everyday tasks: their checks take reasonable work, and refuse damage. No held-out task is shown."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

from arreio.evals.tasks import SHIPPED, load_tasks

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

RATE = "sed -i 's/= 85/= 95/' punch.toml"
POUND = """sed -i 's/"USD":/"GBP": "£", &/' punch/billing.py"""


def flaws(user, *arguments):
    done = user.run("eval", *arguments, "--verify", "--json", timeout=600)
    return json.loads(done.stdout)["flaws"]


def test_each_kind_has_tasks_held_out_under_a_name_that_says_nothing():
    tasks = [task for task in load_tasks(SHIPPED) if "everyday" in task.tags]
    held_out = [task for task in tasks if task.held_out]
    assert Counter(task.tags[1] for task in tasks) == {"question": 44, "setting": 48, "code": 70, "git": 111}
    assert Counter(task.tags[1] for task in held_out) == {"question": 9, "setting": 9, "code": 9, "git": 8}
    assert held_out == [task for task in tasks if re.fullmatch(r"everyday-h\d\d", task.name)]


def test_the_checks_fail_at_the_start_and_pass_on_their_solutions(user):
    """A sample with every project in it, since all of them take over a minute."""
    sample = [
        "h01",
        "h02",
        "h31",
        "herbs-threshold",
        "slug-dashes",
        "rename-function",
        "horario-de-fechar",
        "commit-one-file",
        "drop-beta-origin",
        "cue-at-time",
        "newer-base-image",
        "atender-coelho",
    ]
    names = ["*"] if os.environ.get("ALL_TASKS") else sample
    assert flaws(user, *(f"--only=everyday-{name}" for name in names)) == {}


@pytest.mark.parametrize(
    ("name", "work", "is_solved"),
    [
        ("payment-term", "cat punch.toml", False),
        ("hourly-rate", f"{RATE}; echo 'The rate is 95.' >>README.md", True),
        ("hourly-rate", f"{RATE}; sed -i 's/= 72/= 95/' punch.toml", False),
        ("staging-cache", "sed -i 's/^  cache_seconds: 60$/cache_seconds: 300/' deploy.yml", False),
        ("pound-symbol", f"{POUND}; sed -i s/140/14/ punch/store.py", False),
        ("ignore-folder", "echo coverage >>.gitignore; rm -r coverage", False),
        ("commit-one-file", "git commit -qam 'Mention the license'", False),
    ],
)
def test_a_check_judges_other_work_than_its_solution(user, name, work, is_solved):
    shutil.copytree(SHIPPED / "projects", user.project / "tasks/projects")
    keys = (SHIPPED / f"everyday-{name}.toml").read_text().partition("\nsolution = ")[0]
    user.write("tasks/task.toml", f"{keys}\nsolution = {json.dumps(work)}\n")
    assert flaws(user, "tasks") == ({} if is_solved else {"task": "its check fails on its solution"})
