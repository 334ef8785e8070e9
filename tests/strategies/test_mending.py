"""Mending by search, with a real failing check."""

import shutil

import pytest

from scripted import everything

BUGGY = "def double(n):\n    return n + 2\n\n\ndef other():\n    return 1\n"
CHECK = "python3 test_sums.py"


@pytest.fixture
def source(user):
    user.write("test_sums.py", "from sums import double\n\nassert double(5) == 10\n")
    return user.write("sums.py", BUGGY)


def body(expression):
    return f"\n    return {expression}\n```"


def test_a_wrong_candidate_is_taken_back_and_the_first_to_pass_stays(led, source):
    result = led("fix it", "debug", body("n * 3"), body("n * 2"), until=CHECK)
    assert result.answer == f"Mended double in sums.py. `{CHECK}` passes."
    assert source.read_text() == BUGGY.replace("n + 2", "n * 2")


def test_the_model_is_shown_the_value_that_came_and_the_one_wanted(led, server, source):
    led("fix it", "debug", body("n * 2"), until=CHECK)
    assert "double(5) returned 7, but should be 10" in everything(server.requests[1])


def test_a_search_ends_after_eight_candidates_with_the_file_as_it_was(led, source):
    result = led("fix it", "debug", *(body(number) for number in range(20, 40)), until=CHECK)
    assert result.status == "failed"
    assert "after 8 candidates" in result.reason
    assert source.read_text() == BUGGY


def test_a_repeat_or_broken_code_is_not_run(led, source):
    result = led("fix it", "debug", body("n + 2"), body("(("), *[body("0")] * 20, until=CHECK)
    assert "after 1 candidate:" in result.reason


def test_the_step_limit_leaves_the_best_state(led, source):
    assert led("fix it", "debug", body("0"), until=CHECK, max_turns=1).status == "max_turns"
    assert source.read_text() == BUGGY


def test_without_until_the_projects_own_tests_are_found(led, source):
    assert led("the tests fail", "debug", body("n * 2")).status == "done"
    assert source.read_text() == BUGGY.replace("n + 2", "n * 2")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_javascript_is_mended_too(led, user):
    text = "function double(n) {\n  return n + 2;\n}\n\nmodule.exports = { double };\n"
    source = user.write("sums.js", text)
    user.write("test.js", "const { double } = require('./sums');\nrequire('assert').equal(double(5), 10);\n")
    led("fix it", "debug", "\n  return n * 2;\n}", until="node test.js")
    assert source.read_text() == text.replace("n + 2", "n * 2")
