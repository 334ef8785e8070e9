"""The embedded server, with a real model: SmolLM2-135M, downloaded once into the hub's cache."""

import json
import urllib.error
import urllib.request

import pytest

from harness import json_lines, wait_until

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def post(url, body, key=None):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def servers(user):
    return [
        json.loads(path.read_text()) for path in user.home.glob(".local/state/arreio/servers/*/server.json")
    ]


def test_a_real_model_is_converted_once_and_stays_warm(user, hub):
    user.settings(maxOutputTokens=48, profile={"leads": False})
    ask = ["-p", "which dir am i in?", "--max-turns", "1", "--output-format", "stream-json", "--model"]
    first = json_lines(user.run(*ask, SMALL, env=hub, timeout=400).stdout)
    by_type = {event["type"]: event for event in first}
    assert by_type["result"]["status"] == "max_turns", by_type["result"]
    assert by_type["run_started"]["context_window"] == 8192
    assert by_type["run_started"]["tool_mode"] == "grammar"
    assert by_type["progress"]["done"] == by_type["progress"]["total"]
    assert by_type["tool_started"]["name"] in ("Bash", "Read", "Write", "Edit", "Glob", "Grep")
    assert by_type["result"]["usage"]["input_tokens"] <= 900

    (running,) = servers(user)
    assert running["url"].startswith("http://127.0.0.1:")
    question = {"prompt": "The capital of France is", "n_predict": 3, "temperature": 0}
    with pytest.raises(urllib.error.HTTPError, match="401"):
        post(f"{running['url']}/completion", question)
    second = json_lines(user.run(*ask, SMALL).stdout)
    assert servers(user) == [running]
    assert second[0]["type"] == "run_started"
    assert second[-1]["usage"]["cached_tokens"] > 100
    assert "Paris" in post(f"{running['url']}/completion", question, running["key"])["content"]
    assert user.run("models").stdout.split()[::3] == [SMALL, "running"]
    assert user.run("models", "stop").stdout == f"Stopped {SMALL}.\n"


def test_a_gguf_runs_in_place_whatever_its_name_and_leaves_when_idle(user, tiny):
    (user.project / "meu modelo.GGUF").symlink_to(tiny)
    user.settings(embeddedIdleSeconds=1, maxOutputTokens=4)
    flags = ["--max-turns", "1", "--output-format", "json", "--model", "meu modelo.GGUF"]
    assert json.loads(user.run("-p", "go", *flags).stdout)["status"] == "max_turns"
    wait_until(lambda: "running" not in user.run("models", "list").stdout)


@pytest.mark.parametrize(
    ("files", "model", "message"),
    [
        ({}, "absent.gguf", "is not a GGUF file, a safetensors folder or"),
        ({"a.gguf": "text"}, "a.gguf", "is not a GGUF file."),
        ({"a.gguf": "GGUF and nothing more"}, "a.gguf", "llama.cpp could not load"),
        ({"m/config.json": {"architectures": ["GPT2Model"]}}, "m", "Only Llama-family"),
        ({"m/config.json": {"architectures": ["LlamaForCausalLM"]}}, "m", "damaged or unusual"),
        ({"m/config.json": "{"}, "m", "not valid JSON"),
    ],
)
def test_a_bad_model_is_exit_2_with_the_cause(user, files, model, message):
    for name, content in files.items():
        user.write(name, content)
    user.write("numpy.py", "raise SystemExit('a project file shadowed a library')")
    done = user.run("-p", "go", "--model", model)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr
