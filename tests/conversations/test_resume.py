"""Conversations on disk: resuming after anything, and never running a call twice."""

import shutil
import signal
from pathlib import Path

import pytest

from arreio import Agent
from harness import json_lines, wait_until
from scripted import Reply, bash, call, typed


def texts(request):
    return [typed(message) for message in request["messages"][1:]]


def test_continue_takes_the_folders_latest_and_resume_takes_an_id(user, server, tmp_path):
    user.ask(server, "1", prompt="first")
    (first,) = user.conversations()
    user.ask(server, "2", prompt="second")
    user.ask(server, "3", prompt="elsewhere", cwd=tmp_path)
    user.ask(server, "4", prompt="more", flags=["-c"])
    assert texts(server.requests[-1]) == ["second", "2", "more"]
    before = first.read_bytes()
    user.ask(server, "5", prompt="again", flags=["-r", first.stem[:8].upper()])
    assert texts(server.requests[-1]) == ["first", "1", "again"]
    assert first.read_bytes().startswith(before)


def test_the_file_is_private_versioned_and_written_before_the_call_runs(user, server):
    user.ask(server, bash("sleep 0"), lambda _: user.conversations()[0].read_text())
    (path,) = user.conversations()
    header, *lines = json_lines(path.read_text())
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.parent.stat().st_mode & 0o777 == 0o700
    assert header["version"] == 1
    kinds = [line["record"]["type"] for line in lines]
    assert kinds == ["setup", "user", "assistant", "call_started", "tool_result", "assistant"]


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_resume_answers_both_interrupted_calls_and_runs_neither(user, server, number, exit_code):
    calls = [("Bash", {"command": "echo ran >> first; sleep 300"}), ("Bash", {"command": "touch second"})]
    server.script = [Reply(calls=calls)]
    with user.start("-p", "go", *server.flags) as process:
        wait_until(lambda: (user.project / "first").exists() and (user.project / "first").read_text())
        process.send_signal(number)
        process.communicate(timeout=20)
    assert process.returncode == exit_code
    assert user.ask(server, "ok", flags=["-c"]).returncode == 0
    assert [message["role"] for message in server.requests[-1]["messages"][2:]] == [
        "assistant",
        "tool",
        "tool",
        "user",
    ]
    assert "Interrupted" in server.results[0]
    assert server.results[1].startswith("Not run")
    assert (user.project / "first").read_text() == "ran\n"
    assert not (user.project / "second").exists()


def test_a_file_cut_at_any_point_resumes_with_every_call_paired(user, server):
    user.ask(server, Reply(calls=[("Bash", {"command": "echo é >> ran"})] * 2), "fim")
    (path,) = user.conversations()
    whole = path.read_bytes()
    line_ends = [at for at, byte in enumerate(whole) if byte == ord("\n")]
    for end in [0, whole.rindex("é".encode()) + 1, *(at + shift for at in line_ends for shift in (-9, 0, 1))]:
        path.write_bytes(whole[:end])
        server.script = ["ok"]
        with Agent(base_url=server.url, cwd=user.project, resume=True) as agent:
            assert agent.run("more").answer == "ok"
        messages = server.requests[-1]["messages"]
        called = [each["id"] for message in messages for each in message.get("tool_calls", [])]
        assert called == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        assert json_lines(path.read_text())[0]["type"] == "conversation"
    assert (user.project / "ran").read_text() == "é\né\n"
    assert path.with_suffix(".torn").exists()


def test_damage_is_named_and_left_alone_and_deleting_the_line_mends_it(user, server):
    user.ask(server, bash("true"), "ok")
    (path,) = user.conversations()
    lines = path.read_bytes().splitlines(keepends=True)
    damaged = b"".join([*lines[:5], b"garbage\n", *lines[6:]])
    path.write_bytes(damaged)
    done = user.ask(server, flags=["-c"])
    assert done.returncode == 2
    assert "line 6, is damaged" in done.stderr
    assert path.read_bytes() == damaged
    path.write_bytes(b"\xef\xbb\xbf" + damaged.replace(b"garbage", b"").replace(b"\n", b"\r\n"))
    assert user.ask(server, "ok", flags=["-c"]).returncode == 0
    assert len(server.results) == 1


def test_a_newer_format_is_refused(user, server):
    user.ask(server, "ok")
    user.conversations()[0].write_text('{"version": 99}\n')
    assert "newer Arreio" in user.ask(server, flags=["-c"]).stderr


def test_a_second_process_is_turned_away(user, server, agent):
    server.script = ["ok"]
    agent.run("go")
    before = user.conversations()[0].read_bytes()
    done = user.ask(server, flags=["-c"])
    assert done.returncode == 2
    assert "open in another process" in done.stderr
    assert user.conversations()[0].read_bytes() == before


def test_resume_remembers_the_folder_and_what_was_read(user, server):
    path = user.write("sub/a", "old")
    user.ask(server, bash("cd sub"), call("Read", file_path="a"), "ok")
    user.ask(server, call("Write", file_path="a", content="new"), "ok", flags=["-c"])
    assert path.read_text() == "new"


def test_nothing_runs_when_the_conversation_cannot_be_saved(user, server):
    blocked = user.write("not a folder", "")
    done = user.ask(server, bash("touch marker"), env={"XDG_DATA_HOME": str(blocked)})
    assert done.returncode == 2
    assert "XDG_DATA_HOME" in done.stderr
    assert server.requests == []


def test_format_1_keeps_opening(user, server):
    folder = user.home / ".local/share/arreio/conversations/any"
    folder.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "data/conversation-v1.jsonl", folder / "0123456789ab.jsonl")
    user.ask(server, "ok", flags=["-r", "0123456789ab"])
    assert texts(server.requests[0]) == ["onde estou?", "", "[shortened]", "Em /project.", "go"]
