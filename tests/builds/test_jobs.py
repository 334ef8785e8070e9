"""`arreio build --jobs`: features side by side, landed one at a time."""

import json
import subprocess
import threading

import pytest

from building import Model, build, feature, passes, start_project, status, subjects, write
from harness import HAS_SANDBOX, git, is_running, unique_sleep, wait_until
from scripted import Failure, bash, call, everything
from terminal import Terminal

JOBS = ("--jobs", "2", "--no-review")


def together(barrier, command):
    """A script that waits until the other job's model has been asked too."""

    def once_both_are_asked(_):
        barrier.wait(30)
        return bash(command)

    return [once_both_are_asked, "Done."]


def every_commit_passes_its_checks(user, tmp_path):
    git(tmp_path, "clone", "-q", str(user.project), "copy")
    for commit in git(user.project, "rev-list", "HEAD").split():
        git(tmp_path / "copy", "checkout", "-q", commit)
        for each in json.loads((tmp_path / "copy/feature_list.json").read_text()):
            if each["passes"]:
                assert subprocess.call(each["check"], shell=True, cwd=tmp_path / "copy") == 0


def test_independent_features_run_at_once_and_a_dependent_one_waits(user, server, tmp_path):
    features = [
        feature("C", "test -f c", depends_on=["a", "b"]),
        feature("A", "test -f a", id="a"),
        feature("B", id="b"),
    ]
    start_project(user, *features)
    barrier, own = threading.Barrier(2), 'echo "$PWD $ARREIO_PORT" >'
    scripts = {
        "check": [write("checks/b.sh", "test -f b"), "Done."],
        "build: A": together(barrier, f"{own}a"),
        "build: B": together(barrier, f"{own}b"),
        "build: C": [bash("cat a b >c"), "Done."],
    }
    Model(server, scripts)
    done = build(user, server, *JOBS)
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True] * 3
    assert subjects(user)[-1] == "C"
    assert len(set((user.project / "c").read_text().split())) == 4
    assert len(git(user.project, "worktree", "list").split("\n")) == 1
    every_commit_passes_its_checks(user, tmp_path)


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ("echo {0} >shared; touch {0}", "conflicts with work that has landed since, in shared"),
        ("touch {0} {0}.lock", "fails on top of the work"),
    ],
)
def test_a_conflict_or_a_regression_goes_back_with_its_cause(user, server, tmp_path, first, cause):
    check = "test -f {} && ! test -f a.lock -a -f b.lock"
    start_project(user, feature("A", check.format("a")), feature("B", check.format("b")))
    barrier = threading.Barrier(2)
    scripts = {
        f"build: {name.upper()}": (together(barrier, first.format(name)), [bash(f"touch {name}"), "Done."])
        for name in "ab"
    }
    model = Model(server, scripts)
    done = build(user, server, *JOBS, "--max-attempts", "1")
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True, True]
    assert len(model.openings) == 3
    assert cause in model.openings[2][1]
    assert "To see that work: git show" in model.openings[2][1]
    every_commit_passes_its_checks(user, tmp_path)


def test_features_that_finish_together_each_land_as_a_commit(user, server, tmp_path):
    # The first landing is slow, so the others have finished by its end.
    slow = "test -f a && { test -f .git || sleep 0.5; }"
    start_project(user, feature("A", slow), *(feature(name, f"test -f {name}") for name in "BCD"))
    barrier = threading.Barrier(4)
    scripts = {f"build: {name}": together(barrier, f"sleep 0.3; touch {name}") for name in "BCD"}
    Model(server, scripts | {"build: A": together(barrier, "touch a")})
    done = build(user, server, "--jobs", "4", "--no-review")
    assert done.returncode == 0, done.stderr
    for row in status(user)["features"]:
        (attempt,) = row["history"]
        assert git(user.project, "log", "-1", "--format=%s", attempt["ref"]) == row["description"]
    every_commit_passes_its_checks(user, tmp_path)


def test_a_kill_loses_nothing_and_the_terminal_shows_every_job(user, server):
    start_project(user, feature("A", "test -f a"), feature("B", "test -f b"))
    sleeps = {name: unique_sleep() for name in "ab"}
    scripts = {
        f"build: {name.upper()}": ([bash(f"touch half; {sleep}")], [bash(f"touch {name}"), "Done."])
        for name, sleep in sleeps.items()
    }
    Model(server, scripts)
    terminal = Terminal(user, "build", "-y", *server.flags, *JOBS)
    try:
        terminal.shows("▸ building           #1 A")
        terminal.shows("▸ building           #2 B")
        wait_until(lambda: all(map(is_running, sleeps.values())))
        assert status(user)["activity"] == {"#1 A": "building", "#2 B": "building"}
    finally:
        terminal.close()
    wait_until(lambda: not any(map(is_running, sleeps.values())))
    done = build(user, server, *JOBS)
    assert done.returncode == 0, done.stderr
    assert sorted(subjects(user)) == ["A", "B", "Start"]
    assert "half" in git(user.project, "log", "--all", "--name-only")


def test_budgets_and_errors_end_every_job(user, server):
    start_project(user, *(feature(name, f"test -f {name}") for name in "ABC"))
    sleep = unique_sleep()
    model = Model(server, {"build: A": [bash("touch A"), "Done."], "build: B": [bash(sleep)]})
    assert build(user, server, *JOBS, "--max-sessions", "1").returncode == 10
    assert model.contexts == ["build: A"]

    def fail_while_b_runs(_):
        wait_until(lambda: is_running(sleep))
        return Failure(401)

    model.scripts["build: C"] = [fail_while_b_runs]
    assert build(user, server, *JOBS).returncode == 2
    assert not is_running(sleep)
    assert passes(user) == [True, False, False]


def test_a_set_up_that_needs_an_ignored_file_is_explained(user, server):
    start_project(
        user, feature("A", "test -f a"), files={"init.sh": "cat local", ".gitignore": "local", "local": ""}
    )
    Model(server, {})
    done = build(user, server, *JOBS, "--max-attempts", "1")
    assert done.returncode == 10
    assert "something there that git does not hold" in done.stdout


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_job_keeps_the_projects_rules_and_cannot_write_to_the_main_tree(user, server):
    start_project(user, feature("A", "test -f a"), files={"keys/k": "private"})
    escape = bash(f"python3 -c 'print(open(\"keys/k\").read())'; touch '{user.project}/escaped'; touch a")
    Model(server, {"build": [call("Read", file_path="keys/k"), escape, "Done."]})
    assert build(user, server, *JOBS, "--deny", "Read(./keys/**)").returncode == 0
    assert "private" not in everything(server.requests[-1])
    assert not (user.project / "escaped").exists()
