"""Diagnostics and symbols, from real pyright and typescript-language-server, and from broken servers."""

import json
import os
import shutil
from pathlib import Path

import pytest

from arreio import Agent, events
from arreio.lsp.changes import introduced
from arreio.lsp.client import Problem
from harness import HAS_SANDBOX, is_running, unique_sleep, wait_until
from scripted import bash, call, everything
from set_ups import write_files

PROGRAMS = Path(__file__).parents[2] / ".ci/node_modules/.bin"
PROJECTS = {
    "pyright": {
        "kiln.py": "class Kiln:\n    def fire(self, heat: int) -> int:\n        return heat\n"
        "\n\nold_fault()\n",
        "use.py": "from kiln import Kiln\n\n# fire is only a word here\nKiln().fire(900)\n",
    },
    "typescript": {
        "kiln.ts": "export class Kiln {\n  fire(heat: number): number {\n    return heat;\n"
        "  }\n}\nold_fault();\n",
        "use.ts": 'import { Kiln } from "./kiln";\n\n// fire is only a word here\nnew Kiln().fire(900);\n',
    },
}


@pytest.fixture
def installed(user, monkeypatch):
    if not ((PROGRAMS / "pyright-langserver").exists() and shutil.which("node")):
        pytest.skip("needs the language servers; see .ci/run")
    monkeypatch.setenv("PATH", f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def patient(monkeypatch):
    """On a slow machine a server misses the step's second. What it says is the same."""
    for module in ("extensions.diagnostics", "lsp.symbols"):
        monkeypatch.setattr(f"arreio.{module}.SECONDS_OF_A_STEP", 60)


def edit(name, old, new):
    return call("Edit", file_path=name, old_string=old, new_string=new)


def tool_names(request):
    return [each["function"]["name"] for each in request["tools"]]


@pytest.mark.parametrize("language", PROJECTS)
def test_new_errors_are_told_once_and_symbols_are_found_by_name(
    user, server, attempt, installed, patient, language
):
    write_files(user.project, PROJECTS[language])
    kiln, use = PROJECTS[language]
    lookups = [
        call("Symbols", find=find, name=name)
        for find, name in [("definition", "Kiln.fire"), ("references", "fire"), ("outline", kiln)]
    ]
    changes = [edit(kiln, "return heat", "return haet"), edit(kiln, "old_fault()", "old_fault(1)")]
    attempt(*lookups, *changes, bash(f"sed -i.old s/fire/burn/ {kiln}"), allow=["Edit"])
    definition, references, outline, misspelt, harmless, renamed = server.results
    assert [line.partition(": ")[0] for line in definition.split("\n")] == [f"{kiln}:2"]
    assert sorted(line.partition(": ")[0] for line in references.split("\n")) == [f"{kiln}:2", f"{use}:4"]
    assert [line.partition("\t")[0] for line in outline.split("\n")] == ["1", "2"]
    assert [line.partition(": ")[0] for line in misspelt.split("\n")[2:]] == [f"{kiln}:3"]
    assert harmless == f"Edited {kiln} at line 6."
    assert [line.partition(": ")[0] for line in renamed.split("\n")[1:]] == [f"{use}:4"]


def test_an_error_that_comes_late_is_told_before_a_later_step(user, server, attempt, installed, monkeypatch):
    monkeypatch.setattr("arreio.extensions.diagnostics.SECONDS_OF_A_STEP", 0)
    write_files(user.project, PROJECTS["pyright"])
    naps = iter(range(100))

    def until_told(request):
        if "kiln.py:3" in everything(request):
            return "done"
        server.script.insert(0, until_told)
        return bash(f"sleep 0.5; echo {next(naps)}")

    assert attempt(edit("kiln.py", "return heat", "return haet"), until_told, allow=["Edit"]).status == "done"
    assert server.results[0] == "Edited kiln.py at line 3."


def test_the_tool_costs_nothing_where_no_server_fits_the_project(user, server, attempt, installed):
    user.write("notes.md", "Only prose.")
    attempt()
    user.write("src/deep/a.py", "")
    attempt()
    assert ["Symbols" in tool_names(each) for each in server.requests] == [False, True]


def named_server(user, command):
    config = {"command": "sh", "args": ["-c", command], "extensionToLanguage": {".pot": "pot"}}
    user.write("a.pot", "one\n")
    return {"broken": config}


@pytest.mark.parametrize("kind", ["dead", "mute", "babbling"])
def test_a_broken_server_is_reported_once_and_the_work_goes_on(user, server, kind):
    sleep = unique_sleep()
    user.settings(
        lspServers=named_server(
            user, {"dead": "exit 1", "mute": sleep, "babbling": f"echo hello; {sleep}"}[kind]
        )
    )
    server.script = [
        edit("a.pot", "one", "two"),
        edit("a.pot", "two", "three"),
        call("Symbols", find="references", name="three"),
        "ok",
    ]
    with Agent(base_url=server.url, cwd=user.project, allow=["Edit"]) as agent:
        notices = [each.text for each in agent.stream("go") if isinstance(each, events.Notice)]
    assert len([each for each in notices if each.startswith("broken ")]) == 1
    assert server.results[2] == "a.pot:1: three\n[By text, as no language server answered in time.]"
    wait_until(lambda: not is_running(sleep))


@pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")
def test_a_plugins_server_starts_on_first_need_and_in_the_sandbox(user, attempt, patient, tmp_path):
    config = named_server(user, "touch ~/escaped; touch started")
    plugin = write_files(user.home / "plugin", {".lsp.json": json.dumps(config)})
    attempt(call("Read", file_path="a.pot"), plugin_dirs=[plugin])
    assert not (user.project / "started").exists()
    attempt(edit("a.pot", "one", "two"), plugin_dirs=[plugin])
    assert (user.project / "started").exists()
    assert not (user.home / "escaped").exists()


def test_an_error_is_new_only_if_no_old_one_accounts_for_it():
    before = [Problem(1, "x is unknown")]
    after = [Problem(1, "x is unknown"), Problem(2, "x is unknown")]
    assert introduced(before, "a(x)", after, "b(x)\na(x)") == [after[0]]
    assert introduced(before, "a(x)", after[1:], "\nb(x)") == []
