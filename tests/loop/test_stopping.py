"""When the loop stops a model that goes on: the turn limit and repeated calls."""

import json

import pytest

from scripted import bash, call


def test_max_turns_is_exit_10(user, server):
    done = user.ask(server, *(bash(f"echo {n}") for n in range(5)), flags=["--max-turns", "2"])
    assert done.returncode == 10
    assert done.stdout == ""
    assert len(server.requests) == 2
    assert (
        f"limit of 2 turns (--max-turns). To go on: arreio -r {user.conversations()[0].stem}" in done.stderr
    )


def test_an_answer_on_the_last_allowed_turn_is_done(user, server):
    assert user.ask(server, bash("true"), "ok", flags=["--max-turns", "2"]).returncode == 0


@pytest.mark.parametrize("cycle", [["pwd"], ["pwd", "ls"], ["seq 100000"]])
def test_repeats_get_a_warning_and_then_exit_10(user, server, cycle):
    done = user.ask(server, *(bash(command) for command in cycle * 10))
    warnings = [m for m in server.requests[-1]["messages"] if m["content"].startswith("You already made")]
    assert done.returncode == 10
    assert len(warnings) == len(cycle)
    assert len(server.requests) == 4 * len(cycle) + 1


def test_the_same_call_between_real_changes_is_no_loop(user, server):
    script = [
        step for n in range(6) for step in (call("Write", file_path=f"{n}", content="x"), bash("false"))
    ]
    assert user.ask(server, *script, "ok").returncode == 0
    assert "You already made" not in json.dumps(server.requests[-1])
