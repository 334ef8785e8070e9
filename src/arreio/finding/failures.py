"""How many tests failed, by the runner's own summary."""

import re

from arreio.tools.capture import readable

MAX_OUTPUT_CHARACTERS = 200_000
"""Of a longer output, this much of each end is read."""
MAX_LINE_CHARACTERS = 500

_PYTEST = re.compile(r"=* ?((?>\d{1,9} [a-z ]{1,20}+,? ?)++)[\d.]{1,12}+(?:s| seconds)(?: \([\d:]++\))? ?=*")
_UNITTEST = re.compile(r"OK(?: \([a-z =,\d]++\))?|FAILED \(([a-z =,\d]++)\)")
_NODE = re.compile(r"[#\u2139] (?:fail|cancelled) (\d{1,9})")
_JEST_OR_VITEST = re.compile(r"(Tests|Test Suites|Test Files):? ++(\d.*+|no tests)")
_MOCHA = re.compile(r"(\d{1,9}) (?:(failing)|passing \(\d++\w++\))")
_FAILED = re.compile(r"\b(\d{1,9}) (?:failed|errors?)\b")
_UNITTEST_FAILED = re.compile(r"(?:^|, )(?:failures|errors|unexpected successes)=(\d{1,9})\b")


def output_lines(output: str) -> list[str]:
    """Without colours, and within the limits that keep every pattern quick."""
    if len(output) > 2 * MAX_OUTPUT_CHARACTERS:
        output = output[:MAX_OUTPUT_CHARACTERS] + "\n" + output[-MAX_OUTPUT_CHARACTERS:]
    plain = readable(output.encode(errors="replace"))
    return [line[:MAX_LINE_CHARACTERS].rstrip() for line in plain.split("\n")]


def failure_count(output: str) -> int | None:
    """The sum over every summary of pytest, unittest, node --test, jest, vitest and mocha.

    None if there is no summary, or if the tests could not be loaded: one file that does not parse must not
    look like progress from five failed tests.
    """
    counts: list[int] = []
    unittest_ran = False
    failed_files = 0
    for line in map(str.strip, output_lines(output)):
        if _did_not_load(line):
            return None
        if found := _PYTEST.fullmatch(line):
            if found[1].endswith(" in "):
                counts.append(sum(map(int, _FAILED.findall(found[1]))))
        elif re.match(r"Ran \d++ tests? in ", line):
            unittest_ran = True
        elif unittest_ran and (found := _UNITTEST.fullmatch(line)):
            counts.append(sum(map(int, _UNITTEST_FAILED.findall(found[1] or ""))))
            unittest_ran = False
        elif found := _NODE.fullmatch(line):
            counts.append(int(found[1]))
        elif found := _MOCHA.fullmatch(line):
            counts.append(int(found[1]) if found[2] else 0)
        elif found := _JEST_OR_VITEST.fullmatch(line):
            failed = sum(map(int, _FAILED.findall(found[2])))
            if found[1] != "Tests":
                failed_files = failed
            elif failed < failed_files:
                return None
            else:
                counts.append(failed)
    return sum(counts) if counts else None


def _did_not_load(line: str) -> bool:
    if line.startswith("!!!"):
        return "during collection" in line
    if line.startswith("ERROR: "):
        return "unittest.loader._FailedTest" in line
    # Node reports a test file that crashed as one failed test, named after the file.
    return re.fullmatch(r"(?:not ok \d++ -|✖) (?:/.*|\S*)\.[cm]?[jt]s(?: \([\d.]++ms\))?", line) is not None
