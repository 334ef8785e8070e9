"""`arreio sessions`."""

import json
import re

from scripted import bash


def test_sessions_lists_and_searches(user, server, tmp_path):
    user.ask(server, bash("echo MIGRAÇÃO"), "ok", prompt="first")
    user.ask(server, "ok", prompt="second\x1b[2J")
    user.ask(server, "ok", prompt="elsewhere", cwd=tmp_path)
    assert re.findall(r"steps?  (.*)", user.run("sessions").stdout) == ["second\\x1b[2J", "first"]
    assert [each["title"] for each in json.loads(user.run("sessions", "migracao", "--json").stdout)] == [
        "first"
    ]
    assert len(json.loads(user.run("sessions", "--all", "--json").stdout)) == 3
