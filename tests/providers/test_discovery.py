"""Finding a server that is already running."""

from harness import json_lines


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
