import json

import pytest

from arreio import Agent
from harness import path_with_python


@pytest.fixture
def server(serve):
    return serve(weights=10**9)


@pytest.fixture
def led(user, server, monkeypatch):
    """Has a small model sort the request as `kind`, and then make these replies."""
    monkeypatch.setenv("PATH", path_with_python())

    def led(request, kind, *replies, **options):
        server.script = [json.dumps(kind), *replies]
        with Agent(base_url=server.url, cwd=user.project, **options) as agent:
            return agent.run(request)

    return led
