"""The interactive terminal."""

import re

import pytest

from harness import is_running, unique_sleep, wait_until
from scripted import Reply, bash, call, everything, typed

ESCAPE, DOWN, UP = "\x1b", "\x1b[B", "\x1b[A"


def last_typed(server):
    return typed(server.requests[-1]["messages"][-1])


def test_a_turn_on_the_screen(user, start):
    user.write("a.py", "x = 1\n")
    edit = Reply(
        thinking="first I edit", calls=[("Edit", {"file_path": "a.py", "old_string": "1", "new_string": "2"})]
    )
    terminal = start(edit, bash("echo olá"), "# Done\n\nSet **x**:\n\n```python\nx = 2\n```\n- one\n- two")
    terminal.enter("mude a ação", then="• two")
    terminal.idle()
    turn, _, status = terminal.text.partition("> mude")[2].rpartition("\n>\n")
    assert turn.split("\n") == [
        " a ação",
        "∴ Thought for 3 words (Ctrl-T unfolds)",
        "■ Edit a.py",
        "  @@ -1 +1 @@",
        "  -x = 1",
        "  +x = 2",
        "■ Bash echo olá",
        "  olá",
        "Done",
        "",
        "Set x:",
        "",
        "x = 2",
        "",
        " • one",
        " • two",
        "",
    ]
    assert re.fullmatch(r"tiny · window \d+% · \d+ tok/s · auto · (sandbox|NO SANDBOX)", status)
    assert b"\x1b[32m+x = 2" in terminal.raw
    assert b"\x1b[?1049h" not in terminal.raw
    terminal.type("\x14")
    terminal.shows("∴ first I edit")
    terminal.type("\x04")
    assert terminal.exit_code() == 0
    assert terminal.text.endswith(f"To go on: arreio -r {user.conversations()[0].stem}")


@pytest.mark.parametrize("key", [ESCAPE, "\x03"])
def test_the_model_or_a_command_stops_and_the_conversation_goes_on(start, key):
    sleep = unique_sleep()
    terminal = start(Reply("Half a thought", hang=True), bash(f"echo li''ve; {sleep}"), "Still here.")
    terminal.enter("one", then="Half a thought")
    terminal.shows("writing")
    terminal.type(key)
    terminal.shows("· Interrupted.")
    terminal.enter("two", then="\n  live")
    terminal.type(key)
    wait_until(lambda: terminal.text.count("· Interrupted.") == 2 and not is_running(sleep))
    terminal.enter("three", then="Still here.")


def test_text_typed_during_a_run_steers_the_next_step(user, server, start):
    terminal = start(bash("until [ -e go ]; do sleep 0.05; done"), "Adjusted.")
    terminal.enter("begin", then="running Bash")
    terminal.enter("use tabs", then="(for the next step)")
    user.write("go", "")
    terminal.shows("Adjusted.")
    assert [each["role"] for each in server.requests[1]["messages"][-2:]] == ["tool", "user"]
    assert last_typed(server) == "use tabs"
    assert len(server.requests) == 2


def test_paste_new_lines_history_search_and_the_editor(user, server, start):
    editor = user.write("../editor", '#!/bin/sh\necho " edited" >> "$1"\n')
    editor.chmod(0o755)
    terminal = start(*(f"R{n}" for n in range(4)), env={"EDITOR": str(editor.resolve())})
    terminal.type("\x1b[200~pasted\r\nsec\x07ond\r\x1b[201~third\\\rfourth\nfifth")
    terminal.shows("  fifth")
    assert server.requests == []
    terminal.enter("", then="R0")
    assert last_typed(server) == "pasted\nsecond\nthird\nfourth\nfifth"
    terminal.type("draft\x07")
    terminal.shows("draft edited")
    terminal.enter("", then="R1")
    terminal.idle()
    terminal.type(UP)
    wait_until(lambda: terminal.text.count("draft edited") == 2)
    terminal.enter("", then="R2")
    terminal.idle()
    terminal.type("\x12fourth\r")
    terminal.enter("", then="R3")
    assert last_typed(server).startswith("pasted\n")


def test_files_and_commands_complete_and_reach_the_model(user, server, start):
    user.write("docs/ação final.md", "FILE TEXT")
    user.write(".claude/commands/deploy.md", "Ship $ARGUMENTS")
    terminal = start("R0", "R1")
    terminal.enter("!echo by $((40 + 2))", then="  by 42")
    terminal.type("see @fin")
    terminal.shows("docs/ação final.md")
    terminal.type("\t\r")
    terminal.enter("", then="R0")
    assert "by 42" in everything(server.requests[0])
    assert "1\tFILE TEXT" in everything(server.requests[0])
    terminal.type("/dep")
    terminal.shows("Ship $ARGUMENTS")
    terminal.type("\t")
    terminal.enter(" now", then="▶ Skill deploy")
    terminal.shows("R1")
    assert "Ship now" in last_typed(server)


def test_approvals_show_everything_and_a_draft_cannot_answer(user, server, start):
    sly = "touch a # \u202e\u200b\x1b[2K\r" + " " * 200 + "\n" * 50 + "touch b"

    def once_a_draft_is_typed(_):
        wait_until((user.project / "go").exists)
        return bash(sly)

    script = [once_a_draft_is_typed, call("Write", file_path="c", content="new\n"), "R0"]
    user.settings(permissions={})
    terminal = start(*script, flags=["--permission-mode", "default"])
    terminal.enter("go", then="reading the prompt")
    terminal.type("y")
    terminal.shows("> y")
    user.write("go", "")
    terminal.shows("Allow it?")
    assert (
        "  │ touch a # \\u202e\\u200b\\x1b[2K\\r ⟨200 spaces⟩\n  │ ⟨49 blank lines⟩\n  │ touch b"
        in terminal.text
    )
    terminal.type("\r")
    terminal.enter("not that", then="  │ +new")
    terminal.shows("changing every file in that folder")
    terminal.shows("Allow it?")
    terminal.enter("y", then="R0")
    assert server.results[0] == "The user said no. not that"
    assert sorted(each.name for each in user.project.iterdir()) == ["c", "go"]


def test_plan_mode_reads_and_then_asks_to_proceed(user, server, start):
    terminal = start(
        call("Write", file_path="a", content=""),
        "The plan.",
        call("Write", file_path="a", content=""),
        "Built.",
    )
    terminal.enter("/plan build it", then="Go ahead with this plan?")
    assert "Plan mode: only read" in everything(server.requests[0])
    assert not (user.project / "a").exists()
    terminal.enter("y", then="Built.")
    assert "Plan mode is off." in everything(server.requests[-1])
    assert (user.project / "a").exists()
    terminal.type("\x1b[Z")
    terminal.shows("· default ·")


def test_diff_and_undo_cover_files_and_conversation(user, server, start):
    terminal = start(bash("echo one > a"), "R0", "R1", bash("echo two > a; touch empty"), "R2", "R3")
    for at, prompt in enumerate(["first", "just talk", "third"]):
        terminal.enter(prompt, then=f"R{at}")
        terminal.idle()
    terminal.enter("/diff", then="+two")
    assert "b/empty" in terminal.text
    assert "a/a b/a" not in terminal.text
    terminal.enter("/undo", then="Took back: third")
    terminal.enter("/undo", then="Took back: just talk")
    terminal.enter("next", then="R3")
    assert (user.project / "a").read_text() == "one\n"
    assert [typed(each) for each in server.requests[-1]["messages"] if each["role"] == "user"] == [
        "first",
        "next",
    ]


def test_slash_commands_report_compact_clear_switch_and_resume(user, server, start):
    server.routes["/v1/models"] = {"data": [{"id": "tiny"}, {"id": "larger"}]}
    user.write("AGENTS.md", "Be brief.")
    user.write(".claude/settings.json", {"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}})
    terminal = start("R0", "SUMMARY", "R1", "R2", flags=["--deny", "Read(.env)"], ready="Trust them?")
    terminal.enter("y", then="· window")
    steps = {
        "/help": "Shift-Tab",
        "/hooks": "⚡ Stop *: true",
        "/mcp": "No servers",
        "/memory": "Instructions: AGENTS.md",
        "/permissions acceptEdits": "deny  Read(.env)",
        "/context": "tool Bash",
        "/nothing": "There is no command /nothing",
        "remember me": "R0",
        "/compact the API": "Summarised the history",
        "/clear": "New conversation",
        "/init": "R1",
    }
    for line, shown in steps.items():
        terminal.enter(line, then=shown)
        terminal.idle()
    assert "the API" in everything(server.requests[1])
    assert "remember me" not in everything(server.requests[2])
    terminal.enter("/model", then="larger")
    terminal.enter("larger", then="larger · window")
    terminal.enter("/resume", then="1 step  remember me")
    terminal.enter(DOWN, then="Resumed ")
    terminal.enter("go on", then="R2")
    assert server.requests[-1]["model"] == "larger"
    assert "SUMMARY" in everything(server.requests[-1])


def test_hostile_text_stays_text_and_no_color_holds(start):
    hostile = (
        "[red]a[/red] <b>b</b> :smile: &#x202e; \x1b]0;title\x07 [link](http://x.invalid)\n\n<div>c</div>"
    )
    terminal = start(bash("printf '\\033]52;c;eA==\\a'"), hostile, env={"NO_COLOR": "1"})
    terminal.enter("go", then="<div>c</div>")
    assert (
        "[red]a[/red] <b>b</b> :smile: &#x202e; \\x1b]0;title\\x07 link (http://x.invalid)" in terminal.text
    )
    assert not re.search(rb"\x1b\]|\x1b\[(\d+;)*([349]\d|10\d)[;m]", terminal.raw)


def test_narrow_windows_and_resizing(start):
    terminal = start("word " * 12 + "END0", "word " * 12 + "END1", columns=24, ready="auto")
    terminal.enter("go", then="END0")
    assert "\nword word word word word\n" in terminal.text
    terminal.resize(90)
    terminal.enter("go", then="word " * 12 + "END1")


def test_a_local_servers_cache_is_warmed_with_the_real_prefix(user, server, start, serve):
    user.settings(warmStart=True)
    terminal = start("x", "R0")
    wait_until(lambda: server.requests)
    terminal.enter("hello", then="R0")
    warm, real = server.requests
    assert warm["max_tokens"] == 1
    assert warm["tools"] == real["tools"]
    assert everything(real) == everything(warm).removesuffix(".") + "hello"
    hosted = serve("plain")
    hosted.script = ["R1"]
    start(flags=hosted.flags).enter("hello", then="R1")


def test_bad_settings_end_it_with_exit_2(user, start):
    user.write(".arreio/settings.json", "{")
    assert start(ready="settings.json").exit_code() == 2


def test_a_hook_that_halts_compaction_does_not_end_the_terminal(user, start):
    halt = """echo '{"continue": false, "stopReason": "not now"}'"""
    user.settings(hooks={"PreCompact": [{"hooks": [{"command": halt}]}]})
    terminal = start("R0", "R1")
    terminal.enter("one", then="R0")
    terminal.enter("/compact", then="· A hook stopped the run: not now")
    terminal.enter("two", then="R1")


def test_a_plan_is_offered_while_the_until_check_fails(start):
    terminal = start("The plan.", bash("touch a"), "Built.", flags=["--until", "ls a"])
    terminal.enter("/plan build it", then="Go ahead with this plan?")
    terminal.enter("y", then="`ls a` passes.")


def test_an_edit_that_the_harness_leads_is_shown_like_any_other(user, server, start):
    server.routes["/v1/models"]["data"][0]["meta"] = {"n_params": 10**9}
    user.write("a.toml", "heat = 1\n")
    terminal = start('"edit"')
    terminal.enter("set the heat in a.toml to 2", then="Changed heat from 1 to 2 in a.toml.")
    assert "+heat = 2" in terminal.text.replace("+ ", "+")
