"""Runs side by side, ignored files, branches and the history itself."""

import os
import shutil
from pathlib import Path

import pytest

from arreio.snapshots import ignored
from harness import HAS_SANDBOX, git, wait_until
from scripted import bash, call

GIT = "git -c user.name=A -c user.email=a@example.com"
UNCONFINED = {"sandbox": "off", "permission_mode": "bypassPermissions"}


@pytest.fixture
def repository(user):
    user.write("a", "1\n")
    user.write(".gitignore", ".env\nbuild/\n*.bin\n")
    git(user.project, "init", "-qb", "main")
    git(user.project, "add", ".")
    git(user.project, "commit", "-qm", "first")
    return user.project


def state(folder):
    commands = ("for-each-ref", "status -sb", "stash list", "remote -v", "log --all --format=%H", "diff HEAD")
    return [git(folder, *each.split()) for each in commands]


def test_two_runs_keep_all_of_each_others_edits(user, serve):
    path = user.write("f", "".join(f"<{at}>\n" for at in range(80)))
    servers = [serve(), serve()]
    servers[0].script = [
        call("Edit", file_path="f", old_string=f"<{at}>", new_string="x") for at in range(40)
    ]
    servers[1].script = [bash(f"sed -i 's/<{at}>/x/' f") for at in range(40, 80)]
    for each in servers:
        each.script.append("done")
    runs = [user.start("-p", "go", *each.flags) for each in servers]
    for run in runs:
        run.communicate(timeout=120)
    assert path.read_text() == "x\n" * 80


@pytest.mark.parametrize(("command", "exit_code"), [("echo B > B", 0), ("sh b.sh", 10)])
def test_undo_takes_back_only_its_own_run_or_asks(user, serve, command, exit_code):
    user.write("b.sh", "echo B > B")
    first, second = serve(), serve()
    first.script = [bash("echo A > A; until [ -e ~/go ]; do sleep 0.05; done"), "done"]
    with user.start("-p", "run A", *first.flags) as run:
        wait_until((user.project / "A").exists)
        user.ask(second, bash(command), "done", prompt="run B")
        (user.home / "go").touch()
        run.communicate()
    done = user.run("undo")
    assert (done.returncode, (user.project / "B").exists()) == (exit_code, True), done.stdout
    assert "nother run" in done.stdout
    assert user.run("undo", "--keep" if exit_code else "--redo").returncode == 0
    assert (user.project / "B").exists()


def test_small_ignored_files_come_back_and_the_rest_are_named(user, repository, attempt, monkeypatch):
    monkeypatch.setattr(ignored, "MAX_FILE_BYTES", 10)
    user.write(".env", "KEY=1").chmod(0o600)
    user.write("build/deep/out", "built")
    user.write("big.bin", "x" * 11)
    user.write("node_modules/x/index.js", "")
    attempt(bash("git clean -qfdx -e '!node_modules'; rm -rf node_modules; mkdir .venv; touch .venv/x"))
    done = user.run("undo")
    assert (done.returncode, done.stdout.split("\n")[1:6]) == (
        10,
        [
            "  restored .env",
            "  restored build/deep/out",
            "  NOT restored: big.bin (removed, and undo had no copy)",
            "  NOT restored: node_modules/ (removed, and undo had no copy)",
            "  left     .venv/ (new, and ignored or too large)",
        ],
    )
    assert ((repository / ".env").read_text(), (repository / ".env").stat().st_mode & 0o777) == (
        "KEY=1",
        0o600,
    )


@pytest.mark.parametrize(
    "work",
    [
        f"git checkout -qb side; echo 3 > a; touch b; git add -A; {GIT} commit -qm second; git tag v2",
        "git branch -m main trunk; git remote add origin x; git tag -d v1",
        f"{GIT} stash -q",
        f"{GIT} commit -qa --amend -m other; git tag -d v1; "
        "git reflog expire --expire=now --all; git gc -q --prune=now",
        "git checkout -q --detach; git branch -qD main; git branch main/x; git rm -qf a",
    ],
)
def test_undo_puts_the_repository_back_and_redo_forward(user, repository, attempt, work):
    git(repository, "tag", "v1")
    user.write("a", "staged\n")
    git(repository, "add", "a")
    before = state(repository)
    attempt(bash(work))
    after = state(repository)
    done = user.run("undo")
    assert (done.returncode, state(repository)) == (0, before), done
    assert "  restored" in done.stdout
    assert (user.run("undo", "--redo").returncode, state(repository)) == (0, after)


def test_a_commit_of_the_users_is_not_taken_back_unasked(user, repository, attempt):
    attempt(bash(f"echo 2 > a; {GIT} commit -qam second"))
    git(repository, "commit", "-q", "--allow-empty", "-m", "mine")
    done = user.run("undo")
    assert (done.returncode, "the branch main" in done.stdout) == (10, True)
    assert "kept     the branch main" in user.run("undo", "--keep").stdout
    assert git(repository, "log", "-1", "--format=%s") == "mine"


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
@pytest.mark.parametrize(
    "harm",
    [
        "find .git -delete",
        "sh harm.sh",
        "echo x | tee .git/HEAD .git/index .git/refs/heads/main",
        "find .git/objects -type f -exec sh -c 'chmod +w $0; : > $0' {} ';'",
    ],
)
def test_the_history_survives_a_command(user, repository, attempt, harm):
    user.write("harm.sh", "rm -rf .git/objects/??")
    attempt(bash(f"{GIT} commit -q --allow-empty -m second"), bash(harm))
    git(repository, "fsck")
    assert git(repository, "log", "--format=%s") == "second\nfirst"


def test_a_repository_removed_outside_the_sandbox_comes_back_with_undo(user, repository, attempt):
    before = state(repository)
    attempt(bash("rm -rf .git a"), **UNCONFINED)
    assert os.listdir(repository) == [".gitignore"]
    assert (user.run("undo").returncode, state(repository)) == (0, before)


def test_a_worktree_is_the_runs_own_and_an_unused_one_goes(user, repository, server):
    user.write(".claude/settings.local.json", {"permissions": {"deny": ["Edit(./a)"]}})
    server.script = [bash("echo 2 > a"), bash(f"touch b; git add b; {GIT} commit -qm work"), "done"]
    done = user.run("-p", "--worktree", "do the work", *server.flags)
    folder = Path(done.stderr.partition("The work is in ")[2].partition(", on the branch")[0])
    assert (server.results[0][:7], (folder / "b").exists(), (repository / "b").exists()) == (
        "Refused",
        True,
        False,
    )
    assert git(repository, "log", "--format=%s", f"arreio/{folder.name}") == "work\nfirst"
    user.ask(server, bash("ls"), "done", flags=["-c", f"--worktree={folder.name}"])
    assert server.results[-1] == "a\nb"
    user.ask(server, "nothing to do", flags=["--worktree"])
    assert len(git(repository, "branch").split("\n")) == 2
    shutil.rmtree(repository / ".git")
    assert "needs a git repository" in user.run("-p", "go", "--worktree").stderr
