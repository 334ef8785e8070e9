"""What code makes of a request about git, in a real repository and without a model."""

import os
import random
import subprocess
from types import SimpleNamespace

import pytest

from arreio.safety.permissions.shell import analyse
from arreio.strategies.led.git.hints import hints_for
from arreio.strategies.led.git.history import answer
from arreio.strategies.led.git.ignoring import patterns_for
from arreio.strategies.led.git.state import GitState
from arreio.strategies.led.git.versioning import STATUS

HISTORY = """
git init -qb main; mkdir notes; echo 1 | tee kiln.py glaze.md wheel.py notes/cones.md slip.txt
git add .; git commit -qm Start; git tag v1; git branch dried
git rm -q slip.txt; git commit -qm 'Drop the slip' --author 'Rui <r@example.com>'
git switch -qc blue-glaze; echo 2 >wheel.py; git commit -qam 'Slow the wheel'; git switch -q main
echo 2 >glaze.md; git commit -qam 'List the glazes'
echo 3 >kiln.py; git stash -qm celadon; echo 4 >kiln.py; git stash -qm raku
echo 5 | tee kiln.py glaze.md 'x;zap.bak'; mkdir shards; touch shards/a
"""


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pottery")
    names = {f"GIT_{who}_{what}": "Lia" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    outputs = {}

    def run(command):
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **names}
        done = subprocess.run(["bash", "-ec", command], cwd=folder, env=environment, capture_output=True)
        return SimpleNamespace(is_error=bool(done.returncode), output=done.stdout.decode().rstrip())

    def call(tool, arguments):
        command = arguments["command"]
        return outputs.get(command) or outputs.setdefault(command, run(command))

    assert not run(HISTORY).is_error
    return SimpleNamespace(call=call, files=run("git ls-files -co").output.split("\n"))


@pytest.fixture
def repository(bench):
    return GitState(bench, bench.call("Bash", {"command": STATUS}).output)


@pytest.mark.parametrize(
    ("request_text", "hinted"),
    [
        (
            'commit the glaze but not kiln.py as "Undo a tag"',
            "git add glaze.md && git commit -m 'Undo a tag'",
        ),
        ("commit only tracked files, call it wet", "git add -u && git commit -m wet"),
        ("commit, message: it's $(done)", "git add -A && git commit -m 'it'\"'\"'s $(done)'"),
        ("new branch wip, then commit", 'git switch -c wip && git add -A && git commit -m "MESSAGE"'),
        ("start a branch wip/fire from v1", "git switch -c wip/fire v1"),
        ("create a branch wip/fire, but stay here", "git branch wip/fire"),
        ("go to the blue glaze branch", "git switch blue-glaze"),
        ("merge this into dried", "git switch dried && git merge --no-edit main"),
        (
            "merge blue-glaze and delete the branch",
            "git merge --no-edit blue-glaze && git branch -d blue-glaze",
        ),
        ("merge blue-glaze without deleting the branch", "git merge --no-edit blue-glaze"),
        ("delete the merged branches", "git branch -d dried"),
        ("the blue paint is gone, delete it", ""),
        ("tag the last commit v2", "git tag v2"),
        ('tag v2 with the message "Two glazes"', "git tag -a v2 -m 'Two glazes'"),
        ("drop the tag v1", "git tag -d v1"),
        ("stage the kiln work, and leave the rest unstaged", "git add kiln.py"),
        ('stash it all as "half done"', "git stash push -u -m 'half done'"),
        ("bring back the celadon stash", "git stash pop 'stash@{1}'"),
        ("put kiln.py back as it was in v1", "git restore --source v1 kiln.py"),
        ("put kiln.py back as it was in the last commit", "git restore kiln.py"),
        ("add kiln.py to the last commit", "git add kiln.py && git commit --amend --no-edit"),
        ("desfaz os dois últimos commits", "git reset --soft HEAD~2"),
        ("undo the last commit, it is already pushed", "git revert --no-edit HEAD"),
        ("move notes/cones.md to heat.md with git", "git mv notes/cones.md notes/heat.md"),
        ("stash my edits so that I can go back to work", "git stash"),
        ('commit the kiln as "Cool", I had to restore it', "git add kiln.py && git commit -m Cool"),
        ("revert the last 2 commits", "git revert --no-edit HEAD~2..HEAD"),
        ("squash the commits", ""),
        ("bisect this", ""),
    ],
)
def test_hints_follow_the_request(repository, request_text, hinted):
    assert " && ".join(hints_for(request_text, repository)) == hinted


def test_no_request_makes_a_hint_run_another_program(repository):
    chance = random.Random(3)
    verbs = [
        "commit",
        "stash",
        "tag",
        "new branch",
        "delete",
        "merge",
        "move",
        "restore",
        "and",
        "to",
        "called",
    ]
    parts = [*verbs, "'a;zap'", '"$(zap) b"', "`zap`", "x;zap.bak", "it's", "message:", "{files}", "\n", "v1"]
    for _ in range(400):
        for hint in hints_for(" ".join(chance.choices(parts, k=5)), repository):
            assert {each.words[0].text for each in analyse(hint).commands} == {"git"}


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("what is untracked?", "Untracked (2): shards/, x;zap.bak"),
        ("what is staged?", "Staged: none."),
        ("which branches are not merged?", "Branches not merged into main (1): blue-glaze"),
        ("how many commits since v1?", "Commits since v1: 2."),
        ("quantos commits o Rui fez?", "Commits by Rui: 1."),
        ("how many commits is dried behind?", "Commits on main and not on dried: 2."),
        ("which files differ on blue-glaze?", "Files changed on blue-glaze and not on main (1): wheel.py"),
        ("who made the most commits?", "Lia made the most commits: 2."),
        ("who deleted slip.txt?", 'slip.txt was deleted in "Drop the slip", by Rui'),
        ("when was glaze.md created?", 'The first commit that changed glaze.md is "Start"'),
        ("who last touched glaze.md?", 'The last commit that changed glaze.md is "List the glazes"'),
    ],
)
def test_a_fact_answers_its_question(bench, repository, question, fact):
    assert answer(SimpleNamespace(request=question, files=bench.files), repository).startswith(fact)


@pytest.mark.parametrize(
    ("request_text", "patterns"),
    [
        ("ignore .env and dist/ in the .gitignore", [".env", "dist/"]),
        ("ignore the .bak files", ["*.bak"]),
        ("ignore *.md, except glaze.md", ["*.md", "!glaze.md"]),
        ("ignore the shard pile", ["shards/"]),
        ("ignore what editors leave", []),
    ],
)
def test_patterns_follow_the_request(repository, request_text, patterns):
    assert patterns_for(request_text, repository) == patterns
