"""Each protocol, finding a server, and what happens when it fails."""

import json
import socket
from itertools import pairwise

import pytest

from arreio import Agent, ArreioError, events
from arreio.providers import model
from harness import json_lines
from scripted import Failure, Raw, Reply, bash, call

PNG = b"\x89PNG\r\n\x1a\n"
PROTOCOLS = ["llama.cpp", "ollama", "anthropic"]


@pytest.fixture
def talk(user, monkeypatch):
    monkeypatch.setattr(model, "BACK_OFF_SECONDS", (0.001, 0.002, 0.004, 0.008, 0.016))

    def talk(server, *script, **options):
        server.script += script
        if server.kind == "anthropic":
            options |= {"provider": "anthropic", "model": "tiny"}
        with Agent(base_url=server.url, cwd=user.project, **options) as agent:
            return list(agent.stream("go"))

    return talk


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("kind", "tools", "mode"),
    [
        ("llama.cpp", True, "native"),
        ("llama.cpp", False, "grammar"),
        ("ollama", True, "native"),
        ("ollama", False, "grammar"),
        ("lm-studio", False, "grammar"),
        ("vllm", True, "native"),
        ("anthropic", True, "native"),
    ],
)
def test_window_and_tool_mode_come_from_the_server(talk, serve, kind, tools, mode):
    started = talk(serve(kind, window=12345, tools=tools), "ok")[0]
    assert started.context_window == 12345
    assert started.tool_mode == mode


def test_an_unreported_window_is_assumed_aloud(talk, serve):
    assert "Assuming 8192 tokens" in talk(serve("plain"), "ok")[0].text


def test_the_window_flag_cannot_exceed_the_real_one(talk, server):
    assert talk(server, "ok", context_window=50_000)[1].context_window == 8192
    assert talk(server, "ok", context_window=2048)[0].context_window == 2048


def test_limits_scale_with_the_window(talk, serve):
    small, large = serve(window=4096), serve(window=40960)
    for server in (small, large):
        talk(server, bash("seq 100000"), "ok")
    assert [each.requests[0]["max_tokens"] for each in (small, large)] == [1024, 10240]
    assert 1024 < len(small.results[0]) <= 2048
    assert 10240 < len(large.results[0]) <= 20480


@pytest.mark.parametrize("kind", PROTOCOLS)
@pytest.mark.parametrize("mode", ["native", "text"])
def test_each_request_extends_the_last_with_its_thinking(talk, serve, kind, mode):
    server = serve(kind)
    script = [Reply(thinking=f"thought {n}", calls=[("Bash", {"command": "pwd"})]) for n in range(3)]
    assert talk(server, *script, "ok", tool_mode=mode)[-1].status == "done"
    for before, after in pairwise(server.requests):
        assert after | {"messages": after["messages"][: len(before["messages"])]} == before
    history = server.requests[-1]["messages"]
    for n in range(3):
        assert f"thought {n}" in json.dumps(history)
    assert "You already made this call" in json.dumps(history[-1])
    assert "system" not in [message["role"] for message in history[1:]]


def test_openai_base_url_that_is_an_ollama_gets_the_native_api(user, serve):
    server = serve("ollama", window=262_144)
    server.script = ["linha\u2028seguinte"]
    done = user.run("-p", "go", env={"OPENAI_BASE_URL": f"{server.url}/v1/"})
    request = server.requests[0]
    assert done.stdout == "linha\u2028seguinte\n"
    assert [path for _, path, _ in server.visits if "chat" in path] == ["/api/chat"]
    assert request["options"]["num_ctx"] == 32768
    assert request["truncate"] is False
    assert request["shift"] is False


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


def test_a_server_that_never_answers_is_exit_2(user):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        done = user.run("-p", "go", "--base-url", f"127.0.0.1:{mute.getsockname()[1]}")
    assert done.returncode == 2
    assert "does not answer" in done.stderr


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


@pytest.mark.parametrize("marks", [[{}, {}], [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}]])
def test_calls_without_a_usable_index_stay_apart(talk, server, marks):
    functions = [
        {"name": "Bash", "arguments": '{"command": "echo 1"}'},
        {"name": "Bash", "arguments": {"command": "echo 2"}},
    ]
    deltas = [
        {"tool_calls": [mark | {"function": each}]} for mark, each in zip(marks, functions, strict=True)
    ]
    stream = Raw([*({"choices": [{"delta": delta}]} for delta in deltas), "[DONE]"])
    talk(server, stream, stream, "ok")
    ids = [each["tool_call_id"] for each in server.requests[-1]["messages"] if each["role"] == "tool"]
    assert server.results == ["1", "2", "1", "2"]
    assert len(set(ids)) == 4


@pytest.mark.parametrize("kind", PROTOCOLS)
def test_images_reach_a_model_that_can_see(user, talk, serve, kind):
    user.write("a.png", PNG)
    server = serve(kind, vision=True)
    talk(server, call("Read", file_path="a.png"), "ok")
    assert "iVBORw0KGgo=" in json.dumps(server.requests[1]["messages"][-1])
    blind = serve()
    talk(blind, call("Read", file_path="a.png"), "ok", resume=True)
    assert "iVBOR" not in json.dumps(blind.requests)
    assert blind.results[-1] == "a.png is an image, and this model cannot see images."


def test_anthropic_gets_caching_signed_thinking_and_grouped_results(user, serve):
    server = serve("anthropic")
    calls = [("Bash", {"command": "echo a"}), ("Bash", {"command": "false"})]
    keys = {"ANTHROPIC_API_KEY": "secret", "OPENAI_API_KEY": "other"}
    done = user.ask(
        server, Reply("Looking.", "plan", calls), "ok", flags=["--output-format", "json"], env=keys
    )
    request, headers = server.requests[1], server.visits[-1][2]
    assert headers["x-api-key"] == "secret"
    assert "authorization" not in headers
    assert request["cache_control"] == {"type": "ephemeral"}
    assert request["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert request["thinking"] == {"type": "adaptive"}
    assert [message["content"] for message in request["messages"][1:]] == [
        [
            {"type": "thinking", "thinking": "plan", "signature": "signed1"},
            {"type": "text", "text": "Looking."},
            {"type": "tool_use", "id": "c1_0", "name": "Bash", "input": {"command": "echo a"}},
            {"type": "tool_use", "id": "c1_1", "name": "Bash", "input": {"command": "false"}},
        ],
        [
            {"type": "tool_result", "tool_use_id": "c1_0", "content": "a", "is_error": False},
            {"type": "tool_result", "tool_use_id": "c1_1", "content": "Exit code 1", "is_error": True},
        ],
    ]
    assert json.loads(done.stdout)["usage"] == {
        "input_tokens": 200,
        "output_tokens": 20,
        "cached_tokens": 160,
    }


def test_discovery_prefers_qwen_and_sends_strangers_no_prompt_or_key(user, serve, closed_port):
    website, other = serve("website"), serve()
    ollama = serve("ollama", models=["nomic-embed-text", "llama3", "qwen3.5:9b"])
    user.settings(discoveryPorts=[closed_port, website.port, other.port, ollama.port])
    ollama.script = ["ok"]
    done = user.run(
        "-p", "go", "--output-format", "stream-json", env={"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}
    )
    assert done.returncode == 0
    assert json_lines(done.stdout)[0]["model"] == "qwen3.5:9b"
    assert {method for method, _, _ in website.visits + other.visits} == {"GET"}
    assert not any("authorization" in headers for _, _, headers in website.visits + ollama.visits)


def test_discovery_finds_the_server_that_has_the_named_model(user, serve):
    first, second = serve(), serve("ollama", models=["wanted:latest"])
    user.settings(discoveryPorts=[first.port, second.port])
    second.script = ["ok"]
    assert user.run("-p", "go", "--model", "wanted").stdout == "ok\n"
    assert (
        "No running local server has the model 'absent'" in user.run("-p", "go", "--model", "absent").stderr
    )


def test_discovery_never_picks_a_model_that_ollama_relays_to_a_cloud(user, serve):
    ollama, local = serve("ollama"), serve()
    ollama.routes["/api/tags"] = {"models": [{"name": "big:cloud", "remote_host": "https://cloud.invalid"}]}
    user.settings(discoveryPorts=[ollama.port, local.port])
    local.script = ["ok"]
    assert user.run("-p", "go").stdout == "ok\n"
    assert ollama.requests == []


def test_a_proxy_is_not_used_for_loopback(user, server, closed_port):
    assert user.ask(server, "ok", env={"http_proxy": f"http://127.0.0.1:{closed_port}"}).stdout == "ok\n"
