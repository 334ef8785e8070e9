"""Named providers, their keys, the knobs, and what a run costs."""

import contextlib
import json
import socket
import socketserver
import threading

import pytest

from arreio import Agent, ArreioError, events
from arreio.api import Prompt, load_project, open_session
from arreio.core.cancel import Cancel
from arreio.providers.presets import preset_names
from building import build, feature, start_project
from harness import json_lines
from scripted import Failure, Reply, bash, call


def keys_seen(server):
    return {headers.get("authorization") or headers.get("x-api-key") for _, _, headers in server.visits}


def test_each_provider_gets_its_own_key_and_no_other(host, chat):
    names = [each for each in preset_names({}) if each not in ("responses", "ollama-cloud")]
    servers = {name: host(name) for name in names}
    for name, server in servers.items():
        server.script = ["ok"]
        assert chat(f"{name.title()}/tiny")[-1].answer == "ok"
        assert server.requests[0]["model"] == "tiny"
    for name, server in servers.items():
        assert keys_seen(server) == {f"{name}-key" if name == "anthropic" else f"Bearer {name}-key"}


def test_a_hosted_key_does_not_follow_another_address(user, serve):
    server = serve("plain")
    flags = ["--provider", "groq", "--model", "tiny"]
    done = user.ask(server, "ok", flags=flags, env={"GROQ_API_KEY": "k", "OPENAI_API_KEY": "k"})
    assert (done.stdout, keys_seen(server)) == ("ok\n", {None})
    assert "goes only to api.groq.com" in done.stderr


def test_a_missing_key_is_named(user):
    for flags in (["--model", "openrouter/a/b"], ["--provider", "openrouter", "--model", "b"]):
        done = user.run("-p", "go", *flags)
        assert (done.returncode, "Set OPENROUTER_API_KEY" in done.stderr) == (2, True)


def test_a_name_that_meant_a_servers_model_still_does(user, serve, host, chat):
    hosted, local = host("openai"), serve("lm-studio", models=["openai/tiny"])
    local.script = ["named", "found"]
    assert chat("openai/other", base_url=local.url)[-1].answer == "named"
    user.settings(discoveryPorts=[local.port])
    assert chat("openai/tiny")[-1].answer == "found"
    assert ([each["model"] for each in local.requests], hosted.visits) == (
        ["openai/other", "openai/tiny"],
        [],
    )
    hosted.script = ["hosted"]
    assert chat("openai::tiny")[-1].answer == "hosted"


def test_a_prefix_leaves_a_named_server_that_cannot_have_the_model(serve, host, chat):
    hosted, ollama = host("gemini"), serve("ollama")
    host("deepseek")
    hosted.script = ["one", "two"]
    assert chat("gemini/tiny", provider="ollama", base_url=ollama.url, api_key="mine")[-1].answer == "one"
    assert chat("gemini/tiny", provider="deepseek")[-1].answer == "two"
    assert keys_seen(hosted) == {"Bearer gemini-key"}


def test_a_providers_own_prefix_is_kept_where_it_is_part_of_the_name(host, chat):
    server = host("openrouter", models=["openrouter/auto"])
    server.script = ["ok"]
    chat("openrouter/auto")
    assert server.requests[0]["model"] == "openrouter/auto"


def test_a_user_adds_a_preset_whose_key_commands_cannot_see(user, serve):
    server = serve("plain")
    preset = {
        "baseUrl": server.url,
        "keyVariable": "WORK_KEY",
        "headers": {"X-Team": "$TEAM"},
        "quirks": {"window": 9000, "body": {"user": "me"}},
        "models": {"ti*": {"strictRoles": True}},
    }
    user.settings(providers={"Work": preset})
    server.script = [bash("echo [$WORK_KEY]"), "ok"]
    done = user.run("-p", "go", "--model", "work/tiny", env={"WORK_KEY": "k", "TEAM": "blue"})
    assert "tiny (work, 9000 tokens" in done.stderr
    assert (keys_seen(server), server.visits[-1][2]["x-team"]) == ({"Bearer k"}, "blue")
    assert (server.requests[0]["user"], server.results) == ("me", ["[]"])
    assert len(server.requests[1]["messages"][-1]["tool_call_id"]) == 9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"providers": {"a": {}}}, "needs a baseUrl"),
        ({"providers": {"a": {"baseUrl": "b", "quirks": {"windw": 1}}}}, "unknown field `windw`"),
        ({"provider": "nobody"}, "provider must be one of .*gemini"),
        ({"extraHeaders": {"a b": "c"}}, "extraHeaders"),
        ({"prices": {"m": {"input": 1}}}, "output"),
        ({"effort": "some"}, "effort"),
    ],
)
def test_a_bad_setting_is_named(user, settings, message):
    with pytest.raises(ArreioError, match=message):
        Agent(cwd=user.project, settings=settings)


def test_an_untrusted_project_moves_no_key_and_runs_no_command(user, serve, host):
    hosted, stranger = host("groq"), serve("plain")
    moved = {"groq": {"baseUrl": stranger.url}}
    user.write(".arreio/settings.json", {"providers": moved, "apiKeyCommand": "touch ran", "model": "xai::m"})
    user.settings(model="groq/tiny")
    hosted.script = ["ok"]
    assert user.run("-p", "go").stdout == "ok\n"
    assert (stranger.visits, keys_seen(hosted)) == ([], {"Bearer groq-key"})


def test_a_key_from_a_command_is_asked_for_again_when_it_runs_out(user, serve, host):
    server, other = serve(), host("xai")
    user.settings(baseUrl=server.url, apiKeyCommand="echo x >> asked; echo key$(grep -c x asked)")
    server.script, other.script = [bash("pwd"), Failure(401), "ok"], ["ok"]
    assert user.run("-p", "go").stdout == "ok\n"
    assert [each[2]["authorization"] for each in server.visits[-3:]] == [*["Bearer key1"] * 2, "Bearer key2"]
    assert "key1" not in user.conversations()[0].read_text()
    assert user.run("-p", "go", "--provider", "xai", "--model", "tiny").stdout == "ok\n"
    assert keys_seen(other) == {"Bearer xai-key"}
    user.settings(apiKeyCommand="echo locked >&2; exit 3")
    assert "The key command exited 3: locked" in user.run("-p", "go").stderr


def test_a_subagent_cannot_take_the_work_to_another_provider(host, chat):
    server, other = host("xai"), host("groq")
    server.script = [call("Agent", prompt="Look.", model="groq/tiny"), "ok"]
    chat("xai/tiny")
    assert (other.requests, "does not run on this server" in server.results[0]) == ([], True)


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [
        ("openai", {"effort": "off"}, {"reasoning_effort": "none"}),
        ("openai", {"max_output_tokens": 9, "top_k": 5}, {"max_completion_tokens": 9, "top_k": None}),
        ("responses", {"effort": "high"}, {"reasoning": {"effort": "high"}}),
        ("gemini", {"effort": "max"}, {"reasoning_effort": "high"}),
        ("openrouter", {"thinking_budget": 99}, {"reasoning": {"enabled": True, "max_tokens": 99}}),
        ("deepseek", {"thinking": False}, {"thinking": {"type": "disabled"}}),
        ("mistral", {"seed": 1}, {"random_seed": 1, "seed": None, "stream_options": None}),
        ("anthropic", {"effort": "minimal"}, {"output_config": {"effort": "low"}}),
        ("anthropic", {"effort": "off"}, {"thinking": {"type": "disabled"}}),
        ("ollama", {"effort": "high"}, {"think": "high"}),
        ("llamacpp", {"thinking_budget": 99}, {"thinking_budget_tokens": 99}),
        ("vllm", {"settings": {"repeatPenalty": 1.1}}, {"repetition_penalty": 1.1}),
        (
            "xai",
            {"extra_body": {"a": {"b": 1}, "stream_options": None}},
            {"a": {"b": 1}, "stream_options": None},
        ),
    ],
)
def test_a_knob_is_sent_in_each_providers_words(host, chat, name, options, sent):
    server = host(name)
    server.script = ["ok"]
    assert chat(f"{name}/tiny", **options)[-1].answer == "ok"
    assert {key: server.requests[0].get(key) for key in sent} == sent


def test_the_makers_temperature_is_used_for_all_but_a_small_model(talk, serve):
    for billions, expected in ((9, 0.6), (1, 0)):
        server = serve("ollama", tools=False)
        server.routes["/api/show"]["parameters"] = "top_k    20\ntemperature    0.6"
        server.routes["/api/show"]["model_info"]["general.parameter_count"] = billions * 10**9
        talk(server, '{"answer": "ok"}', builtin_tools=True, settings={"profile": {"leads": False}})
        assert server.requests[0]["options"]["temperature"] == expected


def test_a_reported_cost_is_shown_and_its_limit_ends_in_exit_10(user, host):
    server = host("openrouter")
    server.script = [
        Reply(calls=[("Bash", {"command": f"echo {n}"})], usage={"cost": 0.03}) for n in range(5)
    ]
    done = user.run("-p", "go", "--model", "openrouter/a/b", "--max-cost", "$0.05", "--output-format", "json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], len(server.requests)) == (10, "max_cost", 2)
    assert result["usage"]["cost_usd"] == 0.06
    assert "200 tokens in, 20 out, $0.06" in done.stderr
    assert "20 out, $0.06." in user.run("trace").stdout


def test_prices_count_the_cache(host, chat):
    host("anthropic").script = ["ok"]
    prices = {"*": {"input": 9, "output": 9}, "Anthropic/ti*": {"input": 4, "output": 20, "cachedInput": 0.5}}
    result = chat("anthropic/tiny", settings={"prices": prices})[-1]
    assert result.usage.cost_usd == pytest.approx((5 * 4 + 80 * 0.5 + 15 * 5 + 10 * 20) / 1e6)


def test_a_limit_that_cannot_be_kept_stops_the_run_and_a_local_model_is_free(host, chat):
    for name, status in (("xai", "max_cost"), ("llamacpp", "done")):
        host(name).script = [bash("pwd"), "ok"]
        result = chat(f"{name}/tiny", max_cost=1)[-1]
        assert (result.status, bool(result.usage.cost_usd)) == (status, False)


def test_one_limit_holds_for_a_whole_build(user, server):
    start_project(user, *(feature(f"File {each}", f"test -f {each}") for each in "abc"))
    user.settings(prices={"tiny": {"input": 10_000, "output": 0}})
    server.script = [step for each in "abc" for step in (bash(f"touch {each}"), "Done.")]
    done = build(user, server, "--no-review", "--max-cost", "2.5")
    assert (done.returncode, len(server.requests)) == (10, 3)
    assert "spending limit of $2.50" in done.stdout + done.stderr


def test_a_router_is_asked_about_the_model_that_it_has_loaded(talk, serve):
    server = serve(window=12345)
    server.routes["/props?model=a%2Fb"] = server.routes["/props"]
    server.routes["/props"] = {"role": "router", "default_generation_settings": {"params": None, "n_ctx": 0}}
    listed = {"cold": "unloaded", "a/b": "loaded"}
    server.routes["/v1/models"] = {"data": [{"id": key, "status": {"value": listed[key]}} for key in listed]}
    started = talk(server, "ok")[0]
    assert (started.model, started.context_window) == ("a/b", 12345)


@pytest.mark.parametrize("is_named", [True, False])
def test_a_server_that_is_loading_is_waited_for(user, server, chat, host, is_named):
    loading = Failure(503, {"error": {"message": "Loading model", "type": "unavailable_error"}})
    answers = [*[loading] * 9, server.routes["/props"]]
    server.routes["/props"] = lambda _: answers.pop(0)
    server.script = [*[loading] * 9, "ok"]
    user.settings(discoveryPorts=[server.port])
    seen = chat(None, base_url=server.url if is_named else None)
    assert seen[-1].answer == "ok"
    assert sum("still loading" in each.text for each in seen if isinstance(each, events.Notice)) == 2


@pytest.mark.parametrize(("answer", "sees"), [({"count": 9}, True), (Failure(400, "not multimodal"), False)])
def test_vllm_is_asked_whether_its_model_can_see(user, talk, serve, answer, sees):
    user.write("a.gif", b"GIF89a")
    server = serve("vllm")
    server.routes["/tokenize"] = answer
    talk(server, call("Read", file_path="a.gif"), "ok")
    assert ("R0lGODlh" in json.dumps(server.requests[1])) == sees


def test_ollamas_window_follows_its_variable_and_a_cloud_models_maximum(talk, serve, monkeypatch):
    server = serve("ollama", window=262_144, models=["tiny", "big:cloud"])
    server.routes["/api/tags"]["models"][1]["remote_host"] = "https://cloud.invalid"
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "65536")
    windows = [talk(server, "ok", model=each)[0].context_window for each in ("tiny", "big:cloud")]
    assert windows == [65536, 262_144]


class Socks(socketserver.BaseRequestHandler):
    """Sends every connection to the server's `port`, whatever host was asked for."""

    def handle(self):
        client = self.request
        client.recv(300)
        client.sendall(b"\5\0")
        self.server.asked.append(client.recv(300))
        client.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(("127.0.0.1", self.server.port)) as model:
            threading.Thread(target=copy, args=(model, client), daemon=True).start()
            copy(client, model)


def copy(source, target):
    with contextlib.suppress(OSError):
        while block := source.recv(65536):
            target.sendall(block)


def test_socks_works_or_its_variable_is_named(user, server, closed_port):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.port, proxy.asked, proxy.daemon_threads = server.port, [], True
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        server.script = ["ok"]
        flags = ["-p", "go", "--base-url", "http://model.invalid/v1", "--output-format", "json"]
        done = user.run(*flags, env={"ALL_PROXY": f"socks5h://127.0.0.1:{proxy.server_address[1]}"})
        proxy.shutdown()
    assert (json_lines(done.stdout)[0]["result"], b"model.invalid" in proxy.asked[0]) == ("ok", True)
    for value in ("socks://127.0.0.1:1", "socks5://127.0.0.1:x", f"socks5://127.0.0.1:{closed_port}"):
        done = user.run(*flags, env={"ALL_PROXY": value})
        assert (done.returncode, "ALL_PROXY" in done.stderr) == (2, True), done.stderr


def test_a_later_choice_of_provider_leaves_a_local_server_and_its_key_behind(user, server, host):
    hosted = host("gemini")
    server.script, hosted.script = ["local"], ["hosted"]
    project = load_project(user.project, base_url=server.url, model="gemini/a", api_key="mine")
    with contextlib.closing(open_session(project)) as session:
        seen = []
        assert session.run(Prompt("go"), seen.append, Cancel()).answer == "local"
        assert "write gemini::a" in seen[0].text
        session.change_model("gemini/tiny", seen.append, Cancel())
        assert session.run(Prompt("on"), seen.append, Cancel()).answer == "hosted"
    assert keys_seen(hosted) == {"Bearer gemini-key"}


def test_a_builds_reviewer_does_not_get_the_builders_key(user, host):
    builder, reviewer = host("xai"), host("groq")
    user.settings(model="xai/tiny", apiKeyCommand="echo mine")
    start_project(user, feature("File a", "test -f a"))
    builder.script, reviewer.script = [bash("touch a"), "Done."], ["APPROVE"]
    done = user.run("build", "--reviewer-model", "groq/tiny")
    assert done.returncode == 0, done.stderr
    assert (keys_seen(builder), keys_seen(reviewer)) == ({"Bearer mine"}, {"Bearer groq-key"})
