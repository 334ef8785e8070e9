"""Long results, jobs, resuming, going back and forth, and the model's questions."""

import base64
import json
import shutil
import subprocess
from functools import partial

import pytest

from arreio import events
from harness import COMMAND, wait_until
from scripted import Reply, bash, call, everything

ASK = call("AskUserQuestion", question="Which one?", options=["SQLite", "Postgres"])


def three_turns(start):
    terminal = start(*(reply for name in "abc" for reply in (bash(f"touch {name}"), f"Made {name}.")))
    for name in "abc":
        terminal.enter(f"make {name}", then=f"Made {name}.")
        terminal.idle()
    return terminal


def files(user):
    return "".join(sorted(each.name for each in user.project.iterdir()))


def test_a_result_shows_both_ends_and_a_key_shows_the_rest(start):
    terminal = start(bash("seq 101 130"), "Counted.")
    terminal.enter("go", then="Counted.")
    assert "  101\n  102\n  … 26 more lines (Ctrl-O shows all)\n  129\n  130" in terminal.text
    terminal.type("\x0f")
    terminal.shows("  115\n  116")


def test_jobs_are_listed_their_end_is_told_and_leaving_warns(user, server, start):
    waits = "until [ -e go ]; do sleep 0.05; done; echo broke; exit 3"
    terminal = start(
        *(bash(each, run_in_background=True) for each in (waits, "sleep 300")), "Started.", "Heard."
    )
    terminal.enter("go", then="Started.")
    terminal.enter("/tasks", then="2. sleep 300: running for")
    user.write("go", "")
    terminal.shows("exited with 3.")
    terminal.enter("and now?", then="Heard.")
    assert "exited with 3. Its output is in" in everything(server.requests[-1])
    terminal.idle()
    terminal.type("\x04")
    terminal.shows("This stops 1 running job.")
    terminal.enter("n", then="→ n")
    terminal.enter("/tasks stop 2", then="2. sleep 300: exited with")
    terminal.type("\x04")
    assert terminal.exit_code() == 0


def test_undo_and_redo_move_files_and_conversation_together(user, server, start):
    terminal = three_turns(start)
    terminal.enter("/undo 2", then="Took back: make b")
    assert files(user) == "a"
    terminal.enter("/redo", then="Brought back: make b")
    server.script = ["Fine."]
    terminal.enter("next", then="Fine.")
    assert (files(user), "Made b." in everything(server.requests[-1])) == ("ab", True)
    assert "Made c." not in everything(server.requests[-1])
    terminal.enter("/undo", then="Took back: next")
    terminal.enter("/redo", then="Brought back: next")
    terminal.enter("/redo", then="nothing to redo")
    assert files(user) == "ab"


def test_rewind_takes_the_files_or_the_conversation_alone(user, start):
    terminal = three_turns(start)
    terminal.enter("/rewind", then="3. make c")
    terminal.enter("2", then="[f]iles")
    terminal.enter("f", then="The conversation stays.")
    assert files(user) == "a"
    terminal.enter("/redo 2", then="Redid: make c")
    terminal.enter("/rewind 2 conversation", then="Took back: make b")
    assert files(user) == "abc"


def test_resuming_shows_the_conversation_which_can_be_exported_copied_and_costed(user, server, start):
    user.settings(prices={"*": {"input": 1000, "output": 1000}})
    user.ask(server, bash("echo ```"), Reply("First answer."), prompt="first request")
    user.ask(server, "Second answer.", prompt="second request", flags=["-c"])
    terminal = start(flags=["-r"], ready="Resume which?")
    terminal.enter("first", then="Second answer.")
    assert "> first request\n■ Bash echo ```\nFirst answer.\n\n> second request" in terminal.text
    terminal.enter("/export minha conversa.md", then="Wrote")
    assert (
        "## You\n\nfirst request\n\n## Arreio\n\n````\nBash"
        in (user.project / "minha conversa.md").read_text()
    )
    terminal.enter("/copy", then="the last answer")
    assert b"\x1b]52;c;" + base64.b64encode(b"Second answer.") in terminal.raw
    terminal.enter("/cost", then=" out; $")
    terminal.enter("/status", then=", 2 turns")
    assert "arreio sessions" in user.run("-p", "-r").stderr


def test_continuing_passes_over_a_builds_conversations(user, server):
    user.ask(server, "ok", prompt="mine")
    (path,) = user.conversations()
    header, rest = path.read_text().split("\n", 1)
    held = json.dumps(json.loads(header) | {"title": "reviewer"})
    path.with_name("ffff.jsonl").write_text(f"{held}\n{rest.replace('mine', 'theirs')}")
    user.ask(server, "ok", flags=["-c"])
    assert "theirs" not in everything(server.requests[-1])


def test_the_model_asks_and_the_user_picks(server, start):
    terminal = start(ASK, "Going on.")
    terminal.enter("go", then="2. Postgres")
    terminal.shows("Type a number")
    terminal.enter("2", then="Going on.")
    assert server.results == ["Which one?\nThe user answered: Postgres"]
    assert "AskUserQuestion" in json.dumps(server.requests[0]["tools"])


def test_headless_a_question_is_exit_10_and_a_program_can_answer(user, server, agent):
    done = user.ask(server, ASK)
    assert (done.returncode, "Which one? [1] SQLite [2] Postgres" in done.stderr) == (10, True)
    claudes = [
        {
            "question": "Q?",
            "header": "h",
            "multiSelect": False,
            "options": [{"label": "A", "description": "a"}],
        }
    ]
    server.script = [call("AskUserQuestion", questions=claudes), "done"]
    for event in agent.stream("go"):
        if isinstance(event, events.QuestionAsked):
            agent.reply(event, event.choices[0])
    assert (event.status, server.results[0].split("\n")[1]) == ("done", "The user answered: A: a")


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux, which wraps lines again on a resize")
def test_resizing_leaves_one_copy_of_the_live_lines(user, server, tmp_path):
    def tmux(*arguments):
        command = ["tmux", "-u", "-S", "socket", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=user.environment, text=True)

    def screen():
        return tmux("capture-pane", "-pJ", "-S", "-")

    def is_drawn_at(width):
        return any(len(each.rstrip()) == width for each in screen().split("\n") if "Bash sleep" in each)

    user.settings(warmStart=False)
    # tmux scrolls up as lines wrap, and what reaches its scrollback cannot be erased. So the window is full.
    server.script = [*(bash(f"seq {at}00 {at}10") for at in range(1, 7))]
    server.script += [bash(f"seq 20 # {'long ' * 30}"), bash(f"sleep 300 # {'live ' * 30}")]
    tmux("new", "-d", "-x", "120", "-y", "40", "-c", user.project, COMMAND, *server.flags, "go")
    try:
        wait_until(lambda: "sleep 300" in screen())
        for width in (50, 110, 45, 100, 60, 120, 48, 90, 55, 100):
            tmux("resize-window", "-x", str(width))
            wait_until(partial(is_drawn_at, width))
        wait_until(lambda: " · window " in screen())
        assert [screen().count(each) for each in (" · window ", "Bash sleep", "Bash seq 20 ", "  20\n")] == [
            1
        ] * 4, screen()
    finally:
        tmux("kill-server")
