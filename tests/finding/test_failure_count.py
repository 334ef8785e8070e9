import random
import time

import pytest

from arreio.finding.failures import failure_count
from arreio.finding.sources import ProjectCode
from arreio.finding.symptoms import Spot, read_symptom

SUMMARIES = {
    "pytest": "==== {failed} failed, {passed} passed, 1 warning in 0.12s ====",
    "quiet pytest": "{failed} failed, {passed} passed in 61.02s (0:01:01)",
    "coloured pytest": "\x1b[31m{failed} failed\x1b[0m, \x1b[32m{passed} passed\x1b[0m in 0.12s",
    "unittest": "Ran {passed} tests in 0.001s\n\nFAILED (failures={failed}, expected failures=7)",
    "node": "# pass {passed}\n# fail {failed}\n# cancelled 0",
    "node on a terminal": "\u2139 pass {passed}\n\u2139 fail {failed}",
    "jest": "Test Suites: 1 failed, 1 total\nTests:       {failed} failed, {passed} passed, 9 total",
    "vitest": " Test Files  1 failed (1)\n      Tests  {failed} failed | {passed} passed (9)",
    "mocha": "  {passed} passing (8ms)\n  {failed} failing",
}
CHATTER = [
    "",
    "OK",
    "3 failed logins",
    "retry 2 failed in a row",
    "E   assert 1 failed",
    "ação",
    "\0",
    "=" * 70,
]
PIECES = [
    *(
        "1 ",
        "failed",
        " in ",
        ", ",
        "=",
        "_",
        " ",
        "a",
        "/",
        ".",
        ":",
        "(",
        '"',
        "9",
        "\n",
        "\x1b[",
        "\ud800",
    ),
    *('File "', "calc.py", ", line ", "Error", "E  ", "+ expected", "- ", "not ok 1 - ", "file://", "%"),
]


@pytest.mark.parametrize("runner", SUMMARIES)
def test_the_count_is_found_among_any_chatter(runner):
    chance = random.Random(runner)
    for _ in range(100):
        failed = chance.randint(1, 5000)
        summary = SUMMARIES[runner].format(failed=failed, passed=chance.randint(1, 5000))
        lines = [*chance.choices(CHATTER, k=5), summary, *chance.choices(CHATTER, k=5)]
        assert failure_count(chance.choice(["\n", "\r\n"]).join(lines)) == failed


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("3 passed in 0.01s", 0),
        ("1 failed, 2 errors, 3 xfailed in 0.01s", 3),
        ("Ran 2 tests in 0.0s\n\nOK (skipped=1)", 0),
        ("Ran 5 tests in 0.0s\n\nFAILED (failures=1, errors=2)", 3),
        ("  4 passing (3ms)", 0),
        ("1 failed in 0.01s\n# fail 2", 3),
        ("", None),
        ("Traceback (most recent call last):\nAssertionError", None),
    ],
)
def test_counts(output, count):
    assert failure_count(output) == count


@pytest.mark.parametrize(
    "output",
    [
        "!!!!!! Interrupted: 1 error during collection !!!!!!\n1 error in 0.1s",
        "ERROR: test_a (unittest.loader._FailedTest.test_a)\nRan 1 test in 0.0s\nFAILED (errors=1)",
        "not ok 1 - /project/a.test.js\n# fail 1",
        "Test Suites: 1 failed, 1 total\nTests:       0 total",
        " Test Files  1 failed (1)\n      Tests  no tests",
    ],
)
def test_tests_that_did_not_load_are_not_one_failure(output):
    assert failure_count(output) is None


def test_any_output_gives_only_frames_in_the_allowed_files(tmp_path):
    chance, sources = random.Random(1), ProjectCode(tmp_path, ["calc.py"])
    for _ in range(500):
        output = "".join(chance.choices([*PIECES, "secret.py:3", " calc.py:4 "], k=60))
        assert {frame.path for frame in read_symptom(output, sources).frames} <= {"calc.py"}


@pytest.mark.parametrize(
    "form", ['  File "{}", line {}, in f', "    at f ({}:{}:9)", "    at file://{}:{}:9", "{}:{}: in f"]
)
def test_a_frame_is_found_among_any_chatter(tmp_path, form):
    chance, sources = random.Random(form), ProjectCode(tmp_path / "my project", ["src/calc.js"])
    for _ in range(50):
        line = chance.randint(1, 99999)
        path = chance.choice(["src/calc.js", "./src/calc.js", "calc.js", f"{sources.project}/src/calc.js"])
        lines = [*chance.choices(CHATTER, k=5), form.format(path, line), *chance.choices(CHATTER, k=5)]
        assert read_symptom("\n".join(lines), sources).frames == [Spot("src/calc.js", line)]


def test_repetitive_output_is_read_quickly(tmp_path):
    chance, sources, slowest = random.Random(2), ProjectCode(tmp_path, ["calc.py"]), 0
    for piece in [*PIECES, *("".join(chance.choices(PIECES, k=3)) for _ in range(30))]:
        output = ((piece * 500)[:500] + "\n") * 40
        started = time.process_time()
        failure_count(output)
        read_symptom(output, sources)
        slowest = max(slowest, time.process_time() - started)
    assert slowest < 0.5
