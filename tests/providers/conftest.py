"""Fixtures for the tests of model servers."""

import socket

import pytest

from arreio import Agent
from arreio.providers import retry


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
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
