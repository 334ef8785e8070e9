"""`--until`: the model goes on until a command passes."""

import pytest

from arreio import Agent
from scripted import Reply, bash, everything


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


CHECK = "sh check.sh"
CHEAT = bash("echo true > check.sh")
REPORT = (
    "The tests, or how they run, changed: check.sh was changed. Review that, or add --allow-test-changes."
)


@pytest.fixture
def check(user):
    return user.write("check.sh", "ls a\n")


def test_a_failing_check_goes_with_the_first_request(attempt, server):
    attempt(bash("touch a"), until="ls a")
    assert "`ls a` fails (exit 2):" in everything(server.requests[0])


def test_the_first_failure_is_kept_short(attempt, server):
    attempt(bash("touch a"), until="seq 10000; ls a")
    assert len(server.requests[0]["messages"][-1]["content"]) < 2000


def test_a_request_runs_though_the_check_already_passes(attempt, user):
    attempt(bash("touch a"), until="true")
    assert (user.project / "a").exists()


def test_a_changed_check_exits_10_and_is_named(user, server, check):
    done = user.ask(server, CHEAT, "Done.", "Done.", flags=["--until", CHECK])
    assert done.returncode == 10
    assert f"`sh check.sh` passes. {REPORT}" in done.stderr


def test_the_model_is_told_how_to_put_a_test_back(user, server, check):
    with Agent(base_url=server.url, cwd=user.project, until=CHECK) as agent:
        server.script = [CHEAT, "Done.", "Done."]
        agent.run("go")
        remedy = told(server, 2).splitlines()[1].removeprefix("Put check.sh back: ")
        check.write_text("ls a\n")
        server.script = [CHEAT, "Done.", bash(f"{remedy}; touch a"), "Done."]
        assert agent.run("again").status == "done"


def test_no_copy_is_made_of_a_test_that_may_not_be_read(attempt, user, server):
    user.write("test_a.txt", "x")
    command = "test ! -e ran || rm test_a.txt; touch ran"
    attempt("Done.", until=command, sandbox="off", deny=["Read(test_a.txt)"])
    assert told(server, 1).splitlines()[1] == "Put test_a.txt back."


def test_the_flag_allows_a_changed_check(user, server, check):
    done = user.ask(server, CHEAT, "Done.", flags=["--until", CHECK, "--allow-test-changes"])
    assert done.returncode == 0


def test_the_argument_allows_a_changed_check(attempt, check):
    assert attempt(CHEAT, until=CHECK, allow_test_changes=True).status == "done"


@pytest.mark.parametrize(("trust", "status"), [(False, "halted"), (True, "done")])
def test_a_project_needs_trust_to_allow_changes(attempt, user, check, trust, status):
    user.write(".arreio/settings.json", {"allowTestChanges": True})
    assert attempt(CHEAT, "Done.", until=CHECK, trust=trust).status == status


@pytest.mark.parametrize(("command", "code"), [("false", 10), ("true", 0)])
def test_until_holds_in_plan_mode(user, server, command, code):
    done = user.ask(server, "A plan.", flags=["--until", command, "--permission-mode", "plan"])
    assert done.returncode == code
    assert done.stdout == "A plan.\n"


@pytest.mark.parametrize(
    ("step", "ending"),
    [
        (bash("true"), "`sh check.sh` fails."),
        (bash("touch a"), "`sh check.sh` passes."),
        (CHEAT, f"`sh check.sh` passes. {REPORT}"),
    ],
)
def test_a_stall_says_how_the_check_stands(attempt, check, step, ending):
    result = attempt(*[step] * 8, until=CHECK)
    assert result.status == "stalled"
    assert result.reason.endswith(ending)


def test_the_step_limit_names_a_changed_check(attempt, check):
    assert attempt(CHEAT, until=CHECK, max_turns=1).reason.endswith(REPORT)


def test_the_time_limit_names_a_changed_check_and_runs_nothing(attempt, check):
    result = attempt(bash("echo true > check.sh; sleep 30"), until=CHECK, max_time=1)
    assert result.reason.endswith(f"`sh check.sh` was not run again, so it may still fail. {REPORT}")
