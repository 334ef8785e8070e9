"""`arreio -p`, end to end: formats, input, signals and exit codes."""

import json
import os
import signal

import pytest

from harness import json_lines, wait_until
from scripted import Reply, bash, typed


@pytest.mark.parametrize("kind", ["llama.cpp", "ollama", "vllm", "lm-studio", "plain", "anthropic"])
def test_runs_the_call_and_prints_only_the_answer(user, serve, kind):
    server = serve(kind)
    done = user.ask(server, Reply("Let me look.", calls=[("Bash", {"command": "pwd"})]), "Você está aqui.")
    assert done.returncode == 0
    assert done.stdout == "Você está aqui.\n"
    assert "Let me look.\n■ Bash pwd\n" in done.stderr
    assert done.stderr.endswith(f"\n  {user.project}\n")
    assert str(user.project) in json.dumps(server.requests[1]["messages"][-1], ensure_ascii=False)
    assert len(server.requests) == 2


def test_json_is_one_result(user, server):
    done = user.ask(server, bash("true"), "fine", flags=["--output-format", "json"])
    result = json.loads(done.stdout)
    assert isinstance(result.pop("duration_ms"), int)
    assert result == {
        "type": "result",
        "status": "done",
        "exit_code": 0,
        "result": "fine",
        "reason": "",
        "session_id": user.conversations()[0].stem,
        "num_turns": 2,
        "usage": {"input_tokens": 200, "output_tokens": 20, "cached_tokens": 0},
        "unapproved": [],
        "open_entries": [],
        "structured_output": None,
        "changed_files": [],
        "subtype": "success",
        "is_error": False,
        "total_cost_usd": 0,
        "permission_denials": [],
    }


def test_stream_json_has_every_event_in_order(user, server):
    script = [Reply(thinking="hm", calls=[("Glob", {"pattern": "*"})]), "fine"]
    done = user.ask(server, *script, flags=["--output-format", "stream-json"])
    assert " ".join(event["type"] for event in json_lines(done.stdout)) == (
        "run_started step_started reply_started thinking_delta reply_finished tool_started tool_finished "
        "step_started reply_started text_delta reply_finished result"
    )


@pytest.mark.parametrize("output_format", ["json", "stream-json"])
def test_an_error_is_also_a_json_result(user, output_format):
    done = user.run("-p", "go", "-r", "nothing", "--output-format", output_format)
    result = json.loads(done.stdout)
    assert done.returncode == 2
    assert result["status"] == "error"
    assert result["exit_code"] == 2
    assert done.stderr == f"arreio: {result['reason']}\n"


@pytest.mark.parametrize("piped", ["olá\nmundo\n".encode(), "\ufeffolá\r\nmundo\r\n\r\n".encode()])
def test_piped_input_is_appended(user, server, piped):
    user.ask(server, "ok", prompt="sum up", stdin=piped)
    assert typed(server.requests[0]["messages"][-1]) == "sum up\n\nolá\nmundo"


@pytest.mark.parametrize(
    ("arguments", "piped", "message"),
    [
        (["-p"], b"", "There is no prompt"),
        (["-p", "go"], b"Se\xf1or", "not UTF-8"),
        (["-p", "go"], b"x" * 10_000_001, "over 10 MB"),
        (["-p", "go"], b"x" * 100_000, "too many for a window of 8192"),
        (["-p", "go", "--max-turns", "0"], b"", "maxTurns"),
        (["-p", "go", "--context-window", "many"], b"", "--context-window"),
        (["-p", "go", "--nope"], b"", "See `arreio --help`"),
        (["-p", "go", "-c"], b"", "no conversation to continue"),
    ],
    ids=range(8),
)
def test_bad_input_is_exit_2_and_reaches_no_model(user, server, arguments, piped, message):
    done = user.run(*arguments, *server.flags, stdin=piped)
    assert done.returncode == 2
    assert done.stdout == ""
    assert server.requests == []
    assert user.conversations() == []
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_prompt_with_stray_bytes_is_still_sent(user, server):
    assert user.ask(server, "ok", prompt=os.fsdecode(b"caf\xe9")).returncode == 0


def test_escape_sequences_never_reach_the_terminal(user, server):
    done = user.ask(server, bash("printf '\\033]0;x\\a' # \x1b[2J\u202e"), "a\x1b[31mb\x9b")
    assert done.stdout == "a\\x1b[31mb\\x9b\n"
    assert not set(done.stderr) & set("\x1b\a\u202e")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_silent_model(user, server, number):
    server.script = [Reply("half", hang=True)]
    with user.start("-p", "go", *server.flags) as process:
        wait_until(lambda: server.requests)
        process.send_signal(number)
        _, errors = process.communicate(timeout=20)
    assert process.returncode == 130
    assert b"Traceback" not in errors


def test_a_closed_stdout_is_no_traceback(user, server):
    server.script = ["answer"]
    with user.start("-p", "go", *server.flags) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 2
