"""Fixtures for the tests of model servers."""

import socket

import pytest

from arreio import Agent
from arreio.providers import retry
from arreio.providers.presets import find_preset

KINDS = {
    "anthropic": "anthropic",
    "ollama": "ollama",
    "ollama-cloud": "ollama",
    "llamacpp": "llama.cpp",
    "vllm": "vllm",
    "lmstudio": "lm-studio",
}


@pytest.fixture
def talk(user, monkeypatch):
    monkeypatch.setattr(retry, "BACK_OFF_SECONDS", (0.001, 0.002, 0.004, 0.008, 0.016))

    def talk(server, *script, **options):
        server.script += script
        if server.kind == "anthropic":
            options |= {"provider": "anthropic", "model": "tiny"}
        with Agent(base_url=server.url, cwd=user.project, **options) as agent:
            return list(agent.stream("go"))

    return talk


@pytest.fixture
def host(user, serve, monkeypatch):
    """A scripted server at a preset's address, with the key `NAME-key` in that preset's variable."""
    monkeypatch.setattr(retry, "BACK_OFF_SECONDS", (0.001, 0.002, 0.004, 0.008, 0.016))
    moved = {}

    def host(name, **facts):
        preset = find_preset(name, {})
        server = serve(KINDS.get(name, "plain"), **facts)
        moved[name] = {"baseUrl": server.url + ("" if preset.protocol == "ollama" else "/v1")}
        user.settings(providers=moved)
        user.environment[preset.key_variable] = f"{name}-key"
        monkeypatch.setenv(preset.key_variable, f"{name}-key")
        return server

    return host


@pytest.fixture
def chat(user):
    """One turn with that model, as its events."""

    def chat(model, prompt="go", **options):
        with Agent(model=model, cwd=user.project, **options) as agent:
            return list(agent.stream(prompt))

    return chat


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
