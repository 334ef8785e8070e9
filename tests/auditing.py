"""A project that holds a verdict tool, for the tests of reports."""

import sys
from pathlib import Path

from arreio import Agent, events
from scripted import bash

OPEN_LINE = 'e1 a.md:1:5 esta → está | esta in "Ela esta bem"'
STUBBORN = ["done"] * 4
CLEAN = {"schema": "verdict/1", "tool": "audit", "counts": {}, "entries": []}


def start_project(user):
    """`./audit` is auditor.py, and `./say FILE CODE` prints a prepared report and exits with the code."""
    source = Path(__file__).with_name("auditor.py").read_text()
    user.write("audit", f"#!{sys.executable} -S\n{source}").chmod(0o755)
    user.write("say", '#!/bin/sh\ncat "$1"\nexit "${2:-0}"\n').chmod(0o755)
    user.write("a.md", "Ela esta bem\n")
    user.write("b.md", "Tudo bem\n")
    user.write("clean.json", CLEAN)


def converse(user, server, *replies, **options):
    """Plays the replies, then answers for as long as it is asked. A string stands for a command.

    Returns the result and the last call's `ToolFinished`.
    """
    server.script = [bash(each) if isinstance(each, str) else each for each in replies] + ["done"] * 20
    with Agent(base_url=server.url, cwd=user.project, **options) as agent:
        seen = list(agent.stream("go"))
    finished = [each for each in seen if isinstance(each, events.ToolFinished)]
    return seen[-1], finished[-1] if finished else None


def still_open(result):
    return [Path(each.path).name for each in result.open_entries]


def review(**fields):
    return {"id": "r", "verdict": "REVIEW"} | fields
