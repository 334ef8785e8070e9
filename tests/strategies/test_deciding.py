"""A verdict's candidates, offered to a small model as a choice."""

import json
import shutil
import sys
from pathlib import Path

from harness import COMMAND, path_with_python

PATH = f"{Path(COMMAND).parent}:{path_with_python()}"

EXPAND = """
import sys
from arreio import verdicts

audit = verdicts.Audit("expand")
audit.examined("note.md")
line = open("note.md").read()
if "St." in line:
    place = {"path": "note.md", "line": 1, "column": line.index("St.") + 1}
    audit.review("St.", ["Street", "Saint"], context=line, **place)
verdicts.finish(audit.report())
"""


def first(request):
    return json.dumps(request["response_format"]["json_schema"]["schema"]["enum"][0])


def test_the_accents_example_ends_with_its_entries_decided(user, server):
    shutil.copytree(Path(__file__).parents[2] / "examples/accents", user.project, dirs_exist_ok=True)
    user.environment["PATH"] = PATH
    script = ['"shell"', "\narreio accents rascunho.md", first, first]
    done = user.ask(server, *script, prompt="rode o arreio accents no rascunho.md", flags=["--trust"])
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("Decided: esta → está, secretaria → secretaria.\n")
    assert "já está no ar" in (user.project / "rascunho.md").read_text()
    assert user.run("accents", "rascunho.md").returncode == 0


def test_a_choice_is_an_edit_where_the_tool_has_no_command_for_it(user, server):
    user.write("expand.py", EXPAND)
    hook = {"matcher": "Write|Edit", "hooks": [{"type": "command", "command": f"{sys.executable} expand.py"}]}
    user.write(".claude/settings.json", json.dumps({"hooks": {"PostToolUse": [hook]}}))
    user.environment["PATH"] = PATH
    script = ['"edit"', "\nThe feast of St. Blaise", '"The feast of Saint Blaise"']
    done = user.ask(server, *script, prompt="write note.md about the feast", flags=["--trust"])
    assert done.returncode == 0, done.stderr
    assert (user.project / "note.md").read_text() == "The feast of Saint Blaise\n"
