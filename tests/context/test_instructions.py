"""The environment, instructions, memory, skills, subagents and the web."""

import json
import random
import re
import time

import pytest

from arreio import ArreioError
from arreio.context.markdown import parse_document, without_comments
from harness import git
from scripted import Failure, Reply, bash, call, everything


def system(server, at=0):
    return server.requests[at]["messages"][0]["content"]


def tool_names(request):
    return [each["function"]["name"] for each in request["tools"]]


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
    assert "Files: later, src/" in everything(fresh)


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
    assert "latin.md is not UTF-8" in done.stderr
    user.ask(server, "ok", flags=["--trust"])
    assert re.findall(r"R-(\w+)", system(server, 0)) == []
    assert re.findall(r"R-(\w+)", system(server, 1)) == ["outside"]


def test_memory_is_written_without_asking_and_its_index_loads_next_time(user, server, attempt):
    theirs = user.write(
        f"../home/.claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(user.project))}/memory/MEMORY.md",
        "From Claude",
    )
    attempt()
    index = re.search(r"add it to (\S+)\.", system(server))[1]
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


def test_a_skill_costs_a_line_until_it_is_used(user, server, attempt):
    head = "\ufeff---\r\nname: x\r\ndescription: Ship it: fast # really\r\n"
    head += "argument-hint: [a] [b]\r\narguments: [who]\r\n---\r\n"
    user.write(
        "../home/.claude/skills/ação/SKILL.md", head + "BODY $0|$ARGUMENTS[1]|$who|$ARGUMENTS|$5|$HOME|$1.50"
    )
    bundled = user.write("../home/.claude/skills/ação/notes.txt", "bundled")
    user.write(".claude/skills/ação/SKILL.md", "the project's loses")
    user.write(".arreio/skills/manual/skill.md", "---\ndisable-model-invocation: True\n---\nMANUAL")
    uses = [
        call("Skill", skill="AÇÃO", args="'a b' $who"),
        call("Skill", skill="manual"),
        call("Read", file_path=str(bundled)),
    ]
    assert attempt(*uses, permission_mode="default").exit_code == 0
    assert "- ação: Ship it: fast # really" in system(server)
    assert not re.search("BODY|manual", everything(server.requests[0]))
    assert server.results[0].endswith(
        f"{bundled.parent.resolve()}):\nBODY a b|$who|a b|'a b' $who||$HOME|$1.50"
    )
    assert server.results[1].startswith("You have no skill")
    assert server.results[2] == "1\tbundled"


def test_a_slash_command_inlines_files_and_commands_and_arguments_stay_text(user, server):
    user.write(".claude/commands/git/review.md", "Files: !`echo $ARGUMENTS` and @notes.txt")
    user.write("notes.txt", "NOTES")
    user.ask(server, "ok", prompt="/git:review a; touch marker $(touch marker)")
    assert "Files: a; touch marker $(touch marker) and" in everything(server.requests[0])
    assert "1\tNOTES" in everything(server.requests[0])
    assert not (user.project / "marker").exists()
    assert "The skills here are: /git:review" in user.ask(server, prompt="/nothing").stderr
    assert user.ask(server, "ok", prompt="/etc/hosts is what?").returncode == 0


def test_a_skills_grants_need_trust_and_last_one_turn(user, server, attempt):
    user.settings(permissions={})
    user.write(".claude/skills/s/SKILL.md", "---\nallowed-tools: Bash(touch *), Read\n---\nGo.")
    script = [call("Skill", skill="s"), bash("touch a")]
    assert attempt(*script, permission_mode="default").status == "needs_approval"
    assert attempt(*script, permission_mode="default", trust=True).status == "done"
    assert attempt(bash("touch a"), permission_mode="default", resume=True).status == "needs_approval"
    user.write(".claude/commands/c.md", "!`false`")
    server.script = []
    assert "`false` failed" in user.ask(server, prompt="/c").stderr


def test_front_matter_never_crashes_and_keeps_the_body():
    rng = random.Random(1)
    parts = [
        "a: ",
        "- ",
        "\n",
        "  ",
        "[",
        "]",
        "{",
        '"',
        "'",
        "|",
        ">",
        "*x",
        "&x ",
        "#",
        ":",
        "é",
        "!!python/none",
    ]
    for _ in range(1000):
        document = parse_document(f"---\nname: ok\nother: {''.join(rng.choices(parts, k=8))}\n---\nBody\n")
        assert document.text("name") == "ok"
        assert document.body == "Body"
        assert isinstance(document.items("other"), list)
    assert without_comments("a\n<!-- b\n-->\n```\n<!-- c -->\n```") == "a\n```\n<!-- c -->\n```"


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


def test_web_fetch_asks_for_each_domain_and_returns_text(server, attempt, serve):
    site = serve("website")
    page = "<html><script>hidden()</script><h1>Olá</h1><p>See <a href='/b'>this</a></p>"
    site.routes["/a"] = Failure(200, page, {"content-type": "text/html; charset=utf-8"})
    site.routes["/moved"] = Failure(302, "", {"location": "/a"})
    site.routes["/away"] = Failure(302, "", {"location": f"http://localhost:{site.port}/a"})
    result = attempt(call("WebFetch", url=f"{site.url}/a"))
    assert result.unapproved[0].always == ("WebFetch(domain:127.0.0.1)",)
    assert site.visits == []
    urls = [
        f"{site.url}/moved",
        f"{site.url}/away",
        "file:///etc/hosts",
        f"http://127.0.0.1@localhost:{site.port}/a",
    ]
    attempt(*(call("WebFetch", url=url, prompt="?") for url in urls), allow=["WebFetch(domain:127.0.0.1)"])
    assert [each[:24] for each in server.results] == [
        "Olá\nSee this (/b)",
        "It redirects to another ",
        "url must be an http or h",
        "Not run: it needs approv",
    ]
    assert [path for _, path, _ in site.visits] == ["/moved", "/a", "/away"]


def test_context_names_each_source_and_who_counted(user, server):
    user.write("CLAUDE.md", "word " * 2000)
    report = json.loads(user.run("context", "--json", *server.flags).stdout)
    tokens = {each["source"]: each["tokens"] for each in report["sources"]}
    assert report["counted_by"] == "estimate"
    assert report["total"] == sum(tokens.values())
    assert report["context_window"] == 8192
    assert {"system prompt", "CLAUDE.md", "tool Bash", "environment"} <= tokens.keys()
    assert report["advice"][0].startswith("CLAUDE.md")
    server.routes["/tokenize"] = lambda body: {"tokens": [0] * len(body["content"].split())}
    assert re.search(
        r"counted by the server.* 2003 ▇+ CLAUDE.md", user.run("context", *server.flags).stdout, re.DOTALL
    )
    assert "assumed model" in user.run("context").stdout
    assert server.requests == []
    assert user.conversations() == []


def test_doctor_gives_a_remedy_for_each_fault(user, server):
    assert user.run("doctor", *server.flags).returncode == 0
    user.write("check.sh", "true")
    user.settings(hooks={"Stop": [{"hooks": [{"command": "./check.sh"}]}]})
    user.write("../home/.claude.json", {"mcpServers": {"broken": {"command": "no-such-program"}}})
    done = user.run("doctor", *server.flags, "--context-window", "2048")
    assert done.returncode == 10
    assert re.search(
        r"warn window: 2048.*tool mode: native.*chmod \+x.*fail MCP broken.*not found", done.stdout, re.DOTALL
    )
    assert user.run("doctor").returncode == 2
    assert "arreio models pull" in user.run("doctor").stdout


def test_unsupported_settings_get_one_warning_and_a_broken_hook_is_an_error(user, server, attempt):
    hooks = {"TeammateIdle": [], "Stop": [{"matcher": "bash", "hooks": [{"type": "prompt", "prompt": "?"}]}]}
    user.write("../home/.claude/settings.json", {"statusLine": {}, "hooks": hooks})
    (warning,) = [
        line for line in user.ask(server, bash("true"), "ok").stderr.splitlines() if "unsupported" in line
    ]
    for name in ("statusLine", "TeammateIdle", "type prompt", "never matches Bash"):
        assert name in warning
    user.settings(hooks={"PreToolUse": [{"matcher": "(", "hooks": [{"command": "true"}]}]})
    with pytest.raises(ArreioError, match=r"settings\.json: hooks\.PreToolUse is malformed"):
        attempt()
