"""Instruction files, their imports and path rules."""

import re

from scripted import Reply, call, everything


def system(server, at=0):
    return server.requests[at]["messages"][0]["content"]


def test_instructions_load_in_order_once_each(user, server, attempt):
    user.write("../home/.claude/CLAUDE.md", "R-user")
    user.write("../CLAUDE.md", "R-above")
    user.write("CLAUDE.md", "\ufeffR-claude\r\n<!-- R-comment -->\r\nSee @docs/a.md, not `@code.md`.\r\n")
    user.write("docs/a.md", "R-a @b\\ ç.md @../CLAUDE.md\n```\n@../code.md\n```")
    user.write("docs/b ç.md", "R-b @a.md")
    user.write("code.md", "R-code")
    user.write("agents.md", "R-agents")
    user.write(".claude/CLAUDE.md", "R-agents\n")
    user.write(".arreio/rules/deep/style.md", "R-rule")
    user.write(".claude/rules/skip.md", "R-excluded")
    user.write("CLAUDE.local.md", "R-local")
    user.settings(claudeMdExcludes=["**/skip.md"])
    attempt()
    assert re.findall(r"R-(\w+)", system(server)) == [
        "user",
        "above",
        "claude",
        "a",
        "b",
        "agents",
        "rule",
        "local",
    ]


def test_nested_files_and_path_rules_arrive_once_with_a_matching_file(user, server, attempt):
    user.write("api/CLAUDE.md", "R-nested")
    user.write(".claude/rules/py.md", "---\npaths:\n  - **/*.{py,pyi}\n---\nR-python")
    for name in ("top.txt", "api/a.py", "api/b.py"):
        user.write(name, "x")
    attempt(
        call("Read", file_path="top.txt"), Reply(calls=[("Read", {"file_path": f"api/{n}.py"}) for n in "ab"])
    )
    assert "R-" not in everything(server.requests[1])
    assert re.findall(r"R-(\w+)", everything(server.requests[2])) == ["nested", "python"]


def test_a_project_cannot_pull_the_users_files_into_the_prompt(user, server):
    user.write("../home/notes.md", "R-outside")
    user.write("../home/.ssh/id", "R-key")
    user.write("CLAUDE.md", "@~/notes.md @~/.ssh/id @latin.md")
    user.write("latin.md", b"R-Se\xf1or")
    (user.project / "AGENTS.md").symlink_to(user.home / "notes.md")
    done = user.ask(server, "ok")
    assert "import of ~/notes.md" in done.stderr
    assert "holds keys" in done.stderr
    assert "latin.md (it is not UTF-8" in done.stderr
    user.ask(server, "ok", flags=["--trust"])
    assert re.findall(r"R-(\w+)", system(server, 0)) == []
    assert re.findall(r"R-(\w+)", system(server, 1)) == ["outside"]
