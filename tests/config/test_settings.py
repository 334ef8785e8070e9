"""Where settings come from, and files as people save them."""

import pytest

from arreio import ArreioError
from scripted import bash


def test_flags_beat_the_environment_then_the_project_then_the_user(user, server):
    def model_used(*flags, **env):
        user.ask(server, "ok", flags=flags, env=env)
        return server.requests[-1]["model"]

    user.settings(model="user")
    assert model_used() == "user"
    user.write(".arreio/settings.json", {"model": "project"})
    assert model_used(ARREIO_MODEL="") == "project"
    assert model_used(ARREIO_MODEL="environment") == "environment"
    assert model_used("--model", "flag", ARREIO_MODEL="environment") == "flag"


def test_a_provider_takes_only_its_own_address(user, serve):
    other, ollama = serve(), serve("ollama")
    ollama.script = ["ok"]
    env = {"OPENAI_BASE_URL": other.url, "OLLAMA_HOST": f":{ollama.port}"}
    assert user.run("-p", "go", "--provider", "Ollama", env=env).stdout == "ok\n"
    assert "ANTHROPIC_API_KEY" in user.run("-p", "go", "--provider", "anthropic", env=env).stderr
    assert other.visits == []


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{\r\n\r\n"toolMode": "text"\r\n}\r\n'.encode(),
        '{"toolMode": "text"}'.encode("utf-16"),
        b'{"tool_mode": " Text ", "model": null, "contextWindow": "4096", "maxTurns": 9.0}',
    ],
)
def test_a_file_as_people_save_it(user, server, content):
    user.write(".arreio/settings.json", content)
    assert "text tools" in user.ask(server, "ok").stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n"model": "a",\n// note\n}', "line 3"),
        (b"[]", "must hold a JSON object"),
        (b'{"contextWindow": "8k"}', "contextWindow"),
        (b'{"model": "\xf1"}', "not UTF-8"),
        (b"[" * 100_000, "nests too deeply"),
        (b" " * 1_000_001, "over 1 MB"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_named_with_the_cause(user, server, content, message):
    path = user.write(".arreio/settings.json", content)
    done = user.ask(server)
    assert done.returncode == 2
    assert str(path) in done.stderr
    assert message in done.stderr


def test_an_unknown_key_is_only_a_warning(user, server):
    user.write(".arreio/settings.json", {"modle": "x"})
    done = user.ask(server, "ok")
    assert done.returncode == 0
    assert "setting 'modle' (Arreio has no such setting)" in done.stderr


def test_unsupported_settings_get_one_warning_and_a_broken_hook_is_an_error(user, server, attempt):
    hooks = {"TeammateIdle": [{"hooks": []}], "Stop": [{"matcher": "bash", "hooks": [{"command": "true"}]}]}
    user.write("../home/.claude/settings.json", {"theme": "dark", "hooks": hooks})
    (warning,) = [
        line for line in user.ask(server, bash("true"), "ok").stderr.splitlines() if "unsupported" in line
    ]
    for name in ("theme", "TeammateIdle", "never matches Bash"):
        assert name in warning
    user.settings(hooks={"PreToolUse": [{"matcher": "(", "hooks": [{"command": "true"}]}]})
    with pytest.raises(ArreioError, match=r"settings\.json: hooks\.PreToolUse is malformed"):
        attempt()
