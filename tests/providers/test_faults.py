"""What happens when a model server fails."""

import json
import socket

import pytest

from arreio import Agent, ArreioError, events
from arreio.providers import http
from scripted import Failure, Raw, Reply, bash

PROTOCOLS = ["llama.cpp", "ollama", "anthropic"]


def test_ollama_that_grants_less_and_cuts_the_prompt_is_an_error(talk, serve):
    server = serve("ollama")
    server.routes["/api/ps"] = {"models": [{"name": "tiny:latest", "context_length": 4096}]}
    result = talk(server, Reply("an answer to half a prompt", prompt_tokens=4096))[-1]
    assert result.exit_code == 2
    assert result.answer == ""
    assert "does not fit the window of 4096" in result.reason


def test_ollama_without_the_model_says_how_to_pull_it(talk, serve):
    assert "ollama pull big" in talk(serve("ollama"), model="big")[-1].reason


@pytest.mark.parametrize(
    ("kind", "failure"),
    [
        ("ollama", Failure(500, {"error": "no user query found in messages"})),
        ("ollama", Failure(400, {"error": "the input length exceeds the context length"})),
        ("llama.cpp", Failure(400, {"error": {"type": "exceed_context_size_error", "message": "big"}})),
        ("vllm", Failure(400, {"message": "This model's maximum context length is 8192 tokens."})),
        ("lm-studio", Reply(error="Trying to keep the first 9000 tokens when context the overflows")),
        ("anthropic", Failure(400, {"error": {"message": "prompt is too long: 9000 tokens"}})),
    ],
)
def test_overflow_shrinks_results_instead_of_retrying(talk, serve, kind, failure):
    server = serve(kind)
    assert talk(server, bash("seq 700"), failure, "ok")[-1].status == "done"
    refused, shrunk = (json.dumps(request["messages"]) for request in server.requests[1:])
    assert "\\n699\\n" in refused
    assert "\\n699\\n" not in shrunk
    assert "Saved in" in shrunk
    result = talk(server, bash("seq 700"), *[failure] * 4)[-1]
    assert result.exit_code == 2
    assert "--context-window" in result.reason


@pytest.mark.parametrize("error", ["XML syntax error on line 3: unexpected EOF", "EOF"])
def test_a_call_that_the_server_cannot_parse_is_asked_for_again(talk, serve, error):
    server = serve("ollama")
    assert talk(server, Reply(error=error), "ok")[-1].status == "done"
    assert "could not be parsed" in server.requests[1]["messages"][-1]["content"]
    assert talk(server, *[Reply(error=error)] * 4)[-1].exit_code == 10


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_transient_faults_are_retried_and_a_cut_call_never_runs(user, talk, serve, kind):
    server = serve(kind)
    cut = Reply("half", calls=[("Bash", {"command": "touch marker"})], cut=True)
    overloaded = Reply(error={"type": "overloaded_error", "message": "Overloaded"})
    seen = talk(server, Failure(429, headers={"retry-after-ms": "30"}), Failure(503), cut, overloaded, "ok")
    assert [event.seconds for event in seen if isinstance(event, events.Retrying)] == [
        0.03,
        0.002,
        0.004,
        0.008,
    ]
    assert seen[-1].answer == "ok"
    assert not (user.project / "marker").exists()
    assert server.requests == [server.requests[0]] * 5


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([Failure(500)] * 6, "Gave up after 6 tries"),
        ([Raw([{"choices": [{"delta": {"content": "no end"}}]}])] * 6, "cut off"),
        ([Raw(["{not json"])] * 6, "unreadable"),
        ([Failure(401, {"error": {"message": "bad key"}})], "OPENAI_API_KEY"),
        ([Failure(404, {"error": {"message": "no such model"}})], "no such model"),
        ([Failure(429, {"error": {"code": "insufficient_quota", "message": "no"}})], "credit"),
        ([Failure(429, headers={"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"})], "It asks to wait"),
        ([Failure(200, "<html>", {"content-type": "text/html"})], "not a model server"),
    ],
)
def test_a_lasting_fault_is_exit_2(talk, server, script, message):
    result = talk(server, *script)[-1]
    assert result.exit_code == 2
    assert len(server.requests) == len(script)
    assert message in result.reason


@pytest.mark.parametrize("provider", ["openai", "ollama", "anthropic"])
def test_a_dead_server_is_one_message_with_a_remedy(user, closed_port, provider):
    done = user.run(
        "-p", "go", "--provider", provider, "--model", "m", "--base-url", f"127.0.0.1:{closed_port}"
    )
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert f"Cannot reach http://127.0.0.1:{closed_port} (Connection refused)" in done.stderr
    assert "--base-url" in done.stderr


def test_a_server_that_never_answers_is_exit_2(user, monkeypatch):
    monkeypatch.setattr(http, "ANSWER_SECONDS", 0.1)
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        Agent(base_url=f"127.0.0.1:{mute.getsockname()[1]}", cwd=user.project) as agent,
    ):
        *_, result = agent.stream("go")
    assert result.exit_code == 2
    assert "does not answer" in result.reason


def test_a_server_that_dies_during_a_run_is_exit_2(talk, server):
    def die(_):
        server.stop()
        return Reply(cut=True)

    assert "Cannot reach" in talk(server, die)[-1].reason


@pytest.mark.parametrize("url", ["ftp://x", "http://", "localhost:port", "http://[::1"])
def test_a_bad_address_is_named(user, url):
    with (
        Agent(base_url=url, cwd=user.project) as agent,
        pytest.raises(ArreioError, match="not a server address"),
    ):
        agent.run("go")


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_empty_cut_and_refused_replies_never_count_as_done(talk, serve, kind):
    server = serve(kind)
    assert talk(server, *[Reply(thinking="hm")] * 4)[-1].status == "stalled"
    assert talk(server, Reply("one, ", finish="length"), "two")[-1].answer == "one, two"
    if kind != "ollama":
        assert talk(server, Reply(finish="content_filter"))[-1].exit_code == 10


def test_a_server_that_refuses_tools_gets_another_mode(talk, serve):
    server = serve("vllm")
    refusal = Failure(400, {"message": '"auto" tool choice requires --enable-auto-tool-choice'})
    assert talk(server, refusal, '{"answer": "ok"}')[-1].answer == "ok"
    assert "tools" not in server.requests[1]
    assert "response_format" in server.requests[1]
    assert "--tool-mode" in talk(server, refusal, tool_mode="native")[-1].reason
