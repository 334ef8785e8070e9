"""Staying inside the window, against a scripted model that counts tokens and refuses what does not fit."""

import json
from itertools import pairwise

import pytest

from arreio import Agent, ArreioError, events
from scripted import Failure, Reply, bash, call, everything, routes_of

OVERFLOW = Failure(400, {"error": {"type": "exceed_context_size_error", "message": "too big"}})


def is_summary_request(request):
    return "The history is about to be cleared" in request["messages"][-1]["content"]


def act(server, replies, summary="SUMMARY", window=8192, characters_per_token=3):
    replies = iter(replies)

    def model(request):
        tokens = len(json.dumps([request["messages"], request.get("tools")])) // characters_per_token
        if tokens > window:
            return OVERFLOW
        reply = summary if is_summary_request(request) else next(replies)
        reply = Reply(reply) if isinstance(reply, str) else reply
        reply.prompt_tokens = tokens
        return reply

    server.script = [model] * 2000


def chatter(count):
    return [
        Reply(f"Step {n}. " + "thinking aloud " * 60, calls=[("Glob", {"pattern": f"{n}"})])
        for n in range(count)
    ]


def compactions(seen):
    return [event.method for event in seen if isinstance(event, events.Compacted)]


def test_short_steps_in_a_small_window_compact_nothing(user, serve):
    server = serve(window=16384)
    act(server, [bash("echo 1"), bash("echo 2"), bash("echo 3"), "ok"])
    with Agent(base_url=server.url, cwd=user.project) as agent:
        assert compactions(agent.stream("go")) == []
        assert len(server.requests) == 4


def test_instructions_that_fill_the_window_are_named(user, server, attempt):
    user.write("CLAUDE.md", "rule " * 6000)
    with pytest.raises(ArreioError, match=r"largest parts are CLAUDE\.md \(about 75\d\d tokens\)"):
        attempt()
    assert server.requests == []


def test_old_results_give_way_to_pointers_before_any_summary(user, server, agent):
    act(server, [*(bash(f"seq {n} 700") for n in range(8)), "ok"])
    assert set(compactions(agent.stream("go"))) == {"pointers"}
    saved = server.results[0].removeprefix("[Removed to fit the window. Saved in ").removesuffix("]")
    with open(saved) as file:
        assert file.read().split() == [str(n) for n in range(701)]
    assert server.results[-1].endswith("\n700")
    assert user.conversations()[0].read_text().count("\\n699\\n") == 8


@pytest.mark.parametrize("summary", ["SUMMARY", "", bash("touch marker"), "ramble " * 5000], ids=range(4))
def test_the_harness_carries_over_what_a_summary_omits(user, server, summary):
    user.write("AGENTS.md", "Never use tabs.")
    user.write(".claude/skills/tidy/SKILL.md", "---\ndescription: d\n---\nSKILL BODY")
    todos = [
        {"content": "first", "status": "completed", "activeForm": "x"},
        {"content": "second", "status": "pending"},
    ]
    work = [
        call("TodoWrite", todos=todos),
        call("Skill", skill="tidy"),
        call("Write", file_path="w.txt", content="x"),
        bash("touch by-shell"),
    ]
    act(server, ["A is done.", *work, *chatter(22), "B is done.", "ok"], summary)
    request = "Task B:  mantenha\n  isto, palavra por palavra."
    with Agent(base_url=server.url, cwd=user.project) as agent:
        agent.run("Task A")
        assert "summary" in compactions(agent.stream(request))
    last = server.requests[-1]
    carried = [
        "Never use tabs.",
        "[x] first\n[ ] second",
        "SKILL BODY",
        "w.txt, by-shell",
        "- done: Task A",
        "Folder:",
    ]
    assert [text for text in carried if text not in everything(last)] == []
    assert last["messages"][1]["content"].endswith(f"The current request:\n{request}")
    assert not (user.project / "marker").exists()
    for before, after in pairwise(server.requests):
        if is_summary_request(after):
            assert after["messages"][: len(before["messages"])] == before["messages"]
            assert after["tools"] == before["tools"]
    # With room to spare, or one more request could be the one that needs another summary.
    server.routes = routes_of("llama.cpp", window=16384)
    act(server, ["ok"], window=16384)
    with Agent(base_url=server.url, cwd=user.project, resume=True) as agent:
        agent.run("more")
    assert server.requests[-1]["messages"][: len(last["messages"])] == last["messages"]


def test_500_steps_in_8192_tokens_finish_with_few_rewrites(user, server, agent):
    for n in range(500):
        user.write(f"f/{n}", f"file {n}\n" * (n % 7 * 12 + 1))
    act(server, [*(call("Read", file_path=f"f/{n}") for n in range(500)), "finished"])
    assert agent.run("read them all").answer == "finished"
    rewrites = sum(
        after["messages"][: len(before["messages"])] != before["messages"]
        for before, after in pairwise(server.requests)
    )
    assert 5 < rewrites <= 50


def test_a_server_that_overflows_early_still_gets_there(server, agent):
    act(server, [*chatter(30), "finished"], window=4000)
    assert agent.run("go").answer == "finished"


def test_compaction_fires_its_hooks_and_can_be_refused(user, server):
    def run(pre_compact):
        handlers = {
            "PreCompact": pre_compact,
            "PostCompact": "cat > ../post",
            "SessionStart": 'grep -q "source.: .compact" && echo AGAIN || true',
        }
        user.settings(
            hooks={event: [{"hooks": [{"command": command}]}] for event, command in handlers.items()}
        )
        act(server, [*chatter(22), "ok"])
        with Agent(base_url=server.url, cwd=user.project) as agent:
            return compactions(agent.stream("go"))

    assert run("true") == ["summary"]
    assert json.loads((user.project.parent / "post").read_text())["compact_summary"] == "SUMMARY"
    assert "AGAIN" in everything(server.requests[-1])
    assert run("exit 2") == []
