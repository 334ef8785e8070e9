"""Limits on a run's time and tokens, and what its result says that it did."""

from arreio import Agent
from harness import is_running, unique_sleep
from scripted import Reply, bash, call


def test_the_time_limit_stops_a_command(attempt):
    sleep = unique_sleep()
    result = attempt(bash(sleep), max_time=1)
    assert result.status == "max_time"
    assert result.exit_code == 10
    assert not is_running(sleep)


def test_the_time_limit_stops_a_reply_and_each_run_gets_its_own(user, server):
    server.script = [Reply("First words", hang=True), "ok"]
    with Agent(base_url=server.url, cwd=user.project, max_time=2) as agent:
        assert agent.run("go").reason == "The time limit of 2 s (--max-time) was reached."
        assert agent.run("again").status == "done"


def test_the_token_limit_stops_the_next_request(attempt):
    result = attempt(*(bash(f"echo {number}") for number in range(9)), max_tokens=300)
    assert result.status == "max_tokens"
    assert result.exit_code == 10
    assert result.usage.total == 330


def test_an_answer_that_passes_the_token_limit_stands(attempt):
    assert attempt(max_tokens=1).status == "done"


def test_a_subagents_tokens_count(server, attempt):
    result = attempt(call("Agent", prompt="p"), bash("echo 1"), bash("echo 2"), "report", max_tokens=300)
    assert result.status == "max_tokens"
    assert len(server.requests) == 3


def test_the_result_names_what_commands_and_edits_changed(user, attempt):
    for name in ("gone", "same", "ação.md"):
        user.write(name, "old")
    user.write(".gitignore", "*.log")
    edit = call("Edit", file_path="ação.md", old_string="old", new_string="new")
    ignored = call("Write", file_path="a.log", content="x")
    result = attempt(bash("rm gone; mkdir d; echo x > 'd/new one'; touch same"), edit, ignored)
    assert result.changed_files == ("a.log", "ação.md", "d/new one", "gone")


def test_each_run_names_only_its_own_changes(agent, server):
    server.script = [call("Write", file_path="a", content="x"), "ok", "nothing"]
    agent.run("go")
    assert agent.run("again").changed_files == ()


def test_the_duration_covers_the_calls(attempt):
    assert attempt(bash("sleep 0.2")).duration_ms >= 200
