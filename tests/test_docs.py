"""The manual matches the program."""

import os
import re
import subprocess
import sys
import typing
from importlib import import_module
from pathlib import Path

import msgspec

from arreio import events
from arreio.commands import COMMANDS
from arreio.config.settings import Settings
from arreio.terminal.commands import COMMANDS as SLASH_COMMANDS
from scripted import call

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / name).read_text()


def without_layout(text):
    """Python versions wrap help differently, and since 3.13 `-r ID, --resume ID` is `-r, --resume ID`."""
    text = re.sub(r"(-[\w-]+) (.+?), (?=-[\w-]+ \2)", r"\1, ", text)
    return re.findall(r"\w+|\S", text)


def test_the_help_in_the_manual_is_current(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")

    def block(match):
        text = import_module(f"arreio.commands.{match[1] or 'chat'}").build_parser().format_help()
        return f"{match[0].splitlines()[0]}\n```text\n{text}```\n<!-- end -->"

    written = page("docs/command-line.md")
    current = re.sub(r"<!-- help: (\w*) ?-->.*?<!-- end -->", block, written, flags=re.DOTALL)
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / "docs/command-line.md").write_text(current)
    assert without_layout(page("docs/command-line.md")) == without_layout(current)
    assert [command for command in COMMANDS if f"<!-- help: {command} -->" not in written] == []


def test_every_setting_and_event_is_documented():
    for field in msgspec.structs.fields(Settings):
        assert f"| `{field.encode_name}` |" in page("docs/settings.md")
    assert [name for name in SLASH_COMMANDS if f"`{name}" not in page("docs/terminal.md")] == []
    for event in typing.get_args(events.Event):
        assert f"| `{event.__name__}` | `{event.__struct_config__.tag}` |" in page("docs/python-api.md")


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", page("README.md"), re.MULTILINE)
    assert command in page(".ci/run")


def test_links_lead_somewhere():
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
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
