"""Notes that last from one conversation to the next."""

import re

from scripted import call


def system(server, at=0):
    return server.requests[at]["messages"][0]["content"]


def test_memory_is_written_without_asking_and_its_index_loads_next_time(user, server, attempt):
    theirs = user.write(
        f"../home/.claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(user.project))}/memory/MEMORY.md",
        "From Claude",
    )
    attempt()
    index = re.search(r"notes in (\S+)\.", system(server))[1]
    topic = index.replace("MEMORY", "tests")
    lines = "- Tests: see tests.md\n" + "-\n" * 300 + "PAST THE LIMIT"
    writes = [
        call("Write", file_path=index, content=lines),
        call("Write", file_path=topic, content="Use tox"),
    ]
    assert attempt(*writes, permission_mode="default").exit_code == 0
    change = call("Edit", file_path=str(theirs), old_string="From", new_string="x")
    attempt(call("Read", file_path=topic), change, permission_mode="default")
    prompt = system(server, -1)
    assert "From Claude" in prompt
    assert "see tests.md" in prompt
    assert "Use tox" not in prompt
    assert "PAST" not in prompt
    assert server.results[0] == "1\tUse tox"
    assert theirs.read_text() == "From Claude"


def test_a_weak_model_is_offered_neither_notes_nor_a_to_do_list(server, attempt):
    attempt(tool_mode="grammar")
    assert not re.search("MEMORY|TodoWrite", system(server))
