"""The flags that scripts need: a typed result, limits, a system prompt, MCP servers and `@file`."""

import json
import sys
from pathlib import Path

import pytest

from scripted import Reply, bash, everything

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
SERVERS = {
    "mcpServers": {
        "demo": {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "sdk_server.py"), "1"]}
    }
}


def test_a_typed_result_is_all_that_stdout_holds(user, server):
    done = user.ask(server, "Three.", '```json\n{"n": 3}\n```', flags=["--json-schema", json.dumps(SCHEMA)])
    assert done.stdout == '{"n": 3}\n'


def test_the_json_result_has_the_value_the_changed_files_and_the_duration(user, server):
    user.write(
        "meu esquema.json", b"\xef\xbb\xbf" + json.dumps(SCHEMA, indent=1).replace("\n", "\r\n").encode()
    )
    flags = ["--json-schema", "meu esquema.json", "--output-format", "json"]
    result = json.loads(user.ask(server, bash("touch a"), '{"n": 3}', flags=flags).stdout)
    assert result["structured_output"] == {"n": 3}
    assert result["changed_files"] == ["a"]
    assert result["duration_ms"] > 0


@pytest.mark.parametrize(
    ("script", "flags", "said"),
    [
        (["no"] * 4, ["--json-schema", json.dumps(SCHEMA)], "still does not fit the schema"),
        ([bash("true")], ["--max-tokens", "10"], "(--max-tokens) was reached"),
        ([Reply("a", hang=True)], ["--max-time", "0.5s"], "(--max-time) was reached"),
    ],
)
def test_a_limit_is_exit_10(user, server, script, flags, said):
    done = user.ask(server, *script, flags=flags)
    assert done.returncode == 10
    assert said in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--json-schema", "{"], "--json-schema, line 1"),
        (["--json-schema", "none.json"], "'none.json' is neither"),
        (["--mcp-config", '{"demo": {}}'], "must have the shape"),
        (["--max-time", "soon"], "is no duration"),
    ],
)
def test_a_bad_flag_is_exit_2(user, server, flags, said):
    done = user.ask(server, flags=flags)
    assert done.returncode == 2
    assert said in done.stderr


def test_the_system_prompt_flags(user, server):
    user.ask(server, "ok", flags=["--system-prompt", "One.", "--append-system-prompt", "Two."])
    assert server.requests[0]["messages"][0]["content"].startswith("One.\n\nTwo.")


def test_mcp_config_needs_no_trust(user, server):
    user.write("servers.json", SERVERS)
    user.ask(server, "ok", flags=["--mcp-config", "servers.json"])
    assert "mcp__demo__" in json.dumps(server.requests[0]["tools"])


def test_a_mention_attaches_its_file(user, server):
    user.write("minha ação.md", "o segredo")
    user.ask(server, "ok", prompt="explain @minha\\ ação.md, please")
    assert "o segredo" in everything(server.requests[0])


def test_a_mention_in_piped_text_attaches_nothing(user, server):
    user.write("a.md", "o segredo")
    user.ask(server, "ok", stdin=b"see @a.md")
    assert "o segredo" not in everything(server.requests[0])


def test_a_mention_obeys_deny_rules(user, server):
    user.write("a.md", "o segredo")
    user.ask(server, "ok", prompt="see @a.md", flags=["--deny", "Read(a.md)"])
    assert "o segredo" not in everything(server.requests[0])


def test_only_a_mention_that_looks_like_a_path_is_missed_aloud(user, server):
    done = user.ask(server, "ok", prompt="ask @ana at ana@example.com about @gone.md.")
    missed = [line for line in done.stderr.splitlines() if "attached" in line]
    assert missed == ["· @gone.md is not a file here, so nothing was attached for it."]
