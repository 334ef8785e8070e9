"""Skills and slash commands."""

import re

from scripted import bash, call, everything


def system(server, at=0):
    return server.requests[at]["messages"][0]["content"]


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
        f"{bundled.parent.resolve()}):\nBODY a b|$who|a b|'a b' $who|$5|$HOME|$1.50"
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
