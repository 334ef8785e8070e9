"""What the model reads of a command's report."""

import json
import re
from functools import partial
from pathlib import Path

import pytest

from auditing import CLEAN, OPEN_LINE, converse, review, start_project, still_open


@pytest.fixture(autouse=True)
def project(user):
    start_project(user)


@pytest.fixture
def run(user, server):
    return partial(converse, user, server)


@pytest.mark.parametrize("flag", ["", "--pretty"])
def test_the_model_reads_a_short_form_among_the_other_output(user, run, flag):
    user.write("a.md", "Ela esta bem\nnao\nnao\nweb\n")
    _, told = run(f"echo '{{ warning' >&2; ./audit {flag} a.md; s=$?; echo bye; exit $s")
    assert not told.is_error
    assert told.output.split("\n") == [
        "{ warning",
        "audit: 2 fixed, 1 to review, 1 skipped.",
        "Fixed in a.md: nao → não (2)",
        "Skipped on purpose: English (1)",
        "REVIEW:",
        OPEN_LINE,
        "To settle: edit, then run audit again.",
        "bye",
    ]


def test_the_example_in_the_manual_reads_as_shown(user, run):
    page = (Path(__file__).parents[2] / "docs/verdicts.md").read_text()
    report, shown = (re.search(f"```{kind}\n(.*?)\n```", page, re.DOTALL)[1] for kind in ("json", "text"))
    user.write("r.json", report)
    result, told = run("cat r.json; exit 10")
    assert told.output == shown
    assert not told.is_error
    assert result.status == "needs_review"


def test_every_optional_field_is_shown_and_unknown_ones_are_ignored(user, run):
    fix = {"id": "f", "verdict": "FIX", "original": "  ", "replacement": "", "applied": False, "x": {"y": 1}}
    more = {"unlisted_skips": {"common": 40}, "errors": ["c.md: not UTF-8"], "settle": "audit --keep", "z": 1}
    user.write("r.json", CLEAN | {"entries": [fix]} | more)
    result, told = run("./say r.json 2")
    assert told.output.split("\n") == [
        "audit: 1 to fix, 40 skipped, 1 not examined.",
        "Skipped on purpose: common (40)",
        "Errors: c.md: not UTF-8",
        "FIX not applied:",
        'f " \\u0020" → ""',
        "To settle: audit --keep",
        "Exit code 2",
    ]
    assert told.is_error
    assert result.status == "needs_review"


def test_a_report_far_over_the_limit_is_read_whole(user, run):
    user.write("a.md", "Ela esta bem\n" * 5000)
    result, told = run("seq 20000; ./audit --pretty a.md")
    more, saved = re.search(r"\[(\d+) more open. All are listed in (.*)\]", told.output).groups()
    assert told.output.count("→") + int(more) == 5000
    assert Path(saved).read_text().count("→") == 5000
    assert len(told.output) <= 4096
    assert len(result.open_entries) == 5000
    assert "and 4990 more" in result.reason


def test_output_past_the_size_limit_is_an_ordinary_failure(run):
    result, told = run("yes | head -c 33000000; ./audit a.md")
    assert told.is_error
    assert result.status == "done"
    assert "Exit code 10\n[Over 32.0 MB, so no verdict report in it was read." in told.output


def test_several_reports_apply_in_order(user, run):
    user.write("c.md", "esta\n")
    result, told = run("./audit a.md; ./audit c.md; ./audit --other a.md; ./audit --keep c.md")
    assert [(each.tool, each.path) for each in result.open_entries] == [("audit", "a.md"), ("other", "a.md")]
    assert re.findall(r"^\w+: \d.*", told.output, re.MULTILINE) == [
        "audit: 1 to review, 1 skipped.",
        "other: 1 to review.",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(CLEAN | {"entries": [{"verdict": "REVIEW"}]}), "missing required field `id`"),
        (json.dumps(CLEAN | {"entries": [review(verdict="MAYBE")]}), "$.entries[0].verdict"),
        (json.dumps(CLEAN)[:-2], "cut or broken at line 1"),
        ('{"schema": "verdict/1", "x": ' + "[" * 100_000, "nests too deeply"),
    ],
    ids=["field", "value", "cut", "deep"],
)
def test_a_malformed_report_names_the_cause_and_settles_nothing(user, run, content, cause):
    user.write("r.json", content)
    result, told = run("./audit a.md", "./say r.json 10")
    assert told.is_error
    assert cause in told.output
    assert still_open(result) == ["a.md"]


def test_a_document_that_quotes_a_report_is_left_alone(user, run):
    page = f"Like this:\n{json.dumps(CLEAN | {'entries': [review(path='a.md')]})}"
    user.write("page.md", page)
    result, told = run("cat page.md")
    assert result.status == "done"
    assert told.output == page
