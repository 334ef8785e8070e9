"""`arreio build` with an honest model: rounds, budgets and reports."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from arreio import verdicts
from building import Model, build, feature, passes, start_project, status, write
from harness import git
from scripted import Failure, bash


def makes(name):
    return [bash(f"touch {name}"), f"Made {name}."]


def test_priority_follows_the_list_and_its_dependencies(user, server):
    features = [
        feature("A", "test -f a", depends_on=[7]),
        feature("B", "test -f b"),
        feature("C", "test -f c", id=7),
    ]
    start_project(user, *features)
    model = Model(server, {f"build: {name}": makes(name.lower()) for name in "ABC"})
    assert build(user, server, "--no-review").returncode == 0
    assert model.contexts == ["build: B", "build: C", "build: A"]


def test_failures_go_back_and_a_failed_attempt_is_kept_and_explained(user, server):
    start_project(user, feature("A", "cat a && grep -q right a"), feature("B", "test -f b"))
    wrong, right = [bash("echo wrong >a; touch junk"), "Done."], [bash("ls junk; echo right >a"), "Done."]
    model = Model(server, {"build: A": (wrong, right), "build: B": ["Done.", *makes("b")]})
    done = build(user, server, "--no-review")
    assert done.returncode == 0
    assert passes(user) == [True, True]
    assert not (user.project / "junk").exists()
    assert model.feedback[0].startswith(
        "Not done yet.\nThe check `cat a && grep -q right a` fails (exit 1):\nwrong"
    )
    assert "The last attempt was rolled back. The check" in model.openings[1][1]
    a, b = status(user)["features"]
    assert a["attempts"] == 2
    assert b["attempts"] == 1
    assert a["tokens"] > b["tokens"]
    assert b["tokens"] > 0
    assert git(user.project, "show", f"{a['kept'][0]}:a") == "wrong"


def test_a_blocked_feature_is_reported_and_the_build_moves_on(user, server):
    features = [
        feature("A", "test -f a", id="a"),
        feature("B", "true", depends_on=["a"]),
        feature("C", "test -f c"),
    ]
    start_project(user, *features)
    model = Model(server, {"build: A": ["Done."], "build: C": makes("c")})
    done = build(user, server, "--no-review", "--max-attempts", "2", "--json")
    report = json.loads(done.stdout)
    jsonschema.validate(report, verdicts.json_schema())
    assert done.returncode == 10
    assert model.contexts == ["build: A", "build: A", "build: C"]
    assert [each["status"] for each in report["features"]] == ["blocked", "waiting", "passing"]
    assert [(each["id"], each["verdict"]) for each in report["entries"]] == [("a", "REVIEW")]
    assert "   1  blocked         2" in user.run("build", "--status").stdout
    assert build(user, server, "--no-review", "--max-attempts", "2").returncode == 10
    assert len(model.contexts) == 3
    model.scripts["build: A"] = makes("a")
    assert build(user, server, "--no-review", "--max-attempts", "2", "--retry", "1").returncode == 0


def test_a_blocked_feature_that_the_user_mends_costs_no_tokens(user, server):
    start_project(user, feature("A", "test -f a"))
    model = Model(server, {"build": ["Done."]})
    assert build(user, server, "--max-attempts", "1").returncode == 10
    user.write("a", "")
    assert build(user, server, "--max-attempts", "1").returncode == 0
    assert passes(user) == [True]
    assert len(model.contexts) == 1


def test_a_dispute_becomes_a_review_until_the_check_is_edited(user, server):
    start_project(user, feature("A", "sh checks/a.sh"), files={"checks/a.sh": "test -f a && test ! -f a"})
    model = Model(server, {"build": ([bash("touch a"), "DISPUTE: it can never pass."], makes("a"))})
    done = build(user, server, "--no-review")
    assert done.returncode == 10
    assert passes(user) == [False]
    assert len(model.contexts) == 1
    assert "REVIEW #1 A: its check is disputed\n  it can never pass." in done.stdout
    user.write("checks/a.sh", "test -f a")
    assert build(user, server, "--no-review").returncode == 0


@pytest.mark.parametrize(
    ("flags", "named", "outcomes"),
    [
        (["--max-sessions", "1"], "1 round", [[True, False]]),
        (["--max-tokens", "300"], "300 tokens", [[True, False]]),
        # On a busy machine, time can run out during the first feature.
        (["--max-time", "4s"], "time limit", [[True, False], [False, False]]),
    ],
)
def test_a_budget_ends_with_a_report_and_a_clean_tree(user, server, flags, named, outcomes):
    start_project(user, feature("A", "test -f a"), feature("B", "test -f b"))
    Model(server, {"build: A": makes("a"), "build: B": [bash("touch half; sleep 100"), "Done."]})
    done = build(user, server, "--no-review", *flags)
    assert done.returncode == 10, done.stderr
    assert named in done.stdout
    assert passes(user) in outcomes
    assert status(user)["features"][1]["attempts"] == 0
    assert not (user.project / "half").exists()


def test_a_broken_project_is_repaired_first(user, server):
    start_project(user, feature("A", "test -f a"), files={"init.sh": "echo no database; exit 3"})
    model = Model(server, {"repair": [bash("echo true >init.sh"), "Mended."], "build": makes("a")})
    assert build(user, server).returncode == 0
    assert model.contexts == ["repair", "review", "build: A", "review: A"]
    assert "init.sh fails (exit 3):\nno database" in model.openings[0][1]


def test_a_project_that_stays_broken_ends_the_build(user, server):
    start_project(user, feature("A", "true", passes=True), files={"init.sh": "exit 3"})
    model = Model(server, {"repair": ["Mended."]})
    done = build(user, server, "--max-attempts", "2")
    assert done.returncode == 10
    assert "was not repaired" in done.stdout
    assert model.contexts == ["repair"] * 2


def test_a_feature_that_is_marked_passing_and_fails_is_rebuilt_first(user, server):
    start_project(user, feature("A", "test -f a"), feature("B", "test -f b", passes=True))
    model = Model(server, {"build: A": makes("a"), "build: B": makes("b")})
    assert build(user, server, "--no-review").returncode == 0
    assert model.contexts == ["build: B", "build: A"]


def test_a_quickstart_project_resumes(user, server):
    files = {
        "init.sh": "\ufeff#!/bin/bash\r\necho ready >setup.log\r\n",
        "claude-progress.txt": "Session 1\n" * 9000,
    }
    start_project(user, feature("Old", passes=True), feature("Same"), feature("Same"), files=files)
    user.write(".claude_settings.json", "{}")

    def check(opening):
        path = opening.split("bash script ")[1].split(". ")[0]
        return [write(path, f"test -f setup.log\ntest -f {Path(path).stem}.done\n"), "Written."]

    def work(opening):
        return makes(opening.split("checks/")[1].split(".sh")[0] + ".done")

    model = Model(server, {"check": check, "build": work})
    done = build(user, server, "--no-review")
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True] * 3
    assert "1 feature marked as passing, with no check" in done.stdout
    assert len(model.contexts) == 4
    assert "setup.log" not in git(user.project, "ls-files")


def test_the_opening_is_bounded_whatever_the_project_holds(user, server):
    long = feature("d " * 5000, "exit 1 #" + "c" * 5000, steps=["s" * 999] * 99)
    start_project(user, long, files={"claude-progress.txt": "n" * 99_999})
    git(user.project, "commit", "--allow-empty", "-qm", "m" * 9999)
    model = Model(server, {"build": ["Done."]})
    build(user, server, "--max-attempts", "2")
    assert 2000 < len(model.openings[1][1]) < 2500


COUNTS_RUNS = 'echo >>"$TMPDIR/runs"; test $(($(wc -l <"$TMPDIR/runs") % 2)) = 1'


def test_a_flaky_check_is_reported_and_earns_no_pass(user, server, tmp_path):
    start_project(user, feature("A", f"test -f a && {{ {COUNTS_RUNS}; }}"))
    Model(server, {"build": makes("a")})
    done = build(user, server, "--no-review", "--max-attempts", "1", env={"TMPDIR": str(tmp_path)})
    assert done.returncode == 10
    assert passes(user) == [False]
    assert "flaky" in done.stdout


def test_an_earlier_flaky_check_is_not_blamed_on_the_model(user, server, tmp_path):
    start_project(user, feature("A", f"! {{ {COUNTS_RUNS}; }}", passes=True), feature("B", "test -f b"))
    model = Model(server, {"build": makes("b")})
    done = build(user, server, "--no-review", env={"TMPDIR": str(tmp_path)})
    assert done.returncode == 10
    assert passes(user) == [True, True]
    assert model.feedback == []
    assert "REVIEW #1 A: flaky" in done.stdout


def test_a_check_that_leaves_state_behind_still_passes(user, server):
    start_project(user, feature("A", "test -f a && mkdir data"), feature("B", "test -f b && mkdir data"))
    Model(server, {"build: A": makes("a"), "build: B": makes("b")})
    assert build(user, server, "--no-review").returncode == 0
    assert passes(user) == [True, True]
    assert "not twice in a row" in status(user)["features"][0]["flaky"]


def test_a_check_that_hangs_is_stopped(user, server):
    start_project(user, feature("A", "sleep 100"))
    model = Model(server, {"build": ["Done."]})
    assert build(user, server, "--max-attempts", "1", "--check-timeout", "0.2s").returncode == 10
    assert "[Stopped after 0.2 s.]" in model.feedback[0]


def test_a_server_error_is_exit_2_and_costs_no_attempt(user, server):
    start_project(user, feature("A", "test -f a"))
    Model(server, {"build": [bash("touch half"), Failure(401)]})
    assert build(user, server).returncode == 2
    assert passes(user) == [False]
    assert status(user)["features"][0]["attempts"] == 0


def test_state_of_version_1_keeps_opening(user):
    start_project(user, feature("A", "false", id="a"))
    (user.project / ".git/arreio").mkdir()
    shutil.copy(Path(__file__).parents[1] / "data/build-v1.json", user.project / ".git/arreio/build.json")
    (row,) = status(user)["features"]
    assert row["status"] == "blocked"
    assert row["attempts"] == 1
    assert row["kept"] == ["refs/arreio/attempts/a/1"]
