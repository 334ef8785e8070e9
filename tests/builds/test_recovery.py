"""A build loses nothing: not to a kill, a rollback or a second build."""

import os
import shutil
import signal
import time

import pytest

from building import Model, build, feature, passes, start_project, status, subjects, write
from harness import HAS_SANDBOX, git, is_running, unique_sleep, wait_until
from scripted import bash, call

FLIP = "sed -i s/false/true/ feature_list.json"


def stuck(user, server, command, *flags):
    """A build whose model has run `command` and then hangs."""
    sleep = unique_sleep()
    model = Model(server, {"build": ([bash(f"{command}; {sleep}"), "Done."], [bash("touch a"), "Done."])})
    process = user.start("build", *server.flags, "--no-review", *flags)
    wait_until(lambda: is_running(sleep))
    return process, sleep, model


def kill(process):
    process.kill()
    process.communicate()


def test_uncommitted_work_survives_a_rollback(user, server):
    start_project(user, feature("A", "false"), files={"old.txt": "old", ".gitignore": "data/\n"})
    user.write("old.txt", "staged")
    git(user.project, "add", "old.txt")
    mine = {"old.txt": "edited", "nova é.txt": "new", "data/rows": "ignored", ".env": "KEY=1", "clone/f": "x"}
    for name, content in mine.items():
        user.write(name, content)
    git(user.project / "clone", "init", "-q")
    (user.project / "empty").mkdir()
    Model(server, {"build": [bash("rm .gitignore *.txt; mkdir -p junk/inside"), "Done."]})
    done = build(user, server, "--max-attempts", "1")
    assert done.returncode == 10
    assert "Committed 2 uncommitted files first" in done.stderr
    assert {name: (user.project / name).read_text() for name in mine} == mine
    everything = git(user.project, "log", "--all", "--reflog", "-p")
    assert "+staged" in everything
    assert "KEY=1" not in everything
    assert "+ignored" not in everything
    assert (user.project / "clone/.git").is_dir()
    assert (user.project / "empty").is_dir()
    assert not (user.project / "junk").exists()


def test_two_builds_cannot_share_a_tree_and_the_status_is_live(user, server):
    start_project(user, feature("A", "test -f a"))
    process, _, _ = stuck(user, server, FLIP)
    second = build(user, server, env={"XDG_STATE_HOME": str(user.home / "other")})
    now = status(user)
    kill(process)
    assert second.returncode == 2
    assert "Another build is running" in second.stderr
    assert now["running"] is True
    assert now["passing"] == 0
    assert now["activity"] == {"#1 A": "building"}
    assert status(user)["running"] is False


def test_an_interrupt_keeps_the_attempt_and_cleans_the_tree(user, server):
    start_project(user, feature("A", "test -f a"))
    process, sleep, _ = stuck(user, server, "echo half >half")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=30)
    assert process.returncode == 130
    assert passes(user) == [False]
    assert not is_running(sleep)
    assert git(user.project, "show", status(user)["features"][0]["kept"][0] + ":half") == "half"


@pytest.mark.parametrize("commits", [False, True])
def test_what_the_user_does_after_a_kill_stays(user, server, commits):
    start_project(user, feature("A", "test -f a"))
    process, _, model = stuck(user, server, f"touch half; {FLIP}")
    kill(process)
    wait_until((user.project / ".git/arreio/ended").exists)
    time.sleep(0.05)  # File times are coarse, and the user's file must be newer than the kill.
    user.write("mine.txt", "mine")
    if commits:
        git(user.project, "add", "mine.txt")
        git(user.project, "commit", "-qm", "Mine")
    assert build(user, server, "--no-review").returncode == 0
    assert model.contexts == ["build: A"] * 2
    assert (user.project / "mine.txt").read_text() == "mine"
    assert ("Mine" in subjects(user)) == commits
    if not commits:
        assert not (user.project / "half").exists()


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_commit_made_during_a_round_stops_the_build_and_stays(user, server):
    start_project(user, feature("A", "test -f a"))

    def commit_meanwhile(_):
        user.write("mine.txt", "mine")
        git(user.project, "add", "mine.txt")
        git(user.project, "commit", "-qm", "Mine")
        return bash(f"touch a; {FLIP}")

    Model(server, {"build": [commit_meanwhile, "Done."]})
    done = build(user, server, "--no-review")
    assert done.returncode == 2
    assert "The branch moved" in done.stderr
    assert subjects(user) == ["Start", "Mine"]
    assert '"passes": false' in (user.project / "feature_list.json").read_text()


# Each point counts git commands, since one stands before and after every step of a build.
@pytest.mark.parametrize("first", range(3, 26, 5))
def test_a_kill_at_any_step_resumes_and_leaves_no_server(user, server, tmp_path, first):
    sleep, counter = unique_sleep(), tmp_path / "count"
    shim = tmp_path / "bin/git"
    shim.parent.mkdir()
    shim.write_text(
        f'#!/bin/sh\n{shutil.which("git")} "$@"; code=$?\n'
        f"printf x >>{counter}; read -r marks <{counter}\n"  # Built-ins, as this runs hundreds of times.
        '[ "${#marks}" = "$KILL_AT" ] && kill -9 $PPID\nexit $code\n'
    )
    shim.chmod(0o755)
    new = {"category": "functional", "description": "A", "steps": ["Try it"], "source": "a goal", "id": "a"}
    Model(
        server,
        {
            "plan": [call("AddFeatures", features=[new]), "Done."],
            "setup": [write("init.sh", f"{sleep} &\n"), "Done."],
            "check": [write("checks/a.sh", "test -f a"), "Done."],
            "build": [bash(f"{FLIP}; echo built >>a"), "Done."],
        },
    )
    user.write("mine.txt", "mine")
    kills, point = 0, first
    while True:
        counter.write_text("")
        env = {"PATH": f"{shim.parent}{os.pathsep}{user.environment['PATH']}", "KILL_AT": str(point)}
        done = build(user, server, "a goal", "--no-review", env=env)
        wait_until(lambda: not is_running(sleep))
        if done.returncode != -signal.SIGKILL:
            break
        kills, point = kills + 1, point + 26
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True]
    assert kills > 3
    assert subjects(user)[1:] == ["List 1 feature to build", "Add a check: A", "A"]
    assert (user.project / "a").read_text() == "built\n"
    assert (user.project / "mine.txt").read_text() == "mine"
