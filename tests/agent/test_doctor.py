"""`arreio doctor`."""

import re


def test_doctor_gives_a_remedy_for_each_fault(user, server):
    assert user.run("doctor", *server.flags).returncode == 0
    user.write("check.sh", "true")
    user.settings(hooks={"Stop": [{"hooks": [{"command": "./check.sh"}]}]})
    user.write("../home/.claude.json", {"mcpServers": {"broken": {"command": "no-such-program"}}})
    done = user.run("doctor", *server.flags, "--context-window", "2048")
    assert done.returncode == 10
    assert re.search(
        r"warn window: 2048.*tool mode: native.*chmod \+x.*fail MCP broken.*not found", done.stdout, re.DOTALL
    )
    without_a_server = user.run("doctor")
    assert without_a_server.returncode == 2
    assert "arreio models pull" in without_a_server.stdout
