"""Which checks run after a change, and what happens when one that was put off fails."""

import sys
from contextlib import closing

import pytest

from arreio.builds.features import FeatureList
from arreio.builds.impact import Impact
from arreio.builds.opened import OpenedFiles
from arreio.builds.repository import Repository
from building import Model, build, feature, passes, start_project
from harness import git
from scripted import bash

OPENED = {"reads a": {"a.py"}, "reads b": {"b.py"}, "test -f c.py": set(), "unknown": None}


@pytest.mark.parametrize(
    ("files", "spare_seconds", "due"),
    [
        ({"a.py": b"changed\n"}, 0, ["reads a", "unknown"]),
        ({"c.py": b"changed\n"}, 0, ["test -f c.py", "unknown"]),
        ({"a.py": b"old\nadded\n"}, 0, []),
        ({"a.py": b"old\nadded\n"}, 25, ["reads a", "unknown"]),
        ({"new.py": b""}, 40, list(OPENED)),
        ({"init.sh": b"true"}, 0, list(OPENED)),
        (None, 0, list(OPENED)),
    ],
)
def test_the_checks_that_a_change_can_affect(user, files, spare_seconds, due):
    start_project(user, files=dict.fromkeys(["a.py", "b.py", "c.py"], "old\n"))
    repository, impact = Repository(user.project), Impact()
    repository.prepare()
    for check, opened in OPENED.items():
        impact.note(check, 10, opened)
    base = repository.head()
    tree = repository.with_files(base, files) if files else repository.empty_tree()
    guarded = FeatureList([feature(check, check, passes=True) for check in OPENED]).guarded
    assert [each.check for each in impact.due(guarded, repository, base, tree, spare_seconds)] == due
    assert impact.has_put_off == (len(due) < len(OPENED))


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
def test_opened_files_are_seen_once(user):
    for name in ("a b.txt", "ação/m.py", "ação/__pycache__/m.cpython-311.pyc", "unread"):
        user.write(name, "")
    with closing(OpenedFiles(user.project)) as opened:
        opened.watch(["a b.txt", "ação/m.py", "gone/x"])
        for name in ("a b.txt", "ação/__pycache__/m.cpython-311.pyc"):
            (user.project / name).read_text()
        assert opened.take() == {"a b.txt", "ação/m.py"}
        assert opened.take() == set()


def test_a_late_failure_reopens_the_feature_and_names_the_commit(user, server):
    # It is slow only at first, so that it is put off. It opens nothing, so no change seems to affect it.
    slow = "test -f b || sleep 1.5; test ! -e *.tmp"
    others = [feature(name.upper(), f"test -f {name}") for name in "bcd"]
    start_project(user, feature("Smoke", "true", passes=True), feature("A", slow, passes=True), *others)
    work = {"B": "touch b", "C": "touch c c.tmp", "D": "touch d", "A": "rm c.tmp"}
    model = Model(server, {f"build: {name}": [bash(command), "Done."] for name, command in work.items()})
    done = build(user, server, "--no-review")
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True] * 5
    culprit = git(user.project, "log", "--format=%H", "--grep=^C$")[:10]
    assert f"Commit {culprit} (C) broke it." in dict(model.openings)["build: A"]
