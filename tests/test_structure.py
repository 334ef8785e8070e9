"""Promises about the source itself, beside those that import-linter keeps."""

import ast
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

from arreio.agent.gate import ToolGate
from arreio.agent.playbook import ActorExtension, Strategy
from arreio.api import Prompt, load_project, open_session, opening
from arreio.core.cancel import Cancel
from arreio.core.messages import Section, ToolCall
from scripted import everything

SOURCE = Path(__file__).parents[1] / "src/arreio"
CLASSES = [
    node
    for path in SOURCE.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
    if isinstance(node, ast.ClassDef)
]


def run(user, server, **options):
    with closing(open_session(load_project(user.project, base_url=server.url), **options)) as session:
        return session.run(Prompt("go"), lambda event: None, Cancel())


def test_each_class_says_what_it_is_for():
    assert [each.name for each in CLASSES if not ast.get_docstring(each)] == []


def test_each_class_name_has_one_meaning():
    counts = Counter(each.name for each in CLASSES if not each.name.startswith("_"))
    assert [name for name, count in counts.items() if count > 1] == []


def test_a_group_that_repeats_possessively_is_atomic():
    """Python before 3.11.5, as in Debian 12, matches `(?:ab)*+` wrongly, and `(?>ab)*+` rightly."""
    lines = [line for path in SOURCE.rglob("*.py") for line in path.read_text().splitlines()]
    possessive = re.compile(r"(?<![\\(])\)(?:[*+?]|\{+[\d,]+\}+)\+")
    assert [line for line in lines if len(possessive.findall(line)) > line.count("(?>")] == []


def test_an_extension_is_one_class_and_one_line(user, server, monkeypatch):
    class Motto(ActorExtension):
        def opening(self):
            return [Section("motto", "Measure twice.")]

    monkeypatch.setattr(opening, "EXTENSIONS", (*opening.EXTENSIONS, Motto))
    server.script = ["ok"]
    run(user, server)
    assert "Measure twice." in everything(server.requests[0])


def test_a_strategy_can_try_a_change_and_take_it_back_through_the_goal(user, server, monkeypatch):
    class TryEach(Strategy):
        def applies(self, actor, turn):
            return turn.goal is not None

        def drive(self, actor, turn):
            start = turn.goal.checkpoint()
            for command in ("rm kept; mkdir d; touch d/wrong", "touch right"):
                turn.goal.restore(start)
                ToolGate(actor, turn).run(ToolCall("id", "Bash", {"command": command}))
                if not turn.goal.check(turn.cancel):
                    turn.answer = command

    user.write("kept", "x")
    monkeypatch.setattr(opening, "STRATEGIES", (TryEach(), *opening.STRATEGIES))
    assert run(user, server, until="test -e right").answer == "touch right"
    assert sorted(path.name for path in user.project.iterdir()) == ["kept", "right"]
