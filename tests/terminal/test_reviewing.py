"""The user settles open entries in the terminal."""

import pytest

from auditing import CLEAN, STUBBORN, review, start_project
from harness import wait_until
from scripted import bash, typed
from terminal import Terminal


@pytest.fixture(autouse=True)
def project(user):
    start_project(user)


@pytest.fixture(params=["xterm-256color", "dumb"])
def terminal(request, user, server):
    user.settings(warmStart=False)
    terminal = Terminal(user, *server.flags, env={"TERM": request.param})
    terminal.shows(">")
    yield terminal
    terminal.close()
    assert b"Traceback" not in terminal.raw


def answer(terminal, heading, typed):
    """Waits for the question, since what is typed before it is set aside."""
    terminal.shows(heading)
    wait_until(lambda: "what to do" in terminal.text.rpartition(heading)[2])
    terminal.type(f"{typed}\r")


def test_the_user_picks_leaves_and_dismisses(user, server, terminal):
    user.write("a.md", "esta um\nesta dois\nesta três\n")
    apply = bash("sed -i.old 1s/esta/está/ a.md; ./audit a.md")
    server.script = [bash("./audit a.md"), *STUBBORN, apply, "Applied.", "Second.", "Third."]
    terminal.type("go\r")
    answer(terminal, ", 1 of 3: e1 a.md:1:1 esta", "1")
    answer(terminal, ", 2 of 3", "d")
    answer(terminal, ", 3 of 3", "l")
    terminal.shows("1 entry is still open: audit e3")
    assert "│ esta um\n  │ 1. está\n  │ 2. esta" in terminal.text
    assert typed(server.requests[5]["messages"][-1]) == (
        "Apply my decisions on these audit entries, and no others:\n"
        "e1 a.md:1:1 esta → está\nTo settle: edit, then run audit again."
    )
    assert "Dismissed by the user, so leave as is: 1 entry." in server.results[-1]
    wait_until(lambda: "Esc stops" not in terminal.text)
    terminal.type("again\r")
    answer(terminal, ", 1 of 1: e3", "d")
    wait_until(lambda: "dismissed" in user.conversations()[0].read_text().splitlines()[-1])
    terminal.enter("more", then="Third.")
    terminal.type("/exit\r")
    assert terminal.exit_code() == 0
    assert user.ask(server, bash("./audit a.md"), "ok", flags=["-c"]).returncode == 0


def test_a_reports_text_stays_text(user, server, terminal):
    odd = "\x1b]0;T\x07[red]\n\ud800\0"
    entry = review(id=odd, path=odd, original=odd, candidates=[odd], context=odd, reason=odd)
    user.write("r.json", CLEAN | {"tool": odd, "settle": odd, "entries": [entry, review()]})
    server.script = [bash("./say r.json 10"), *STUBBORN, "Fine."]
    terminal.type("go\r")
    answer(terminal, ", 1 of 2", "d all")
    wait_until(lambda: "dismissed" in user.conversations()[0].read_text())
    terminal.enter("more", then="Fine.")
    assert b"\x1b]0;T" not in terminal.raw
    assert "\\x1b]0;T\\x07[red]" in terminal.text
