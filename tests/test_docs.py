"""The manual matches the program."""

import json
import os
import re
import subprocess
import sys
import typing
from pathlib import Path

import jsonschema
import pytest

import chart
import reference
import transcripts
from arreio import events
from arreio.commands import COMMANDS
from arreio.terminal.commands import COMMANDS as SLASH_COMMANDS
from harness import COMMAND
from scripted import call

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def page(name):
    return (ROOT / name).read_text()


def without_layout(text):
    """Python versions wrap help differently, and since 3.13 `-r ID, --resume ID` is `-r, --resume ID`."""
    text = re.sub(r"(-[\w-]+) (.+?), (?=-[\w-]+ \2)", r"\1, ", text)
    return re.findall(r"\w+|\S", text)


def test_the_reference_is_what_the_code_says(monkeypatch):
    """`python docs/reference.py` rewrites it."""
    monkeypatch.setenv("COLUMNS", "100")
    for path, current in reference.pages().items():
        assert without_layout(path.read_text()) == without_layout(current), path
    assert [each for each in COMMANDS if f"<!-- help: {each} -->" not in page("docs/command-line.md")] == []


@pytest.mark.parametrize(
    ("settings", "is_valid"),
    [
        ({"$schema": "x", "model": "a", "permissions": {"deny": ["Read(.env)"]}, "topP": 0.5}, True),
        ({"sandbox": {"enabled": True}, "providers": {"work": {}}, "extraHeaders": {"x-a": "b"}}, True),
        ({"contextWindow": 12}, False),
        ({"permissions": {"defaultMode": "never"}}, False),
        ({"toolMode": 3}, False),
    ],
)
def test_the_settings_schema_agrees_with_the_program(user, settings, is_valid):
    schema = json.loads(page("docs/settings.schema.json"))
    jsonschema.Draft202012Validator.check_schema(schema)
    assert jsonschema.Draft202012Validator(schema).is_valid(settings) == is_valid
    user.write(".arreio/settings.json", settings)
    assert (user.run("mcp", "list").returncode == 0) == is_valid


@pytest.mark.parametrize("name", [each.name for each in PAGES if transcripts.commands(each.read_text())])
def test_examples_that_need_no_model_print_what_the_manual_shows(user, name):
    commands, outputs = zip(*transcripts.commands(page(f"docs/{name}")), strict=True)
    environment = user.environment | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{user.environment['PATH']}"}
    assert transcripts.run(commands, user.project, environment) == [*outputs]


def test_the_chart_shows_the_table():
    assert page("docs/solved.svg") == chart.drawn()


def test_troubleshooting_quotes_real_messages():
    source = "".join(path.read_text() for path in ROOT.glob("src/arreio/**/*.py"))
    quoted = re.findall(r"(?m)^\| `([^`]+)` \|", page("docs/troubleshooting.md"))
    assert len(quoted) > 15
    assert [each for each in quoted if each not in source] == []


def test_every_slash_command_and_event_is_documented():
    assert [name for name in SLASH_COMMANDS if f"`{name}" not in page("docs/terminal.md")] == []
    for event in typing.get_args(events.Event):
        assert f"| `{event.__name__}` | `{event.__struct_config__.tag}` |" in page("docs/python-api.md")


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", page("README.md"), re.MULTILINE)
    assert command in page(".ci/run")


def test_links_lead_somewhere():
    for path in [*ROOT.glob("*.md"), *PAGES, *ROOT.glob("examples/*/README.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
            linked = path.parent / target if target else path
            assert linked.exists(), (path, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_python_example_runs(user, server):
    example = re.search(r"```python\n(.*?)```", page("docs/python-api.md"), re.DOTALL)[1]
    server.script = [call("stock", item="bolts"), "40 bolts.", "No nuts."]
    environment = user.environment | {"OPENAI_BASE_URL": server.url}
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=user.project, env=environment)
    assert printed == b"40 bolts.\nNo nuts."
    assert server.results == ["40"]
