"""`arreio undo`, with real git and real commands."""

import json
import os
import random
import shutil
import stat

import pytest

from arreio.snapshots import journal, store
from arreio.snapshots.store import snapshot_store
from arreio.snapshots.turn import TurnRecorder
from arreio.snapshots.undo import apply, plan_undo
from harness import git, wait_until
from scripted import bash, call


def tree(folder, without=".git"):
    """Every file's bytes and mode, and every link's target."""
    found = {}
    for path in folder.rglob("*"):
        if without in path.parts:
            continue
        name = str(path.relative_to(folder))
        if path.is_symlink():
            found[name] = os.readlink(path)
        elif path.is_file():
            found[name] = (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return found


def turn(user, change):
    notices = []
    recorder = TurnRecorder(snapshot_store(user.project), "id", "prompt", notices.append)
    recorder.before_change(None)
    change()
    recorder.finish()
    return notices


@pytest.mark.parametrize("mode", ["auto", "bypassPermissions"])
@pytest.mark.parametrize("in_git", [True, False])
def test_undo_reverts_a_turn_and_redo_brings_it_back(user, attempt, mode, in_git):
    user.write(".gitattributes", "* text eol=lf ident\n")
    user.write("ação\n1.txt", b"a\r\n$Id: x$\r\n")
    user.write(os.fsdecode(b"caf\xe9"), "latin name")
    user.write("private/key", "k").chmod(0o600)
    user.write("run.sh", "old").chmod(0o755)
    user.write("vendor/lib/code", "nested")
    git(user.project / "vendor/lib", "init", "-q")
    (user.project / "link").symlink_to("run.sh")
    if in_git:
        git(user.project, "init", "-q")
    before = tree(user.project)
    mess = "rm -r a*txt caf* private link vendor/lib/code; chmod 644 run.sh; "
    mess += "mkdir -p link/new; echo n > link/new/f"
    attempt(
        bash(mess), call("Edit", file_path="run.sh", old_string="old", new_string="new"), permission_mode=mode
    )
    after = tree(user.project)
    done = user.run("undo")
    assert done.returncode == 0
    assert tree(user.project) == before
    assert done.stdout.startswith("Undid: go\n  restored ação\\n1.txt\n")
    assert user.run("undo", "--redo").returncode == 0
    assert tree(user.project) == after
    assert user.run("undo").returncode == 0
    assert tree(user.project) == before


def test_the_users_index_branches_and_stash_are_untouched(user, attempt, monkeypatch):
    git(user.project, "init", "-q")
    user.write("a", "1")
    git(user.project, "add", "a")
    git(user.project, "commit", "-qm", "one")
    user.write("a", "2")
    git(user.project, "stash", "-q")
    user.write("a", "staged")
    git(user.project, "add", "a")
    user.write("a", "unstaged")
    repository = tree(user.project / ".git", without=None)
    monkeypatch.setenv("GIT_INDEX_FILE", str(user.project / ".git/index"))
    attempt(bash("echo agent > a"))
    user.run("undo", env={"GIT_DIR": str(user.project / ".git")})
    assert (user.project / "a").read_text() == "unstaged"
    assert tree(user.project / ".git", without=None) == repository


def test_undo_steps_back_through_the_turns_that_changed_something(user, attempt):
    for command in ("echo 1 > a", "echo 2 > a", "cat a", "touch a"):
        attempt(bash(command))
    user.run("undo")
    assert (user.project / "a").read_text() == "1\n"
    user.run("undo")
    assert tree(user.project) == {}
    assert user.run("undo").stdout == "Nothing to undo in this folder.\n"


@pytest.mark.parametrize(("flag", "left"), [("--keep", "mine"), ("--force", "old")])
def test_later_edits_are_never_overwritten_without_asking(user, attempt, flag, left):
    user.write("a", "old")
    attempt(bash("echo agent | tee a b"))
    user.write("a", "mine")
    user.write("c", "also mine")
    edited = tree(user.project)
    done = user.run("undo")
    assert done.returncode == 10
    assert "  a\n" in done.stdout
    assert tree(user.project) == edited
    assert user.run("undo", flag).returncode == 0
    assert (user.project / "a").read_text() == left
    assert sorted(tree(user.project)) == ["a", "c"]
    user.run("undo", "--redo")
    assert tree(user.project) == edited


def test_changing_what_git_ignores_loses_no_file(user, attempt):
    user.write(".gitignore", "*.db\nbuild/\n")
    user.write("data/only.db", "precious")
    user.write("build/out", "built")
    user.write("notes", "old")
    before = tree(user.project)
    attempt(bash("echo notes > .gitignore; echo new > notes; echo new > data/added"))
    assert user.run("undo").returncode == 0
    assert tree(user.project) == before


def test_every_write_can_be_undone_even_to_an_ignored_file(user, attempt):
    user.write(".gitignore", ".env\nbuild/\n")
    user.write(".env", "KEY=1")
    user.write("build/old", "")
    before = tree(user.project)
    attempt(
        call("Edit", file_path=".env", old_string="1", new_string="2"),
        call("Write", file_path="build/new", content="x"),
    )
    after = tree(user.project)
    assert user.run("undo").returncode == 0
    assert tree(user.project) == before
    assert user.run("undo", "--redo").returncode == 0
    assert tree(user.project) == after


def test_a_killed_turn_can_be_undone_after_asking(user, server):
    user.write("a", "old")
    server.script = [bash("rm a; touch b; sleep 300")]
    with user.start("-p", "go", *server.flags) as process:
        wait_until((user.project / "b").exists)
        process.kill()
    assert "was killed" in user.run("undo").stdout
    assert user.run("undo", "--force").returncode == 0
    assert list(tree(user.project)) == ["a"]


def test_undo_never_writes_through_a_link_or_over_what_it_could_not_save(user, monkeypatch, tmp_path):
    monkeypatch.setattr(store, "MAX_FILE_BYTES", 1000)
    (tmp_path / "out").mkdir()
    user.write("folder/a", "old")
    user.write("grows", "small")
    user.write("shrinks", "x" * 2000)

    def change():
        shutil.rmtree(user.project / "folder")
        user.write("grows", "x" * 2000)
        user.write("shrinks", "x")

    turn(user, change)
    (user.project / "folder").symlink_to(tmp_path / "out")
    before = tree(user.project)
    plan = plan_undo(snapshot_store(user.project))
    apply(snapshot_store(user.project), plan, overwrite=True)
    assert plan.uncovered == ["folder/a", "grows"]
    assert tree(user.project) == before
    assert tree(tmp_path / "out") == {}


def test_a_folder_past_the_limit_is_said_to_be_uncovered(user, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILES", 1)
    user.write("a", "")
    user.write("b", "")
    (notice,) = turn(user, lambda: None)
    assert notice.text.startswith("Undo will not cover this: the folder holds over 1 files")


def test_any_series_of_turns_unwinds_exactly(user):
    rng = random.Random(1)

    def scramble():
        for _ in range(4):
            path = user.project.joinpath(*rng.choices("ab", k=rng.randint(1, 3)))
            for each in [*reversed(path.parents), path]:
                if user.project in each.parents and (each.is_symlink() or each.is_file()):
                    each.unlink()
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if rng.random() < 0.2:
                path.symlink_to(f"nowhere{rng.random()}")
            else:
                path.write_bytes(rng.randbytes(4))
                path.chmod(rng.choice([0o644, 0o600, 0o775]))

    states = []
    for _ in range(15):
        states.append(tree(user.project))
        assert turn(user, scramble) == []
    snapshots = snapshot_store(user.project)
    for state in reversed(states):
        apply(snapshots, plan_undo(snapshots), overwrite=False)
        assert tree(user.project) == state


def test_old_snapshots_are_pruned_and_the_rest_still_work(user, monkeypatch):
    monkeypatch.setattr(journal, "KEEP_TURNS", 2)
    monkeypatch.setattr(journal, "PRUNE_AT_A_TIME", 3)
    snapshots = snapshot_store(user.project)
    for number in range(5):
        for path in snapshots.folder.glob("objects/??/*"):
            os.utime(path, (0, 0))
        turn(user, lambda number=number: user.write("a", str(number)))
    assert len(list(snapshots.folder.glob("objects/??/*"))) == 6
    while plan := plan_undo(snapshots):
        apply(snapshots, plan, overwrite=False)
    assert (user.project / "a").read_text() == "2"


def test_format_1_keeps_opening(user):
    user.write("a", "old")
    turn(user, lambda: user.write("a", "new"))
    (path,) = snapshot_store(user.project).folder.glob("turns/*.json")
    before, after = (
        {"tree": json.loads(path.read_text())[key]["tree"], "modes": {}, "skipped": [], "absent": []}
        for key in ("before", "after")
    )
    path.write_text(
        json.dumps(
            {
                "version": 1,
                "prompt": "p",
                "session_id": "s",
                "before": before,
                "after": after,
                "is_undo": False,
            }
        )
    )
    assert user.run("undo").returncode == 0
    assert (user.project / "a").read_text() == "old"
