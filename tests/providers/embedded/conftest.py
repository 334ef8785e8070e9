"""Fixtures for the embedded server."""

import pytest

from arreio import Agent
from arreio.providers.embedded import daemon, store
from arreio.providers.embedded.convert import convert
from model_hub import ModelHub, tiny_model, write_model


def _stop_servers():
    for folder in daemon.running_servers():
        daemon.stop(folder)


@pytest.fixture(autouse=True)
def stop(user):
    yield _stop_servers
    _stop_servers()


@pytest.fixture
def model_hub():
    hub = ModelHub()
    yield hub
    hub.shutdown()
    hub.server_close()


@pytest.fixture
def tiny(user):
    """The tiny model's GGUF, ready to run."""
    path = user.home / "tiny.gguf"
    convert(write_model(user.home / "tiny", tiny_model()), path, "Q4_0", lambda _: None)
    store.save(store.StoredModel(str(path), str(path), source_stamp=store.stamp(str(path))))
    return path


@pytest.fixture
def ask(user, tiny):
    """One step of the tiny model, whose every byte is a token. Returns the events."""

    def ask(prompt="go", system_prompt="Be brief. " * 100, **options):
        limits = {"max_turns": 1, "max_output_tokens": 4, "builtin_tools": False, "temperature": 0}
        with Agent(
            model=str(tiny), cwd=user.project, system_prompt=system_prompt, **limits | options
        ) as agent:
            return list(agent.stream(prompt))

    return ask
