"""A file that parsed before a turn parses after it, with any model."""

import pytest

from scripted import bash, everything

BREAK = bash("echo word >> a.toml")


@pytest.fixture
def path(user):
    return user.write("a.toml", "a = 1\n")


def test_the_model_may_mend_what_it_broke(attempt, server, path):
    assert attempt(BREAK, "Done.", bash("echo 'a = 2' > a.toml")).status == "done"
    assert "a.toml no longer parses" in everything(server.requests[2])
    assert path.read_text() == "a = 2\n"


def test_a_file_left_broken_is_put_back_and_the_run_fails(attempt, path):
    result = attempt(BREAK, "Done.")
    assert result.exit_code == 10
    assert "a.toml no longer parsed" in result.reason
    assert path.read_text() == "a = 1\n"


def test_it_is_put_back_at_a_limit_too(attempt, path):
    attempt(BREAK, max_turns=1)
    assert path.read_text() == "a = 1\n"


def test_a_file_that_was_broken_already_is_left(attempt, path):
    path.write_text("broken\n")
    assert attempt(BREAK).status == "done"


def test_the_profile_can_turn_it_off(attempt, user, path):
    user.settings(profile={"keepsParsing": False})
    assert attempt(BREAK).status == "done"
