"""Without a sandbox a shell is started ahead, and a command must not be able to tell."""

import time

import psutil
import pytest

from harness import UNCONFINED, wait_until
from scripted import bash


@pytest.fixture(autouse=True)
def without_the_sandbox(user):
    user.settings(**UNCONFINED)


def waiting_shells():
    def is_waiting(process):
        try:
            return "_arreio_folder" in " ".join(process.cmdline())
        except psutil.Error:
            return False

    return list(filter(is_waiting, psutil.Process().children()))


def test_the_next_command_runs_in_the_shell_that_waited(play):
    play(bash("true"))
    [shell] = wait_until(waiting_shells)
    assert play(bash("echo $$")).output == str(shell.pid)


def test_closing_leaves_no_shell(agent, play):
    play(bash("true"))
    wait_until(waiting_shells)
    agent.close()
    assert not waiting_shells()


def test_a_waiting_shell_that_was_killed_is_replaced(play):
    play(bash("true"))
    [shell] = wait_until(waiting_shells)
    shell.kill()
    wait_until(lambda: not psutil.pid_exists(shell.pid))
    assert play(bash("echo ran")).output == "ran"


def test_a_folder_that_was_made_afresh_is_entered_afresh(user, play):
    play(bash("mkdir out; cd out"), bash('here=$PWD; rmdir "$here"; mkdir "$here"; exec true'))
    play(bash("touch marker"))
    assert (user.project / "out/marker").exists()


def test_a_variable_that_the_program_set_meanwhile_is_seen(play, monkeypatch):
    play(bash("true"))
    wait_until(waiting_shells)
    monkeypatch.setenv("LATE", "yes")
    assert play(bash("echo $LATE")).output == "yes"


def test_bash_env_is_read_just_before_each_command(user, play, monkeypatch):
    monkeypatch.setenv("BASH_ENV", str(user.write("start.sh", "")))
    result = play(bash('sleep 0.2; echo "greeting=olá" >> "$BASH_ENV"'), bash("echo $greeting"))
    assert result.output == "olá"


def test_the_wait_leaves_no_trace(user, play):
    play(bash("true"))
    time.sleep(2.1)
    assert play(bash('echo $((SECONDS < 2)) "${OLDPWD-none}" "$PWD"')).output == f"1 none {user.project}"
