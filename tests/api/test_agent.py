"""The public Python API."""

import threading
from dataclasses import dataclass
from typing import Literal

import pytest

import arreio
from arreio import Agent, ArreioError, ToolError, events, tool
from scripted import Failure, Reply, call


@pytest.fixture
def with_tools(user, server):
    return lambda *tools: Agent(base_url=server.url, cwd=user.project, tools=tools, builtin_tools=False)


def test_the_public_names():
    assert arreio.__all__ == [
        "Agent",
        "ArreioError",
        "Result",
        "ToolError",
        "__version__",
        "events",
        "tool",
        "verdicts",
    ]
    assert all(getattr(arreio, name) for name in arreio.__all__)


def test_a_typed_function_is_a_tool(with_tools, server, capfd):
    @dataclass
    class Place:
        city: str

    def forecast(place: Place, days: int = 1, unit: Literal["C", "F"] | None = None) -> dict:
        """Forecast the weather."""
        return {"city": place.city, "days": days, "unit": unit}

    server.script = [call("forecast", place={"city": "São Paulo"}), "Sol."]
    with with_tools(forecast) as agent:
        assert agent.run("tempo?").answer == "Sol."
    place = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    properties = {"place": place, "days": {"type": "integer"}, "unit": {"type": "string", "enum": ["C", "F"]}}
    assert [each["function"] for each in server.requests[0]["tools"]] == [
        {
            "name": "forecast",
            "description": "Forecast the weather.",
            "parameters": {"type": "object", "properties": properties, "required": ["place"]},
        }
    ]
    assert server.results == ['{"city":"São Paulo","days":1,"unit":null}']
    assert capfd.readouterr() == ("", "")


def test_a_failing_tool_fails_the_call_and_not_the_run(with_tools, server):
    async def divide(by: int) -> float:
        if by < 0:
            raise ToolError("Use a positive number.")
        return 1 / by

    server.script = [*(call("divide", by=by) for by in (2, -1, 0)), "ok"]
    with with_tools(divide) as agent:
        agent.run("go")
    assert server.results == [
        "0.5",
        "Use a positive number.",
        "divide failed: ZeroDivisionError: division by zero",
    ]


def test_a_function_that_cannot_be_a_tool_is_refused_at_once():
    def untyped(x): ...
    def variadic(*x: int): ...

    for function in (untyped, variadic, lambda: 1):
        with pytest.raises(ArreioError):
            tool(function)


def test_read_only_calls_run_side_by_side_and_others_keep_their_place(with_tools, server):
    both_inside = threading.Barrier(2, timeout=20)
    changes = []

    @tool(read_only=True)
    def look(n: int) -> str:
        both_inside.wait()
        return f"{n} after {len(changes)}"

    def change() -> str:
        changes.append(1)
        return "changed"

    looks = [("look", {"n": n}) for n in range(4)]
    server.script = [Reply(calls=[*looks[:2], ("change", {}), *looks[2:]]), "ok"]
    with with_tools(look, change) as agent:
        agent.run("go")
    assert server.results == ["0 after 0", "1 after 0", "changed", "2 after 1", "3 after 1"]


def test_leaving_the_stream_abandons_a_stuck_tool_and_the_conversation_goes_on(with_tools, server):
    entered, release = threading.Event(), threading.Event()

    def stuck() -> str:
        entered.set()
        release.wait(60)
        return "late"

    server.script = [call("stuck"), "ok"]
    with with_tools(stuck) as agent:
        for event in agent.stream("go"):
            if isinstance(event, events.ToolStarted):
                with pytest.raises(ArreioError, match="already running"):
                    agent.run("at the same time")
                entered.wait(20)
                break
        assert agent.run("again").answer == "ok"
    release.set()
    assert server.results[0].startswith("Interrupted while running")


def test_text_arrives_before_the_reply_ends(agent, server):
    server.script = [Reply("First words", hang=True)]
    for event in agent.stream("go"):
        if isinstance(event, events.TextDelta):
            agent.interrupt()
    assert event.status == "interrupted"
    assert event.exit_code == 130


def test_run_raises_on_an_error(agent, server):
    server.script = [Failure(400, "no")]
    with pytest.raises(ArreioError, match="answered 400"):
        agent.run("go")
