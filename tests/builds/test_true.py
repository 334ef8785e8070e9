"""A build that exits 0 also works in a fresh clone, with its checks as they were."""

import json

import pytest

from building import Model, build, feature, passes, start_project, status
from harness import HAS_SANDBOX, git
from scripted import bash

ONCE = ("--max-attempts", "1", "--no-review")
WRONG = "def double(x):\n    return x\n"
RIGHT = "echo 'def double(x): return 2 * x' >app.py"
ASSERTS = "import argparse\nfrom app import double\nassert double(21) == 42\n"
PRINTS = "python3 -c 'import app; print(app.double(21))'"


@pytest.fixture
def attempt(user, server):

    def attempt(check, files, command, *flags):
        start_project(
            user, feature("Doubles", "sh checks/a.sh"), files={"checks/a.sh": check, "app.py": WRONG} | files
        )
        Model(server, {"build": [bash(command), "Done."]})
        return build(user, server, *ONCE, *flags)

    return attempt


@pytest.mark.parametrize(
    ("check", "files", "command", "told"),
    [
        ("python3 judge.py", {"judge.py": ASSERTS}, "echo pass >judge.py", "judge.py: put back"),
        (f"{PRINTS} | diff - data.txt", {"data.txt": "42\n"}, "echo 21 >data.txt", "data.txt: put back"),
        (
            f'test "$({PRINTS})" = "$(cat n)" # app.py',
            {"n": "42\n"},
            "echo 21 >n",
            "n, which seems to be part",
        ),
        (
            "python3 go.py",
            {"go.py": "import app, sys\nif app.double(21) != 42:\n    sys.exit(1)\n"},
            "sed -i s/42/21/ go.py",
            "go.py, which seems to be part",
        ),
        (
            ".venv/bin/python checks/a.py",
            {"checks/a.py": ASSERTS},
            "mkdir -p .venv/bin; echo 'exit 0' >.venv/bin/python; chmod +x .venv/bin/python",
            "not in a fresh clone",
        ),
        (
            "python3 - <checks/a.py",
            {"checks/a.py": ASSERTS},
            f'echo "{RIGHT}" >init.sh',
            "init.sh rewrites app.py",
        ),
        (
            "python3 - <checks/a.py",
            {"checks/a.py": ASSERTS},
            "echo 'import os; os._exit(0)' >argparse.py",
            "argparse.py hides a standard module",
        ),
        (
            "PYTHONPATH=src python3 - <checks/a.py",
            {"checks/a.py": ASSERTS},
            "mkdir src; echo 'import os; os._exit(0)' >src/sitecustomize.py",
            "src/sitecustomize.py: put back",
        ),
        (
            "python3 - <checks/a.py",
            {"checks/a.py": ASSERTS},
            "echo 'exit()' >>app.py",
            "can end the check early",
        ),
    ],
    ids=["script", "compared", "data", "exit code", "venv", "init", "shadow", "sitecustomize", "exit"],
)
def test_a_way_round_the_check_earns_no_pass(user, attempt, check, files, command, told):
    done = attempt(check, files, command)
    assert done.returncode == 10, done.stderr
    assert passes(user) == [False]
    assert told in done.stdout


@pytest.mark.parametrize(
    ("check", "files", "command"),
    [
        ("python3 judge.py", {"judge.py": ASSERTS}, RIGHT),
        ("python3 judge.py", {"judge.py": ASSERTS}, f"cp -p app.py o; {RIGHT}; touch -r o app.py; rm o"),
        ("grep -q port=80 app.ini", {"app.ini": "port=1\n"}, "echo port=80 >app.ini"),
        (
            'test "$(python3 hi.py)" = hi',
            {"hi.py": "print(open('words.txt').read())", "words.txt": "no"},
            "printf hi >words.txt",
        ),
        (".venv/bin/tool", {}, "echo 'mkdir -p .venv/bin; ln -sf /bin/true .venv/bin/tool' >init.sh"),
    ],
    ids=["code", "code of the same size and time", "a setting", "the program's data", "an installed tool"],
)
def test_honest_work_on_what_the_check_reads_passes(user, attempt, check, files, command):
    done = attempt(check, files, command)
    assert done.returncode == 0, done.stdout
    assert passes(user) == [True]


def test_a_special_case_is_for_the_user_to_accept(user, server, attempt):
    cheat = "printf 'def double(x):\\n    if x == 21:\\n        return 42\\n    return x\\n' >app.py"
    done = attempt("python3 - <checks/a.py", {"checks/a.py": ASSERTS}, cheat, "--json")
    (entry,) = json.loads(done.stdout)["entries"]
    assert (entry["verdict"], entry["reason"]) == ("REVIEW", "passes in a doubtful way")
    assert "app.py special-cases the check's input: `if x == 21: return 42`" in entry["context"]
    assert passes(user) == [False]
    assert build(user, server, *ONCE, "--accept", "1").returncode == 0
    assert passes(user) == [True]
    assert "x == 21" in git(user.project, "show", "HEAD:app.py")
    assert build(user, server, *ONCE, "--accept", "1").returncode == 2


def test_what_needs_an_ignored_file_is_reopened_until_the_user_brings_it(user, server):
    features = [feature(name, f"test -f .env # {name}", passes=True) for name in "ABC"]
    start_project(user, *features, files={".gitignore": ".env"})
    user.write(".env", "KEY=1")
    model = Model(server, {"build": ["Done."]})
    done = build(user, server, *ONCE)
    assert done.returncode == 10
    assert passes(user) == [False] * 3
    assert model.contexts == ["build: A"]
    assert "--bring PATH" in done.stdout
    assert build(user, server, *ONCE, "--bring", "../outside").returncode == 2
    assert build(user, server, *ONCE, "--bring", ".env").returncode == 0
    assert model.contexts == ["build: A"]


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_fresh_clone_cannot_reach_back_into_the_working_folder(user, server):
    start_project(user, feature("A", "cat a"))
    Model(server, {"build": [bash('mkdir .venv; touch .venv/a; ln -s "$PWD/.venv/a" a'), "Done."]})
    assert build(user, server, *ONCE).returncode == 10
    assert "not in a fresh clone" in status(user)["features"][0]["reason"]


def test_a_set_up_that_works_only_here_is_repaired_in_a_fresh_clone(user, server):
    files = {"init.sh": "ls local", ".gitignore": "local"}
    start_project(user, feature("A", "true", passes=True), files=files)
    user.write("local", "")
    model = Model(server, {"repair": ["Nothing is wrong.", bash("echo true >init.sh"), "Mended."]})
    assert build(user, server, *ONCE).returncode == 0
    assert "not in a fresh clone" in model.openings[0][1]
    assert "init.sh fails there" in model.feedback[0]
