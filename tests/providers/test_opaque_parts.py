"""What a provider wants back goes back, to that provider only, and only while it is valid."""

import json

import pytest

from arreio import Agent
from arreio.api import Prompt, load_project, open_session
from arreio.core.cancel import Cancel
from scripted import Raw, Reply, bash, chunk, delta

PWD = [("Bash", {"command": "pwd"})]
SIGNATURE = {"extra_content": {"google": {"thought_signature": "signed1"}}}
DETAILS = [
    {"type": "reasoning.text", "text": "A pl", "index": 0, "format": "anthropic-claude-v1"},
    {"type": "reasoning.text", "text": "an.", "index": 0},
    {"type": "reasoning.text", "signature": "signed1", "index": 0},
    {"type": "reasoning.encrypted", "data": "AA==", "index": 1},
    {"type": "reasoning.encrypted", "data": "BB==", "index": 1},
]
SIGNED = {
    "gemini/tiny": Reply(calls=PWD, on_call=SIGNATURE),
    "openrouter/anthropic/tiny": Reply(calls=PWD, deltas=[{"reasoning_details": [each]} for each in DETAILS]),
    "openai/gpt-5.6": Reply(thinking="A plan.", calls=PWD),
    "anthropic/tiny": Reply(thinking="A plan.", calls=PWD),
}


def replies(request):
    return [each for each in request["messages"] if each["role"] == "assistant"]


@pytest.mark.parametrize("model", SIGNED)
def test_a_signature_returns_after_resuming_and_never_reaches_another_model(user, host, chat, model):
    server, other = host(model.partition("/")[0]), host("xai")
    server.script, other.script = [SIGNED[model], "one", "two", "four"], ["three"]
    for name in (model, model, "xai/tiny", f"{model}-mini"):
        assert chat(name, resume=bool(user.conversations()))[-1].status == "done"
    assert ["signed1" in json.dumps(each) for each in server.requests] == [False, True, True, False]
    assert "signed1" not in json.dumps(other.requests)
    assert "A plan." not in json.dumps(other.requests)
    rebuilt = [user.run("trace", "--request", str(number)).stdout for number in (3, 5)]
    assert [json.loads(each) for each in rebuilt] == server.requests[2:]


def test_details_go_back_joined_and_in_order(host, chat):
    server = host("openrouter")
    server.script = [SIGNED["openrouter/anthropic/tiny"], "ok"]
    chat("openrouter/anthropic/tiny")
    joined = DETAILS[0] | {"text": "A plan.", "signature": "signed1"}
    assert replies(server.requests[1])[0]["reasoning_details"] == [joined, *DETAILS[3:]]
    assert server.requests[0]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize("model", ["anthropic/tiny", "openrouter/anthropic/tiny"])
def test_bound_thinking_is_dropped_when_the_instructions_change(user, host, chat, model):
    server = host(model.partition("/")[0])
    server.script = [SIGNED[model], "one", SIGNED[model], "two"]
    chat(model)
    user.write("CLAUDE.md", "Be kind.")
    chat(model, resume=True)
    assert [json.dumps(each).count('"signed') for each in server.requests] == [0, 1, 0, 1]


def test_bound_thinking_is_dropped_when_old_results_are_removed(host, chat):
    server = host("anthropic")
    steps = [Reply(thinking="On.", calls=[("Bash", {"command": f"seq {900 + n}"})]) for n in range(9)]
    server.script = [*steps, "ok"]
    assert chat("anthropic/tiny")[-1].status == "done"
    seen = {}
    for number, request in enumerate(server.requests, 1):
        seen[f"signed{number}"] = request["messages"]
        for at, message in enumerate(request["messages"]):
            for block in (each for each in message["content"] if each["type"] == "thinking"):
                assert request["messages"][:at] == seen[block["signature"]]
    assert "Removed to fit" in json.dumps(server.requests[-1])


def test_calls_that_gemini_did_not_write_are_marked_for_it(user, host):
    first, gemini = host("xai"), host("gemini")
    first.script, gemini.script = [Reply(calls=PWD * 2), "one"], ["two"]
    session = open_session(load_project(user.project, model="xai/tiny"))
    session.run(Prompt("go"), lambda _: None, Cancel())
    session.change_model("gemini/tiny", lambda _: None, Cancel())
    assert session.run(Prompt("on"), lambda _: None, Cancel()).answer == "two"
    session.close()
    marked, unmarked = replies(gemini.requests[0])[0]["tool_calls"]
    assert marked["extra_content"] == {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert "extra_content" not in unmarked


def test_deepseek_gets_reasoning_content_even_when_empty_and_groq_never(host, chat):
    for name, expected in (("deepseek", ["", "A plan."]), ("groq", [None, None])):
        server = host(name)
        server.script = [bash("true"), Reply(thinking="A plan.", calls=PWD), "ok"]
        chat(f"{name}/tiny")
        assert [each.get("reasoning_content") for each in replies(server.requests[2])] == expected


def test_content_may_come_in_parts_and_its_thinking_goes_back_so(user, host):
    server = host("mistral")
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    parts = [delta(content=[thought]), delta(content=[{"type": "text", "text": "Ol"}]), delta(content="á")]
    server.script = [Raw([*parts, chunk({"index": 0, "finish_reason": "stop"})]), "ok"]
    with Agent(model="mistral/tiny", cwd=user.project) as agent:
        assert agent.run("go").answer == "Olá"
        agent.run("on")
    assert replies(server.requests[1])[0]["content"] == [thought, {"type": "text", "text": "Olá"}]


def test_responses_are_stateless_and_reasoning_keeps_its_place(host, chat):
    server = host("openai")
    server.script = [Reply("Looking.", "A plan.", PWD), Reply(thinking="Cut.", finish="length"), "ok"]
    result = chat("openai/gpt-5.6")[-1]
    request = server.requests[-1]
    assert (request["store"], request["include"]) == (False, ["reasoning.encrypted_content"])
    assert [(each["type"], each.get("id")) for each in request["input"][1:]] == [
        ("reasoning", "rs_1"),
        ("message", "msg_1"),
        ("function_call", "fc_1_0"),
        ("function_call_output", None),
        ("message", None),
        ("message", None),
    ]
    assert result.usage.cached_tokens == 240
