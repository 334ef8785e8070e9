"""No pattern can hold Grep past its time limit or an interrupt, or change meaning on the way."""

import threading
import time

import pytest

from arreio.core.cancel import Cancel
from arreio.core.errors import Interrupted
from arreio.core.tools import ToolContext
from arreio.tools import grep
from arreio.tools.workspace import Workspace
from scripted import call


def test_nested_counts_are_not_expanded(user, play):
    user.write("a", "aaa")
    assert play(call("Grep", pattern="(a{9999}){9999}")).output == "No matches."


def test_braces_around_a_name_are_plain_text(user, play):
    user.write("route", "/user/{id}")
    user.write("other", "/user/")
    assert play(call("Grep", pattern="/user/{id}")).output == "route"


def test_the_time_limit_holds_inside_one_long_line(user, play, monkeypatch):
    user.write("a", "a" * 4_000_000)
    monkeypatch.setattr(grep, "SEARCH_SECONDS", 1)
    assert "passed 1 s" in play(call("Grep", pattern=r"\w+\s")).output


def test_an_interrupt_stops_a_runaway_search(user):
    user.write("a", "a" * 60 + "!")
    tool = grep.grep_tool(Workspace(user.project, lambda folder, files: files))
    cancel = Cancel()
    context = ToolContext("1", lambda event: None, cancel, output_limit=1000, vision=False)
    threading.Timer(0.3, cancel.set).start()
    started = time.monotonic()
    with pytest.raises(Interrupted):
        tool.run({"pattern": "(a+)+$"}, context)
    assert time.monotonic() - started < 3
