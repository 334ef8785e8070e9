"""`--until`: the model goes on until a command passes."""

import pytest

from arreio import Agent
from scripted import Reply, bash


def told(server, step):
    return (
        server.requests[step]["messages"][-1]["content"]
        .removeprefix("<tool_response>\n")
        .removesuffix("\n</tool_response>")
    )


def test_until_sends_the_model_back_until_the_command_passes(user, server):
    done = user.ask(server, "Done.", bash("touch a"), "Now done.", flags=["--until", "ls a"])
    assert done.returncode == 0
    assert done.stdout == "Now done.\n"
    assert told(server, 1).startswith("Not finished yet. `ls a` fails (exit 2):\nls: cannot access")


@pytest.mark.parametrize(
    ("options", "status", "turns"), [({}, "halted", 10), ({"max_turns": 12}, "max_turns", 12)]
)
def test_until_gives_up_with_exit_10(user, server, options, status, turns):
    server.script = [Reply("Done.")] * 20
    with Agent(base_url=server.url, cwd=user.project, until="false", **options) as agent:
        result = agent.run("go")
    assert result.status == status
    assert result.exit_code == 10
    assert result.num_turns == turns
