import gc
import os
from contextlib import closing

import pytest
from sites import Site

from arreio import Agent, events
from harness import User, hub_environment, path_with_python
from scripted import ScriptedServer
from terminal import Terminal
from warm import WarmStarter

HUB_ENVIRONMENT = hub_environment()  # Read before any test cleans the environment.
PATH = path_with_python()
gc.set_threshold(50_000)  # At Python's own, collecting the tests is mostly a search for garbage.


@pytest.fixture(scope="session")
def warm():
    with closing(WarmStarter()) as starter:
        yield starter


@pytest.fixture
def user(tmp_path, monkeypatch, warm):
    """Also cleans this process's environment, so that no test can reach a real model or key."""
    user = User(tmp_path.resolve(), warm)
    user.environment["PATH"] = PATH
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in user.environment.items():
        monkeypatch.setenv(name, value)
    return user


@pytest.fixture
def hub():
    return HUB_ENVIRONMENT


@pytest.fixture
def serve():
    servers = []

    def start(kind="llama.cpp", **facts):
        servers.append(ScriptedServer(kind, **facts))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def site():
    opened = []

    def start(pages=None, host="127.0.0.1"):
        opened.append(Site(pages or {"/": "hello"}, host))
        return opened[-1]

    yield start
    for each in opened:
        each.stop()


@pytest.fixture
def start(user, server):
    user.settings(warmStart=False)
    opened = []

    def start(*script, flags=(), ready="· window", **options):
        server.script += script
        opened.append(Terminal(user, *server.flags, *flags, **options))
        opened[-1].shows(ready)
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()
        assert b"Traceback" not in terminal.raw


@pytest.fixture
def agent(user, server):
    with Agent(base_url=server.url, cwd=user.project) as agent:
        yield agent


@pytest.fixture
def attempt(user, server):
    """Plays the replies in a fresh agent. The server's `results` are what the model was told."""

    def attempt(*replies, **options):
        server.script = [*replies, "done"]
        with Agent(base_url=server.url, **{"cwd": user.project} | options) as agent:
            return agent.run("go")

    return attempt


@pytest.fixture
def play(agent, server):
    """Has the model make these replies, and returns the last call's `ToolFinished`."""

    def play(*replies):
        server.script += [*replies, "done"]
        seen = list(agent.stream("go"))
        assert seen[-1].status == "done", seen[-1]
        return [event for event in seen if isinstance(event, events.ToolFinished)][-1]

    return play
