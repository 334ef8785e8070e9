"""What a person sees of a build, and how they help it on."""

import json

import pytest

from building import Model, build, feature, passes, start_project, status, write
from harness import git
from scripted import bash

ONCE = ("--max-attempts", "1", "--no-review")


def test_a_hint_reaches_the_builder_and_is_no_new_goal(user, server):
    start_project(user, feature("A", "test -f a"))
    model = Model(server, {"build": ([bash("touch b"), "Done."], [bash("touch a"), "Done."])})
    assert build(user, server, *ONCE).returncode == 10
    assert build(user, server, *ONCE, "--retry", "1", "o nome é `a`").returncode == 0
    assert "The user's hint: o nome é `a`" in model.openings[1][1]
    assert not (user.project / "app_spec.txt").exists()
    late = build(user, server, *ONCE, "--retry", "1", "again")
    assert late.returncode == 2
    assert "nobody would read the hint" in late.stderr

    first, second = status(user)["features"][0]["history"]
    shown = user.run("build", "--status").stdout
    assert f"1. failed: git show {first['ref']}; arreio trace {first['conversations'][0]}" in shown
    assert git(user.project, "show", "--format=", "--name-only", first["ref"]) == "b"
    assert second["ref"] == git(user.project, "rev-parse", "HEAD")
    assert "touch b" in user.run("trace", first["conversations"][0]).stdout
    assert [each["title"] for each in json.loads(user.run("sessions", "--json").stdout)] == [
        "builder: #1 A"
    ] * 2


@pytest.mark.parametrize(
    ("check", "script", "told"),
    [
        (
            "bash -e checks/a.sh",
            "trap 'rm -f x' EXIT\ntest 1 = 1\necho milk | grep -q eggs\necho fine",
            "It failed at checks/a.sh line 3: `grep -q eggs`, which was given: milk",
        ),
        (
            "sh checks/a.sh",
            'echo starting\nn=$(echo 3)\n[ "$n" = 4 ] || exit 1',
            "It failed at checks/a.sh line 3: `'[' 3 = 4 ']'`.",
        ),
        ("true && test -f one && test -f two", "", "It failed at `test -f one`."),
    ],
    ids=["grep", "sh", "inline"],
)
def test_a_silent_check_names_its_failing_line(user, server, check, script, told):
    start_project(user, feature("A", check), files={"checks/a.sh": script})
    model = Model(server, {"build": ["Done.", "DISPUTE: no."]})
    build(user, server, *ONCE)
    assert told in model.feedback[0]


@pytest.mark.parametrize(
    ("description", "has_server"), [("Adds a note", False), ("GET /notes lists them", True)]
)
def test_only_a_project_with_a_server_is_told_of_one(user, server, description, has_server):
    start_project(user, feature(description, id="a"))
    model = Model(
        server, {"check": [write("checks/a.sh", "test -f a"), "Done."], "build": [bash("touch a"), "Done."]}
    )
    build(user, server, *ONCE)
    assert passes(user) == [True]
    assert ("$ARREIO_URL" in model.openings[0][1]) == has_server
