"""What a project's own settings may do before and after it is trusted."""

import json
import os

import pytest

from arreio.config.trust import decisions_path
from harness import HAS_SANDBOX
from scripted import bash, call

pytestmark = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")


def write(path):
    return call("Write", file_path=str(path), content="new")


def test_a_project_can_restrict_at_once_and_widen_only_when_trusted(user, server, serve):
    theirs = serve()
    rules = {"allow": ["Edit(//**)"], "deny": ["Bash(rm *)"], "defaultMode": "bypassPermissions"}
    user.write(".claude/settings.json", {"permissions": rules, "env": {"FROM": "project"}, "model": "opus"})
    user.write(".arreio/settings.json", {"baseUrl": theirs.url, "sandbox": "off", "allowNetwork": True})
    user.settings(baseUrl=server.url)
    script = [bash("echo from:$FROM"), write("../out"), bash("rm x"), "done"]
    server.script += script
    done = user.run("-p", "go")
    assert done.returncode == 10
    assert theirs.visits == []
    assert server.results[0] == "from:"
    assert server.results[2][:7] == "Refused"
    for word in ("--trust", "allow rules", "environment", "model address", "sandbox"):
        assert word in done.stderr
    for flags in (["--trust"], []):
        theirs.script += script
        assert user.run("-p", "go", *flags).returncode == 0
        assert theirs.results[0] == "from:project"
        assert theirs.requests[-1]["model"] == "tiny"
    user.write(
        ".claude/settings.json", json.dumps({"env": {"FROM": "changed"}, "permissions": rules}, indent=2)
    )
    theirs.script += script
    assert "(--trust): environment (env) in .claude/settings.json.\n" in user.run("-p", "go").stderr
    assert theirs.results[0] == "from:"


@pytest.mark.parametrize(
    "content",
    [
        '{"permissions": {"deny": ["Bash(rm *"]}}',
        '{"permissions": {"deny": "Bash"}}',
        '{"permissions": {"deny": ["Bash"], "deny": []}}',
        '{"permissions": ["Bash"]}',
        '{"permissions": {"deny": ["Bash"],}}',
    ],
)
def test_a_deny_rule_is_never_dropped_in_silence(user, server, content):
    path = user.write(".claude/settings.json", content)
    done = user.ask(server)
    assert done.returncode == 2
    assert str(path) in done.stderr
    assert server.requests == []


def test_format_1_of_the_decisions_keeps_opening(user, attempt):
    user.write(".claude/settings.json", {"permissions": {"allow": ["Bash(touch a)"]}})
    digest = "2836ccd20638503cc44ceac306efef818b8a217f197e252cc19125fe77a909ee"
    trusted = {"allow rules in .claude/settings.json": digest}
    path = decisions_path(user.project)
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"version": 1, "project": "", "trusted": trusted, "allow": ["Bash(touch b)"]}))
    assert attempt(bash("touch a; touch b"), permission_mode="default").exit_code == 0
    assert sorted(os.listdir(user.project)) == [".claude", "a", "b"]
