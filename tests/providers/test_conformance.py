"""One suite for every provider. ARREIO_TEST_SERVER, with an `Agent`'s arguments as JSON, adds a real one."""

import json
import os
from types import SimpleNamespace

import pytest

from arreio import Agent, events
from arreio.providers.presets import preset_names
from scripted import Failure, Reply, call

REAL = os.environ.get("ARREIO_TEST_SERVER")
CACHED = {"prompt_tokens_details": {"cached_tokens": 80}}
TOO_LONG = Failure(400, {"error": {"message": "prompt is too long"}})
ASK = "Call get_code for the door named north, and tell me the code."


@pytest.fixture(params=[*preset_names({}), *(["real"] if REAL else [])])
def provider(request, user, host):
    """A real server has no use for the script."""
    if request.param == "real":
        server, options = SimpleNamespace(), json.loads(REAL)
    else:
        server, options = host(request.param), {"model": f"{request.param}/tiny"}
    server.doors = []

    def get_code(door: str) -> str:
        """Get the code of a door."""
        server.doors.append(door)
        return "4729"

    def agent(*script, **more):
        server.script = list(script)
        given = {"tools": [get_code], "allow": ["get_code"], "builtin_tools": False, "max_turns": 4}
        return Agent(cwd=user.project, system_prompt="Be brief.", **given | options | more)

    server.agent, server.options = agent, options
    return server


def test_an_answer_is_streamed_and_counted(provider):
    with provider.agent("Paris, of course.", tools=[]) as agent:
        seen = list(agent.stream("What is the capital of France?"))
    result = seen[-1]
    assert (result.status, "Paris" in result.answer) == ("done", True), result
    assert (
        "".join(each.text for each in seen if isinstance(each, events.TextDelta)).strip()
        == result.answer.strip()
    )
    assert min(result.usage.input_tokens, result.usage.output_tokens) > 0


def test_a_call_runs_its_result_is_read_and_the_prefix_is_cached(provider):
    first = Reply(thinking="A door.", calls=[("get_code", {"door": "north"})])
    with provider.agent(first, Reply("It is 4729.", usage=CACHED)) as agent:
        result = agent.run(ASK)
    assert (provider.doors[:1], "4729" in result.answer) == (["north"], True), result
    is_ollama = "ollama" in f"{provider.options.get('provider')} {provider.options['model']}"
    assert is_ollama or result.usage.cached_tokens > 0


def test_a_conversation_resumes_with_its_calls(provider):
    with provider.agent(call("get_code", door="north"), "It is 4729.") as agent:
        agent.run(ASK)

    def recall(request):
        return "4729" if "4729" in json.dumps(request) else "Forgotten."

    with provider.agent(recall, resume=True) as agent:
        assert "4729" in agent.run("Tell me that code again.").answer


def test_a_reply_at_the_limit_is_not_an_answer(provider):
    with provider.agent(Reply("Once", finish="length"), tools=[], max_output_tokens=16, max_turns=1) as agent:
        assert agent.run("Write a story of 500 words.").status == "max_turns"


def test_an_interrupted_reply_leaves_the_conversation_usable(provider):
    with provider.agent(Reply("Once upon a time there was", hang=True), "Paris.", tools=[]) as agent:
        for event in agent.stream("Write a story of 500 words."):
            if isinstance(event, events.TextDelta | events.ThinkingDelta):
                agent.interrupt()
        assert event.status == "interrupted"
        assert "Paris" in agent.run("Forget the story. What is the capital of France?").answer


def test_the_doctor_tries_a_call_a_second_step_the_cache_and_an_overflow(user, provider):
    provider.script = [call("get_code", door="north"), Reply("4729", usage=CACHED), TOO_LONG]
    user.write("options.json", provider.options)
    done = user.run("doctor", "--json", "--settings", "options.json", timeout=1000)
    found = {each["check"]: each["status"] for each in json.loads(done.stdout)}
    checks = ["call", "second step", "cache", "overflow"]
    assert [found.get(each) for each in checks] == ["ok"] * 4, done.stdout
    assert user.conversations() == []
