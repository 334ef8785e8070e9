"""Choosing a profile, and overriding its fields."""

import pytest

from arreio.config.profiles import choose_profile
from scripted import everything


def test_the_shipped_profiles_differ():
    small, constrained, full = (
        choose_profile("", "grammar", name) for name in ("small", "constrained", "full")
    )
    assert small != constrained
    assert small != full
    assert constrained != full


@pytest.mark.parametrize(
    ("model", "mode", "expected"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "grammar", "small"),
        ("gemma3:1b", "grammar", "small"),
        ("gemma3:270m", "grammar", "small"),
        ("gemma3:12b", "grammar", "constrained"),
        ("Llama-3.1-70B-1M", "grammar", "constrained"),
        ("Qwen3-30B-A2B", "grammar", "constrained"),
        ("qwen3:1.7b", "native", "full"),
        ("gemma3:1b", "text", "full"),
    ],
)
def test_the_profile_follows_the_model(model, mode, expected):
    assert choose_profile(model, mode, None) == choose_profile("", mode, expected)


def test_settings_override_single_fields_and_bad_ones_are_named(user, server):
    user.settings(profile={"unlisted": ["WebFetch", "Agent"], "system": "Be terse."})
    user.ask(server, "Done.")
    assert len(server.requests[0]["tools"]) == 7
    assert everything(server.requests[0])[:9] == "Be terse."
    for value, message in [({"retry": 1}, "unknown field `retry`"), ("tiny", "Choose from: small")]:
        user.settings(profile=value)
        done = user.ask(server)
        assert done.returncode == 2
        assert message in done.stderr
