"""What the model is told about the folder."""

import time

from harness import git
from scripted import bash, everything


def test_the_environment_comes_last_and_is_fixed_for_the_conversation(user, server):
    git(user.project, "init", "-qb", "main")
    user.write("src/a", "")
    user.ask(server, bash("touch later"), "ok")
    user.ask(server, "ok", flags=["-c"])
    user.ask(server, "ok")
    first, _, resumed, fresh = server.requests
    date = time.strftime("%Y-%m-%d")
    facts = f"Folder: {user.project}\nDate: {date}\nGit: No commits yet on main, 1 uncommitted\nFiles: src/"
    assert first["messages"][1]["content"] == f"{facts}\n\ngo"
    assert resumed["messages"][:2] == first["messages"]
    assert everything(resumed).count("Folder:") == 1
    assert fresh["messages"][0] == first["messages"][0]
    assert fresh["tools"] == first["tools"]
    assert "Files: src/, later" in everything(fresh)
