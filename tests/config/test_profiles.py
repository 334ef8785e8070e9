"""Choosing a profile, and overriding its fields."""

import pytest

from arreio.config.profiles import choose_profile, is_small
from arreio.core.model import ModelInfo
from scripted import everything


def test_the_shipped_profiles_differ():
    small, constrained, full = (
        choose_profile(False, "grammar", name) for name in ("small", "constrained", "full")
    )
    assert small != constrained
    assert small != full
    assert constrained != full


@pytest.mark.parametrize(
    ("name", "billions", "expected"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", None, True),
        ("gemma3:1b", None, True),
        ("gemma3:270m", None, True),
        ("Qwen3.5-2B", None, True),
        ("gemma3:12b", None, False),
        ("Llama-3.1-70B-1M", None, False),
        ("Qwen3-30B-A3B", None, False),
        ("my-model", 1.9, True),
        ("smollm-merge", 14, False),
    ],
)
def test_a_model_is_small_by_its_weights_and_only_then_by_its_name(name, billions, expected):
    assert is_small(ModelInfo("llama.cpp", name, 8192, billions=billions)) == expected


@pytest.mark.parametrize(
    ("is_for_small", "mode", "expected"),
    [
        (True, "grammar", "small"),
        (True, "native", "small"),
        (False, "grammar", "constrained"),
        (False, "text", "full"),
    ],
)
def test_the_profile_follows_the_model(is_for_small, mode, expected):
    assert choose_profile(is_for_small, mode, None) == choose_profile(False, mode, expected)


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
