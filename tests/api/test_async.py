"""`arun` and `astream`."""

import asyncio
import contextvars
import threading

import pytest

from arreio import Agent, ArreioError, events
from harness import is_running, unique_sleep, wait_until
from scripted import Failure, Reply, bash, call


def test_arun_gives_the_result(user, server):
    async def main():
        async with Agent(base_url=server.url, cwd=user.project) as agent:
            return await agent.arun("go")

    server.script = [bash("echo é"), "done"]
    assert asyncio.run(main()).answer == "done"
    assert server.results == ["é"]


def test_arun_raises_on_an_error(agent, server):
    server.script = [Failure(400, "no")]
    with pytest.raises(ArreioError, match="answered 400"):
        asyncio.run(agent.arun("go"))


def test_astream_yields_the_same_events_as_stream(agent, server):
    async def main():
        return [type(event) async for event in agent.astream("go")]

    server.script = ["same", "same"]
    assert asyncio.run(main()) == [type(event) for event in agent.stream("go")]


def test_cancelling_the_task_stops_the_command_and_the_conversation_goes_on(agent, server):
    sleep = unique_sleep()

    async def main():
        task = asyncio.create_task(agent.arun("go"))
        await asyncio.to_thread(wait_until, lambda: is_running(sleep))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not is_running(sleep)
        return await agent.arun("again")

    server.script = [bash(sleep), "ok"]
    assert asyncio.run(main()).answer == "ok"


def test_leaving_astream_lets_the_next_run_start_at_once(agent, server):
    async def main():
        async for event in agent.astream("go"):
            if isinstance(event, events.TextDelta):
                break
        return await agent.arun("again")

    server.script = [Reply("First words", hang=True), "ok"]
    assert asyncio.run(main()).answer == "ok"


def test_an_approval_can_wait_for_other_async_work(user, server):
    async def main():
        async with Agent(base_url=server.url, cwd=user.project, permission_mode="default") as agent:
            async for event in agent.astream("go"):
                if isinstance(event, events.ApprovalRequested):
                    await asyncio.sleep(0.05)
                    agent.answer(event, "once")

    server.script = [call("Write", file_path="a", content="x"), "ok"]
    asyncio.run(main())
    assert (user.project / "a").read_text() == "x"


def test_more_agents_than_the_default_pool_has_threads_run_at_once(user, server):
    count = 12
    all_waiting = threading.Barrier(count, timeout=30)

    async def one():
        async with Agent(base_url=server.url, cwd=user.project, builtin_tools=False) as agent:
            return (await agent.arun("go")).answer

    async def main():
        return await asyncio.gather(*(one() for _ in range(count)))

    server.socket.listen(64)
    server.script = [lambda request: f"{all_waiting.wait()}"] * count
    assert sorted(map(int, asyncio.run(main()))) == list(range(count))


def test_an_async_tool_runs_on_the_callers_loop_with_its_context(user, server):
    tenant = contextvars.ContextVar("tenant")
    loops = []

    async def whose() -> str:
        loops.append(asyncio.get_running_loop())
        return tenant.get()

    async def main():
        tenant.set("ana")
        async with Agent(base_url=server.url, cwd=user.project, tools=[whose]) as agent:
            await agent.arun("go")
        return asyncio.get_running_loop()

    server.script = [call("whose"), "ok"]
    loop = asyncio.run(main())
    assert loops == [loop]
    assert server.results == ["ana"]


def test_cancelling_the_task_cancels_an_async_tool(user, server):
    async def main():
        entered, cancelled = asyncio.Event(), asyncio.Event()

        async def wait() -> str:
            entered.set()
            try:
                await asyncio.sleep(60)
            except asyncio.CancelledError:
                cancelled.set()
            return "late"

        async with Agent(base_url=server.url, cwd=user.project, tools=[wait]) as agent:
            task = asyncio.create_task(agent.arun("go"))
            await entered.wait()
            task.cancel()
            return await asyncio.wait_for(cancelled.wait(), 20)

    server.script = [call("wait")]
    assert asyncio.run(main())
