"""The report format: its schema, and the API for writing one."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import msgspec
import pytest

from arreio import verdicts
from scripted import bash

PAGE = (Path(__file__).parents[2] / "docs/verdicts.md").read_text()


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

    guide = (Path(__file__).parents[2] / "docs/verdict-tool.md").read_text()
    user.write("expand.py", re.search("<<'EOF'\n(.*?)EOF", guide, re.DOTALL)[1])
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
