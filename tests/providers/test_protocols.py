"""Each protocol: what is learnt from the server, and what is sent to it."""

import json
from itertools import pairwise

import pytest

from scripted import Raw, Reply, bash, call

PNG = b"\x89PNG\r\n\x1a\n"
PROTOCOLS = ["llama.cpp", "ollama", "anthropic"]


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


@pytest.mark.parametrize(
    "marks",
    [
        [{}, {}],
        [{"index": 0}] * 2,
        [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}],
        [{"index": 0, "id": "a"}] * 2,
    ],
)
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
    assert request["thinking"] == {"type": "adaptive", "display": "summarized"}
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
