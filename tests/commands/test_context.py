"""`arreio context`."""

import json
import re


def test_context_names_each_source_and_who_counted(user, server):
    user.write("CLAUDE.md", "word " * 2000)
    report = json.loads(user.run("context", "--json", *server.flags).stdout)
    tokens = {each["source"]: each["tokens"] for each in report["sources"]}
    assert report["counted_by"] == "estimate"
    assert report["total"] == sum(tokens.values())
    assert report["context_window"] == 8192
    assert {"system prompt", "CLAUDE.md", "tool Bash", "environment"} <= tokens.keys()
    assert report["advice"][0].startswith("CLAUDE.md")
    server.routes["/tokenize"] = lambda body: {"tokens": [0] * len(body["content"].split())}
    assert re.search(
        r"counted by the server.* 2003 ▇+ CLAUDE.md", user.run("context", *server.flags).stdout, re.DOTALL
    )
    assert "assumed model" in user.run("context").stdout
    assert server.requests == []
    assert user.conversations() == []
