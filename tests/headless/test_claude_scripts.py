"""Scripts that were written for `claude -p`."""

import json

from harness import json_lines
from scripted import Reply, bash, call, everything

UUID = "0b7e2a52-6f1c-4c0e-9a53-1d2f3a4b5c6d"


def tool_names(request):
    return [each["function"]["name"] for each in request.get("tools", ())]


def test_what_allowed_tools_does_not_name_is_refused(user, server):
    user.settings(permissions={})
    flags = [
        "--allowedTools",
        "Read,Bash(touch a *)",
        "Grep",
        "--disallowedTools",
        "Glob",
        "--output-format",
        "json",
    ]
    done = user.ask(server, bash("touch a"), bash("touch b"), "ok", flags=flags)
    result = json.loads(done.stdout)
    assert done.returncode == 0
    assert [each.name for each in user.project.iterdir()] == ["a"]
    assert [each["tool_input"] for each in result["permission_denials"]] == [{"command": "touch b"}]
    assert "Glob" not in tool_names(server.requests[0])


def test_the_stream_has_claude_codes_shape(user, server):
    script = [Reply("Looking.", "hm", [("Glob", {"pattern": "*"})]), "None."]
    done = user.ask(server, *script, flags=["--output-format", "stream-json", "--verbose"])
    opening, *middle, result = json_lines(done.stdout)
    blocks = [each["message"]["content"][0] for each in middle]
    assert (opening["type"], opening["subtype"], opening["model"]) == ("system", "init", "tiny")
    assert [each["type"] for each in blocks] == ["thinking", "text", "tool_use", "tool_result", "text"]
    assert blocks[3]["tool_use_id"] == blocks[2]["id"]
    assert {key: result[key] for key in ("type", "subtype", "is_error", "result", "total_cost_usd")} == {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "result": "None.",
        "total_cost_usd": 0,
    }
    assert {each["session_id"] for each in (opening, *middle, result)} == {user.conversations()[0].stem}


def test_messages_come_in_and_partial_text_goes_out(user, server):
    server.script = ["The first answer.", "The second."]
    contents = ["one", [{"type": "text", "text": "two"}]]
    lines = "".join(
        json.dumps({"type": "user", "message": {"role": "user", "content": each}}) + "\n" for each in contents
    )
    flags = ["--input-format", "stream-json", "--output-format", "stream-json", "--include-partial-messages"]
    messages = json_lines(user.run("-p", *server.flags, *flags, stdin=lines.encode()).stdout)
    deltas = [each["event"]["delta"]["text"] for each in messages if "delta" in each.get("event", ())]
    assert "".join(deltas) == "The first answer.The second."
    assert [each["result"] for each in messages if each["type"] == "result"] == [
        "The first answer.",
        "The second.",
    ]


def test_a_limit_is_an_error_with_its_subtype(user, server):
    done = user.ask(server, bash("true"), flags=["--max-turns", "1", "--output-format", "json"])
    assert json.loads(done.stdout)["subtype"] == "error_max_turns"


def test_a_conversation_can_be_named_forked_and_forgotten(user, server):
    user.ask(server, "first", flags=["--session-id", UUID])
    (original,) = user.conversations()
    before = original.read_bytes()
    assert original.stem == UUID
    assert "already" in user.ask(server, flags=["--session-id", UUID]).stderr
    user.ask(server, "second", flags=["--resume", UUID, "--fork-session", "--no-session-persistence"])
    assert "first" in everything(server.requests[-1])
    assert {each: each.read_bytes() for each in user.conversations()} == {original: before}


def test_the_run_can_choose_its_agent_tools_and_prompt(user, server):
    agents = json.dumps(
        {"reader": {"description": "Reads", "prompt": "You only read.", "tools": ["Read", "Grep"]}}
    )
    flags = ["--agents", agents, "--agent", "reader", "--tools", "Read,Bash", "--model", "sonnet"]
    flags += ["--append-system-prompt-file", str(user.write("more é.txt", "\ufeffBe kind.\r\n"))]
    user.ask(server, call("Bash", command="touch a"), "ok", flags=flags)
    assert server.requests[0]["messages"][0]["content"].startswith("You only read.\n\nBe kind.")
    assert server.requests[0]["model"] == "tiny"
    assert tool_names(server.requests[0]) == ["Read"]
    assert server.results[0].startswith("There is no tool Bash")


def test_a_bare_run_loads_nothing_of_the_set_up(user, server):
    user.write("CLAUDE.md", "FROM THE FILE")
    user.settings(hooks={"SessionStart": [{"hooks": [{"command": "echo FROM THE HOOK"}]}]})
    user.ask(server, "ok", flags=["--bare", "--settings", '{"appendSystemPrompt": "FROM THE FLAG"}'])
    assert everything(server.requests[0]).count("FROM THE") == 1
