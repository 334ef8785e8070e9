"""What a Claude Code set-up can hold beside plugins: many skills, front matter, styles and more hooks."""

import json
import re
from random import Random

import pytest

from arreio.agent.skill_bodies import in_parts
from arreio.context.catalogue import catalogues
from scripted import bash, call, everything
from set_ups import document, hook

GUARD = """
  PreToolUse:
    - matcher: Glob
      hooks:
        - type: command
          command: 'echo guarded >&2; exit 2'"""


def personal(user, name, content):
    return user.write(f"../home/.claude/{name}", content)


def test_among_a_hundred_skills_each_can_be_found(user, server, attempt):
    for number in range(100):
        personal(
            user,
            f"skills/skill-number-{number}/SKILL.md",
            document("Go.", description=f"About topic{number}. " * 20),
        )
    for number in range(30):
        personal(
            user,
            f"agents/a{number}.md",
            document("Go.", name=f"helper-{number}", description=f"Knows field{number}. " * 20),
        )
    attempt(call("Skill", skill="something on topic97"), call("Agent", subagent_type="field28", prompt="go"))
    listing = everything(server.requests[0]).partition("Skills (")[2].partition("Keep notes")[0]
    assert "To search all 100, give keywords as skill." in listing
    assert len(listing) < 1500
    assert "The nearest are:\n- skill-number-97: About topic97" in server.results[0]
    assert "The nearest are:\n- helper-28: Knows field28" in server.results[1]


def test_a_listing_keeps_to_its_room_whatever_the_names():
    for seed in range(200):
        random = Random(seed)
        prefixes = ["", *(f"plugin{'x' * random.randint(0, 30)}{at}:" for at in range(random.randint(0, 40)))]
        skills, roles = (
            [
                (f"{random.choice(prefixes)}{'n' * random.randint(1, 50)}{at}", "d" * random.randint(0, 900))
                for at in range(random.randint(0, most))
            ]
            for most in (150, 40)
        )
        assert sum(len(each.text) for each in catalogues(skills, roles, 8192)) < 1500


def test_a_long_skill_arrives_in_parts_that_lose_nothing(user, server, attempt):
    body = "\n\n".join(f"## Part {at}\n{'word ' * 60}end{at}" for at in range(50))
    personal(user, "skills/long/SKILL.md", body)
    attempt(call("Skill", skill="long"), call("Skill", skill="long#2"), call("Skill", skill="long#3"))
    assert server.results[0].endswith('[Part 1 of 2. For the next, call Skill with skill="long#2".]')
    assert re.findall(r"end(\d+)", server.results[0] + server.results[1]) == [str(at) for at in range(50)]
    assert server.results[2] == "long has 2 parts."


def test_parts_add_up_to_the_whole():
    for seed in range(100):
        random = Random(seed)
        text = "".join(
            random.choices(["a", " ", "\n", "\n# "], [50, 5, 1, seed % 2], k=random.randint(0, 900))
        )
        parts = in_parts(text, 100)
        assert "".join(parts) == text
        assert max(map(len, parts)) <= 100


@pytest.mark.parametrize(
    ("body", "expanded"),
    [
        ("$0 costs $5", "a costs $5"),
        (r"\$0, \$1.00, \$ARGUMENTS, \$HOME, \\$0", r"$0, $1.00, $ARGUMENTS, \$HOME, \\a"),
        ("$0\n```!\necho one\necho two\n```\nend", "a\none\ntwo\nend"),
    ],
)
def test_a_skills_text_is_expanded_as_claude_code_does(user, server, attempt, body, expanded):
    personal(user, "commands/c.md", body)
    attempt(call("Skill", skill="c", args="a"))
    assert server.results[0].endswith(f":\n{expanded}")


def test_a_grant_may_name_the_skills_folder(user, server, attempt):
    user.settings(permissions={})
    grant = "Bash(${CLAUDE_SKILL_DIR}/run.sh *)"
    personal(user, "skills/é s/SKILL.md", document("!`${CLAUDE_SKILL_DIR}/run.sh x`", allowed_tools=grant))
    personal(user, "skills/é s/run.sh", "#!/bin/sh\necho ran $1\n").chmod(0o755)
    assert attempt(call("Skill", skill="é-s"), permission_mode="default").exit_code == 0
    assert server.results[0].endswith("ran x")


def test_a_skill_can_take_tools_away(user, server, attempt):
    personal(user, "commands/c.md", document("Go.", disallowed_tools="Bash"))
    attempt(call("Skill", skill="c"), bash("true"))
    assert server.results[1].startswith("Refused")


def test_commands_in_skills_can_be_forbidden(user, attempt):
    personal(user, "settings.json", {"disableSkillShellExecution": True})
    personal(user, "commands/c.md", "!`touch a`")
    attempt(call("Skill", skill="c"))
    assert not (user.project / "a").exists()


def test_a_skills_hooks_hold_once_it_is_loaded_and_a_projects_need_trust(user, server, attempt):
    user.write(".claude/skills/careful/SKILL.md", document("Go.", hooks=GUARD))
    script = [call("Glob", pattern="a"), call("Skill", skill="careful"), call("Glob", pattern="b")]
    attempt(*script)
    assert not any("guarded" in each for each in server.results)
    attempt(*script, trust=True)
    assert ["guarded" in each for each in server.results] == [False, False, True]


def test_a_subagents_hooks_are_its_alone(user, server, attempt):
    stop = "\n  Stop:\n    - hooks:\n        - command: touch stopped"
    personal(user, "agents/a.md", document("Go.", name="a", hooks=GUARD + stop, model="claude-opus-4-5"))
    attempt(
        call("Agent", subagent_type="a", prompt="go"),
        call("Glob", pattern="a"),
        "report",
        call("Glob", pattern="b"),
    )
    assert server.requests[2]["messages"][-1]["content"] == "Refused by a hook: guarded"
    assert server.requests[2]["model"] == "tiny"
    assert "guarded" not in server.results[-1]
    assert (user.project / "stopped").exists()


def test_a_subagent_that_expects_a_worktree_asks_first(user, attempt):
    personal(user, "agents/a.md", document("Go.", name="a", isolation="worktree"))
    assert attempt(call("Agent", subagent_type="a", prompt="go")).status == "needs_approval"


def test_an_output_style_reaches_the_main_agent_only(user, server, attempt):
    user.write(".claude/output-styles/t.md", document("Answer in tables.", name="Table Based"))
    user.write(".claude/settings.json", {"outputStyle": "table based", "language": "português"})
    attempt(call("Agent", prompt="go"), "report")
    assert "Answer in tables.\n\nAlways answer in português." in everything(server.requests[0])
    assert "tables" not in everything(server.requests[1])


def test_hooks_run_in_the_shells_folder_unless_they_name_a_script_from_the_root(user, server, attempt):
    user.write("guard.sh", "echo the real one >&2; exit 2")
    user.write("sub/guard.sh", "exit 0")
    user.settings(
        hooks={
            "PreToolUse": [
                {"matcher": "Glob", "hooks": [{"command": "sh guard.sh"}, {"command": "touch here"}]}
            ]
        }
    )
    attempt(bash("cd sub"), call("Glob", pattern="*"))
    assert server.results[1] == "Refused by a hook: the real one"
    assert (user.project / "sub/here").exists()


def test_a_prompt_hook_is_judged_by_the_model(user, server, attempt):
    user.settings(hooks=hook("PreToolUse", {"type": "prompt", "prompt": "Is this safe? $ARGUMENTS"}))
    attempt(
        bash("touch a"), '{"ok": false, "reason": "too bold"}', bash("touch b"), '{"ok": true, "reason": ""}'
    )
    assert '"command": "touch a"' in everything(server.requests[1])
    assert server.results[0] == "Refused by a hook: too bold"
    assert [each.name for each in user.project.iterdir()] == ["b"]


def test_the_rarer_events_fire(user, server):
    events = [
        "Setup",
        "InstructionsLoaded",
        "UserPromptExpansion",
        "CwdChanged",
        "PostToolBatch",
        "StopFailure",
    ]
    log = user.project.parent / "log"
    user.settings(hooks={event: hook(event, f"(cat; echo) >>'{log}'")[event] for event in events})
    user.write("CLAUDE.md", "Be brief.")
    personal(user, "commands/c.md", "Go.")
    user.ask(server, bash("mkdir sub && cd sub"), prompt="/c", flags=["--init"])
    assert [json.loads(line)["hook_event_name"] for line in log.read_text().splitlines()] == events


def test_the_status_line_command_is_shown(user, start):
    script = (
        "import json, sys; print('\\033[31mon\\033[0m', json.load(sys.stdin)['model']['id'], '\\033]0;x')"
    )
    personal(user, "line.py", script)
    personal(
        user, "settings.json", {"statusLine": {"type": "command", "command": "python3 ~/.claude/line.py"}}
    )
    terminal = start()
    terminal.shows("on tiny")
    assert b"\x1b]0;x" not in terminal.raw
