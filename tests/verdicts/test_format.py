"""The report format: its schema, the API for writing one, and finding one in other output."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import jsonschema
import msgspec
import pytest

from arreio import verdicts
from arreio.storage.outputs import OutputStore
from arreio.tools.capture import Capture
from arreio.verdicts import finder
from arreio.verdicts.finder import find_reports
from scripted import bash

PAGE = (Path(__file__).parents[2] / "docs/verdicts.md").read_text()
AWKWARD = ["{", "}", '"', "\\", '\\"', "\n", " ", "é", "😀", "[", ":", '{"a": 1}', "verdict/1", '"schema"']


def example(kind):
    return re.search(f"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1]


def without_prose(schema):
    if not isinstance(schema, dict):
        return schema
    return {key: without_prose(each) for key, each in schema.items() if key not in ("description", "$schema")}


def test_the_schema_agrees_with_the_types_and_accepts_the_example():
    schema, report = verdicts.json_schema(), json.loads(example("json"))
    assert without_prose(schema) == without_prose(
        json.loads(json.dumps(msgspec.json.schema(verdicts.Report)))
    )
    jsonschema.validate(report | {"unknown": 1}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report | {"entries": [{"id": "1", "verdict": "MAYBE"}]}, schema)


def test_the_tool_in_the_manual_runs_alone_and_in_the_harness(user, server):
    def expand(*arguments, **variables):
        command = [sys.executable, "expand.py", *arguments]
        return subprocess.run(
            command, cwd=user.project, env=user.environment | variables, capture_output=True, text=True
        )

    user.write("expand.py", example("python"))
    notes = user.write("notes.txt", "approx. 3 km, etc.\nto Baker St.\n")
    done = expand("notes.txt")
    assert done.returncode == 10
    assert done.stdout.split("\n")[0] == "expand: 1 fixed, 1 to review, 1 skipped."
    assert notes.read_text() == "approximately 3 km, etc.\nto Baker St.\n"
    done = expand("notes.txt", "absent.txt", ARREIO_VERDICTS="json")
    jsonschema.validate(report := json.loads(done.stdout), verdicts.json_schema())
    assert done.returncode == 2
    assert report["paths"] == ["notes.txt"]
    assert len(report["errors"]) == 1
    again = f"{sys.executable} expand.py notes.txt"
    done = user.ask(server, bash(again), "done", bash(f"echo Baker Street > notes.txt; {again}"), "done")
    assert done.returncode == 0
    assert server.results[-1] == "expand: nothing found.\nSettled: 1 entry."


def test_an_id_outlives_moved_lines_and_a_new_verdict():
    first, second = verdicts.Audit("t"), verdicts.Audit("t")
    ids = [first.review("x", path="a.md", line=line).id for line in (1, 2)]
    second.fix("y", "z", path="a.md")
    assert [second.skip("x", path=Path("a.md").absolute(), line=line).id for line in (7, 8)] == ids
    assert len({*ids, second.review("x", path="b.md").id}) == 3
    second.count_skips("common", 5)
    assert second.report().counts == verdicts.Counts(fix=1, review=1, skip=7)


def test_the_api_loads_without_the_agent():
    code = "import sys; from arreio import verdicts; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    parts = {name.split(".")[1] for name in loaded if name.startswith("arreio.")}
    assert parts == {"core", "verdicts"}
    assert "httpx2" not in loaded


@pytest.mark.parametrize("seed", range(5))
def test_reports_are_found_whatever_surrounds_them(seed):
    chance = random.Random(seed)

    def noise():
        return "".join(chance.choices(AWKWARD, k=chance.randrange(8)))

    def printed(report):
        fields = [*msgspec.to_builtins(report).items(), (f"x{noise()}", {noise(): [noise()]})]
        chance.shuffle(fields)
        indent, is_ascii = chance.choice([None, 0, 2]), chance.random() < 0.5
        return json.dumps(dict(fields), indent=indent, ensure_ascii=is_ascii)

    for _ in range(200):
        entries = [verdicts.Entry(noise(), "REVIEW", context=noise()) for _ in range(3)]
        reports = [verdicts.Report.of(noise(), entries[:count]) for count in range(chance.randrange(4))]
        around = [noise(), *(f"\n{noise()}" for _ in reports)]
        texts = [*map(printed, reports), ""]
        text = "".join(before + each for before, each in zip(around, texts, strict=True))
        found = find_reports(text)
        assert found.reports == reports
        assert found.problems == []
        assert found.around == around
        cut = find_reports(text[: chance.randrange(len(text) + 1)]).reports
        assert cut == reports[: len(cut)]


@pytest.mark.parametrize(
    "piece", ['{"schema": "verdict/1",\n', 'x {"schema": "verdict/1"} ', '\\"', "{", "}"]
)
def test_awkward_output_costs_the_finder_a_bounded_number_of_passes(piece, monkeypatch):
    text = piece * (1_000_000 // len(piece)) + '"schema": "verdict/1"'
    read, look_back = Mock(wraps=finder._read), Mock(wraps=finder._opening_brace)
    monkeypatch.setattr(finder, "_read", read)
    monkeypatch.setattr(finder, "_opening_brace", look_back)
    assert find_reports(text).reports == []
    assert read.call_count <= 100
    spans = [each.args[1:] for each in look_back.call_args_list]
    assert 0 < sum(end - start for start, end in spans) <= len(text)


def test_a_report_is_noticed_wherever_the_pipe_splits_it(tmp_path):
    content = b'{"schema": "verdict/1"}'
    for at in range(len(content)):
        capture = Capture(OutputStore(tmp_path), 100)
        capture.add(content[:at])
        capture.add(content[at:])
        assert capture.may_hold_report
