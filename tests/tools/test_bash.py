"""The Bash tool, with real processes, inside the sandbox and outside it."""

import re
import subprocess
from pathlib import Path

import pytest

from arreio import events
from arreio.tools import capture
from harness import HAS_SANDBOX, is_running, unique_sleep, wait_until
from scripted import bash, call


@pytest.fixture(autouse=True, params=["on", "off"] if HAS_SANDBOX else ["off"])
def with_and_without_the_sandbox(user, request):
    user.settings(sandbox=request.param, permissions={"allow": ["Bash", "Read"]})


@pytest.mark.parametrize("command", ["cd 'só aqui'", "cd 'só aqui'; exit 3", "trap true EXIT; cd 'só aqui'"])
def test_the_folder_carries_over_to_every_tool(user, play, command):
    user.write("só aqui/a", "inside")
    assert play(bash(command)).output.endswith(f"[The folder is now {user.project}/só aqui]")
    assert play(bash("pwd")).output == f"{user.project}/só aqui"
    assert play(call("Read", file_path="a")).output == "1\tinside"


def test_a_command_never_runs_in_a_folder_other_than_the_one_meant(user, play):
    result = play(bash("mkdir gone; cd gone"), bash("rmdir ../gone"), bash("touch marker"))
    assert "no longer exists" in result.output
    assert not (user.project / "marker").exists()
    assert play(bash("pwd")).output == str(user.project)


@pytest.mark.parametrize(
    ("command", "output", "is_error"),
    [
        ("echo out; echo err >/dev/stderr; exit 3", "out\nerr\nExit code 3", True),
        ("kill -9 $$", "Exit code 137", True),
        ("cat; read line; echo $#", "0", False),
        (r"printf '\033[31mred\033[0m \xff'", "red \ufffd", False),
        ("sleep 0.01 & wait; echo waited", "waited", False),
        ("yes | head -1", "y", False),
        ("set -eu; false; echo never", "Exit code 1", True),
    ],
    ids=range(7),
)
def test_output_and_exit_code(play, command, output, is_error):
    result = play(bash(command))
    assert result.output == output
    assert result.is_error == is_error


@pytest.mark.parametrize("shape", ["{} | cat", "trap '' TERM; {} & wait", "exec >&- 2>&-; {}"])
def test_a_time_out_ends_the_whole_group_and_keeps_the_output(play, shape):
    sleep = unique_sleep()
    result = play(bash("echo partial; " + shape.format(sleep), timeout=1000))
    assert result.output.startswith("partial\n[Timed out after 1 s")
    wait_until(lambda: not is_running(sleep))


def test_a_command_may_be_longer_than_an_argument_can_be(server, play):
    server.routes["/props"]["default_generation_settings"]["n_ctx"] = 1_000_000
    assert play(bash("wc -c <<'E' | tr -d ' '\n" + "x" * 300_000 + "\nE")).output == "300001"


def test_git_never_waits_for_an_editor(user, play, monkeypatch):
    monkeypatch.setenv("EDITOR", "vi")
    monkeypatch.setenv("GIT_EDITOR", "sleep 300 #")
    git = "git -c user.name=A -c user.email=a@example.com"
    command = f"git init -q && {git} commit -q --allow-empty -m one && {git} commit -q --allow-empty --amend"
    result = play(
        bash(f"{command} && echo $GIT_PAGER $GIT_TERMINAL_PROMPT && ! (: </dev/tty) 2>&-", timeout=20_000)
    )
    assert result.output == "cat 0"
    assert not result.is_error


def test_long_output_keeps_its_ends_and_is_saved_whole(play):
    output = play(bash("seq 200000")).output
    saved = Path(re.search(r"saved in (.*);", output)[1])
    assert output[:4] == "1\n2\n"
    assert output[-7:] == "\n200000"
    assert len(output) <= 4096
    assert saved.read_bytes() == subprocess.check_output(["seq", "200000"])
    assert saved.stat().st_mode & 0o777 == 0o600
    assert play(call("Read", file_path=str(saved), offset=100_000, limit=1)).output.startswith(
        "100000\t100000"
    )


def test_endless_output_is_stopped(play, monkeypatch):
    monkeypatch.setattr(capture, "MAX_SAVED_BYTES", 1_000_000)
    assert "Stopped after" in play(bash("yes")).output


def test_a_background_job_reports_to_a_file(user, play):
    output = play(
        bash("until [ -e go ]; do sleep 0.05; done; echo late; exit 4", run_in_background=True)
    ).output
    log = Path(re.search(r"goes to (.*)\. To stop", output)[1])
    user.write("go", "")
    wait_until(lambda: log.read_text() == "late\n\n[Exit code 4]\n")


@pytest.mark.parametrize(
    "start", [lambda sleep: bash(sleep, run_in_background=True), lambda sleep: bash(f"{sleep} &")]
)
def test_a_background_job_lasts_until_it_is_stopped_or_the_agent_closes(agent, play, start):
    first, second = unique_sleep(), unique_sleep()
    stop = re.search(r"To stop it: (.*)\]", play(start(first)).output)[1]
    play(start(second))
    wait_until(lambda: is_running(first))
    play(bash(stop))
    wait_until(lambda: is_running(second) and not is_running(first))
    agent.close()
    wait_until(lambda: not is_running(second))


def test_no_command_outlives_a_killed_harness(user, server):
    background, foreground = unique_sleep(), unique_sleep()
    server.script = [bash(f"{background} &"), bash(f"{foreground} | cat")]
    with user.start("-p", "go", *server.flags) as process:
        wait_until(lambda: is_running(background) and is_running(foreground))
        process.kill()
    wait_until(lambda: not is_running(background) and not is_running(foreground))


def test_output_streams_and_an_interrupt_keeps_it(agent, server):
    sleep = unique_sleep()
    server.script = [bash(f"echo started; {sleep}"), "ok"]
    for event in agent.stream("go"):
        if isinstance(event, events.ToolProgress):
            agent.interrupt()
    assert event.status == "interrupted"
    assert agent.run("and now?").answer == "ok"
    assert server.results == ["started\n[Interrupted by the user and stopped.]"]
    wait_until(lambda: not is_running(sleep))
