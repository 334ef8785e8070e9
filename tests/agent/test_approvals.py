"""Asking for approval, and how long each answer lasts."""

import os

import pytest

from arreio import Agent, events
from harness import HAS_SANDBOX, json_lines
from scripted import bash, call

pytestmark = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")


def write(path):
    return call("Write", file_path=str(path), content="new")


def test_headless_refuses_reports_and_exits_10(user, server):
    flags = ["--permission-mode", "default", "--output-format", "stream-json"]
    done = user.ask(server, bash("touch a"), "I could not.", flags=flags)
    seen = json_lines(done.stdout)
    (request,) = [event for event in seen if event["type"] == "approval_requested"]
    assert done.returncode == 10
    assert seen[-1]["status"] == "needs_approval"
    assert seen[-1]["unapproved"] == [request]
    assert "--allow 'Bash(touch a)'" in done.stderr
    assert user.ask(server, bash("touch a"), "ok", flags=[*flags, "--allow", "Bash(touch a)"]).returncode == 0


@pytest.fixture
def answering(user, server):
    def answering(choice, *replies, reason="", **options):
        server.script = [*replies, "done"]
        asked = []
        with Agent(base_url=server.url, cwd=user.project, **options) as agent:
            for event in agent.stream("go"):
                if isinstance(event, events.ApprovalRequested):
                    asked.append(event)
                    agent.answer(event, choice, reason)
        assert event.exit_code == 0
        return asked

    return answering


def test_once_always_and_no(user, server, answering):
    ask, twice = {"permission_mode": "default"}, [bash("touch 'a b'")] * 2
    (request,) = answering("no", write("c"), reason="Use d instead.", **ask)
    assert server.results == ["The user said no. Use d instead."]
    assert request.diff[-4:] == "+new"
    assert os.listdir(user.project) == []
    assert len(answering("once", *twice, **ask)) == 2
    assert len(answering("always", *twice, **ask)) == 1
    assert len(answering("no", *twice, bash("touch other"), **ask)) == 1
    assert os.listdir(user.project) == ["a b"]


def test_leaving_the_sandbox_is_asked_for_each_command(user, answering, tmp_path):
    escape = bash("echo x >> ../out", dangerouslyDisableSandbox=True)
    assert len(answering("always", escape, escape, bash("echo y >> ../out"), allow=["Bash"])) == 2
    assert (tmp_path / "out").read_text() == "x\nx\n"


def test_always_opens_the_network_for_the_project(server, answering, serve):
    connect = f": </dev/tcp/127.0.0.1/{serve().port} && echo reached"
    answering("once", bash(connect, allow_network=True), bash(connect))
    allowed, next_command = server.results
    assert allowed == "reached"
    assert "Connection refused" in next_command
    answering("always", bash(connect, allow_network=True))
    assert answering("no", bash(connect)) == []
    assert server.results == ["reached"]


def test_an_approved_write_to_a_protected_file_stays(user, answering):
    answering("once", bash("sleep 300 &"), write(".mcp.json"), bash("true"))
    assert (user.project / ".mcp.json").read_text() == "new"
