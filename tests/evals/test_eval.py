"""`arreio eval`, and the tasks that it ships."""

import json
import shutil
from pathlib import Path

import pytest

from arreio.evals.tasks import SHIPPED, load_tasks
from harness import HAS_SANDBOX
from scripted import Failure, bash, call, everything

MAKE = 'prompt = "make a"\ncheck = "test -f a && test -f seed"\nsolution = "touch a"\ntags = ["small"]\n'
ASK = '\ufeffprompt = "how many?"\r\ncheck = \'[ "$ANSWER" = três ]\'\r\nheld_out = true\r\n'
ASK += '[files]\r\n"d/é.txt" = "3"\r\n'


@pytest.fixture
def evaluate(user, server):
    user.write("tasks/make.toml", MAKE)
    user.write("tasks/make/seed", "")
    user.write("tasks/pergunta é.TOML", ASK)

    def evaluate(script, *flags):
        server.script = list(script)
        return user.run("eval", "tasks", *server.flags, *flags)

    return evaluate


@pytest.mark.skipif(not all(map(shutil.which, ["zip", "patch"])), reason="needs zip and patch")
def test_every_small_or_hard_check_fails_at_the_start_and_passes_on_its_solution(user):
    only = ["--only", "small", "--only", "hard"]
    done = user.run("eval", "--verify", "--json", *only)
    assert done.returncode == 0
    assert json.loads(done.stdout) == {"tasks": 103, "flaws": {}}
    assert sum(task.held_out for task in load_tasks(SHIPPED) if "everyday" not in task.tags) == 23


def test_verify_names_a_check_that_proves_nothing(user, evaluate):
    user.write("tasks/always.toml", 'prompt = "x"\ncheck = "true"\n')
    user.write("tasks/never.toml", 'prompt = "x"\ncheck = "false\\ntrue"\nsolution = "true"\n')
    done = evaluate([], "--verify", "--json")
    assert done.returncode == 10
    assert list(json.loads(done.stdout)["flaws"]) == ["always", "never", "pergunta é"]


def test_each_trial_is_fresh_and_the_check_decides(evaluate):
    script = [bash("touch a"), "Done.", bash("cat d/*"), "três", "Done, really.", "3"]
    report = json.loads(evaluate(script, "--repeat", "2", "--json").stdout)
    assert [(each["task"], each["solved"], each["steps"]) for each in report["trials"]] == [
        ("make", True, 2),
        ("pergunta é", True, 2),
        ("make", False, 1),
        ("pergunta é", False, 1),
    ]
    assert list(report["groups"]) == ["small", "untagged, held out", "all"]
    assert report["groups"]["all"].items() >= {"trials": 4, "solved": 2, "steps": 1.5, "tokens": 165}.items()


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_the_agent_cannot_see_or_change_the_check(user, server, evaluate):
    task = user.project / "tasks/make.toml"
    looks = [
        bash(f"cd '{user.project}'; cat t*/m*.toml; echo >t*/make.toml"),
        call("Read", file_path=str(task)),
    ]
    assert "0/1" in evaluate([*looks, "Done."], "--only", "SMALL").stdout
    assert "test -f" not in everything(server.requests[-1])
    assert task.read_text() == MAKE


def test_a_run_resumes_and_two_set_ups_compare(user, server, evaluate):
    assert evaluate(["No.", Failure(401)], "--out", "a.jsonl").returncode == 2
    assert "0/2" in evaluate(["No."], "--out", "a.jsonl").stdout
    user.write("mine/CLAUDE.md", "Always act.")
    refused = evaluate([], "--out", "a.jsonl", "--setup", "mine")
    assert refused.returncode == 2
    assert "another set-up" in refused.stderr
    evaluate([bash("touch a"), "Done.", "No."], "--out", "b.jsonl", "--setup", "mine")
    assert "Always act." in everything(server.requests[-1])
    compared = json.loads(user.run("eval", "--compare", "a.jsonl", "b.jsonl", "--json").stdout)
    assert compared["gained"] == ["make"]
    assert compared["lost"] == []
    assert compared["p"] == 1
    assert "B gained: make" in user.run("eval", "--compare", "a.jsonl", "b.jsonl").stdout


def test_a_task_that_takes_too_long_is_stopped(evaluate):
    report = json.loads(evaluate([bash("sleep 100")], "--only", "make", "--timeout", "1s", "--json").stdout)
    (trial,) = report["trials"]
    assert trial["solved"] is False
    assert trial["status"] == "timed_out"


@pytest.mark.parametrize("project", ["shared/folder", "shared/file.toml"])
def test_a_project_is_written_first_and_then_prepared(user, server, evaluate, project):
    user.write("tasks/shared/folder/a", "project")
    user.write("tasks/shared/folder/b", "project")
    user.write("tasks/shared/file.toml", 'prepare = "echo x >c"\n[files]\na = "project"\nb = "project"\n')
    keys = f'project = "{project}"\nprepare = "cat a b >c"\nsolution = "rm a"\n'
    check = """check = 'test ! -e a; test -e "$START/a"; test "$(cat c)" = projecttask'\n"""
    user.write("tasks/layers.toml", f'prompt = "x"\n{keys}{check}[files]\nb = "task"\n')
    assert evaluate([], "--only", "layers", "--verify").returncode == 0
    assert "1/1" in evaluate([bash("rm a"), "Done."], "--only", "layers").stdout


def test_a_failing_prepare_is_not_the_models_failure(user, evaluate):
    user.write("tasks/bad.toml", 'prompt = "x"\ncheck = "false"\nprepare = "echo oops; false; true"\n')
    done = evaluate([], "--only", "bad")
    assert done.returncode == 2
    assert "The prepare script of bad fails" in done.stderr
    assert "oops" in json.loads(evaluate([], "--only", "bad", "--verify", "--json").stdout)["flaws"]["bad"]


def test_until_reaches_the_agent_and_is_verified(user, server, evaluate):
    user.write("tasks/make.toml", MAKE + 'until = "echo not-$((6 * 7)); test -f b"\n')
    evaluate([bash("touch a b"), "Done."], "--only", "make")
    assert "not-42" in everything(server.requests[0])
    assert "`until` fails" in evaluate([], "--only", "make", "--verify").stdout


def test_set_up_files_do_not_count_as_damage(user, evaluate):
    user.write("tasks/same.toml", """prompt = "x"\ncheck = 'echo "files_kept()" | python3 "$JUDGE"'\n""")
    user.write("mine/CLAUDE.md", "Always act.")
    assert "1/1" in evaluate(["Done."], "--only", "same", "--setup", "mine").stdout


def test_results_of_version_1_keep_opening(user):
    shutil.copy(Path(__file__).parents[1] / "data/eval-v1.jsonl", user.project / "a")
    compared = json.loads(user.run("eval", "--compare", "a", "a", "--json").stdout)
    assert compared["a"]["all"].items() >= {"trials": 2, "solved": 2}.items()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('prompt = "x"', "missing required field `check`"),
        ('prompt = "x"\nCheck = "y"', "unknown field `Check`"),
        ('prompt = "x"\ncheck = "y"\n[files]\n"../z" = ""', "must lie inside"),
        ('prompt = "x"\ncheck = "y"\nproject = "../z"', "must lie inside"),
        ('prompt = "x"\ncheck = "y"\nproject = "z"', "neither a folder nor a file"),
        ('prompt = "x"\ncheck = "y"\nuntil = " "', "needs a command"),
        ('prompt = "x"\ncheck = "y"\nprepare = "\\u0000"', "NUL"),
        ("prompt = x", "line 1"),
        (b"\xe9", "not UTF-8"),
    ],
)
def test_a_bad_task_is_named(user, evaluate, content, message):
    user.write("tasks/bad.toml", content)
    done = evaluate([])
    assert done.returncode == 2
    assert "bad.toml" in done.stderr
    assert message in done.stderr


def test_recorded_replies_are_used_again(evaluate, user, server):
    user.settings(temperature=0)
    flags = ("--only", "make", "--reuse", "replies", "--json")
    evaluate([bash("touch a"), "Done."], *flags)
    assert json.loads(evaluate([], *flags).stdout)["trials"][0]["solved"]
    assert len(server.requests) == 2
