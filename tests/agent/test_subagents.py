"""What a subagent sees, may do and hands back."""

from scripted import bash, call


def system(server, at=0):
    return server.requests[at]["messages"][0]["content"]


def tool_names(request):
    return [each["function"]["name"] for each in request["tools"]]


def test_a_subagent_has_a_fresh_context_its_own_tools_and_model_and_the_same_gate(user, server, attempt):
    user.write("CLAUDE.md", "R-shared")
    user.write(
        ".claude/agents/team/critic.md",
        "---\nname: critic\ndescription: Finds faults\ntools: Read, Bash\nmodel: other\n---\nBe harsh.",
    )
    inner = [bash("rm CLAUDE.md"), call("Write", file_path="a", content=""), "Two faults."]
    result = attempt(
        call("Task", prompt="review it", subagent_type="critic"), *inner, deny=["Bash(rm *)"], trust=True
    )
    first, last = server.requests[1], server.requests[3]
    assert "- critic: Finds faults" in system(server)
    assert system(server, 1) == "Be harsh.\n\nInstructions from CLAUDE.md:\nR-shared"
    assert first["model"] == "other"
    assert tool_names(first) == ["Bash", "Read"]
    assert len(first["messages"]) == 2
    assert [each["content"][:17] for each in last["messages"] if each["role"] == "tool"] == [
        "Refused: the rule",
        "There is no tool ",
    ]
    assert server.results == ["Two faults.\n[Repaired your call: took Task as Agent.]"]
    assert result.answer == "done"
    assert result.usage.input_tokens == 500
    assert len(user.conversations()) == 1


def test_explore_cannot_write_and_nesting_ends(user, server, attempt):
    attempt(call("Agent", prompt="look", subagent_type="Explore"), bash("touch a"), "nothing")
    assert not (user.project / "a").exists()
    server.requests.clear()
    attempt(*[call("Agent", prompt="deeper")] * 3, "3", "2", "1")
    assert ["Agent" in tool_names(each) for each in server.requests[:4]] == [True, True, True, False]
    attempt(call("Agent", prompt="x", subagent_type="explore"), deny=["Agent(Explore)"])
    assert server.results[0].startswith("Refused")
