"""Profiles, the help that a small model gets, and `--until`."""

import json
import random

import pytest

from arreio import Agent
from arreio.config.profiles import choose_profile
from arreio.extensions.file_names import RequestedNames
from scripted import Reply, bash, everything

SMALL = ("--profile", "small", "--tool-mode", "grammar")


def run(command):
    return json.dumps({"command": command})


DONE = json.dumps({"answer": "Done."})


def told(server, step):
    return (
        server.requests[step]["messages"][-1]["content"]
        .removeprefix("<tool_response>\n")
        .removesuffix("\n</tool_response>")
    )


def may_answer(server, step):
    return '"answer"' in json.dumps(server.requests[step]["response_format"])


def test_the_shipped_profiles_differ():
    small, constrained, full = (
        choose_profile("", "grammar", name) for name in ("small", "constrained", "full")
    )
    assert small != constrained
    assert small != full
    assert constrained != full


@pytest.mark.parametrize(
    ("model", "mode", "expected"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "grammar", "small"),
        ("gemma3:1b", "grammar", "small"),
        ("gemma3:270m", "grammar", "small"),
        ("gemma3:12b", "grammar", "constrained"),
        ("Llama-3.1-70B-1M", "grammar", "constrained"),
        ("Qwen3-30B-A2B", "grammar", "constrained"),
        ("qwen3:1.7b", "native", "full"),
        ("gemma3:1b", "text", "full"),
    ],
)
def test_the_profile_follows_the_model(model, mode, expected):
    assert choose_profile(model, mode, None) == choose_profile("", mode, expected)


def test_a_capable_model_gets_no_help_and_every_tool(user, server):
    user.write("a.txt", "secret words")
    user.ask(server, bash("echo 'def' >b.py"), "Done.", prompt="copy a.txt to c.txt")
    assert server.results == ["(no output)"]
    assert "secret words" not in everything(server.requests[0])
    assert len(server.requests[0]["tools"]) == 9


def test_a_small_model_sees_the_files_and_what_its_command_did(user, server):
    user.write("src/nota é.txt", "\ufeffum\r\ndois\r\n")
    user.write("long.log", "line\n" * 900)
    user.write("key.pem", "private")
    prompt = "add três to 'nota é.txt', see long.log and key.pem"
    script = [run("echo três >>'src/nota é.txt'; rm long.log"), DONE]
    done = user.ask(server, *script, prompt=prompt, flags=[*SMALL, "--deny", "Read(*.pem)"])
    assert done.returncode == 0
    assert done.stdout == "Done.\n"
    assert told(server, 0) == (
        "Files: long.log, 'src/nota é.txt'\nlong.log has 900 lines, starting:\n"
        + "line\n" * 15
        + f"…\nsrc/nota é.txt contains:\num\ndois\n\n{prompt}"
    )
    assert told(server, 1) == "Gone: long.log\nsrc/nota é.txt now contains:\num\ndois\ntrês"
    assert not may_answer(server, 0)
    assert may_answer(server, 1)
    assert (
        server.requests[1]["messages"][: len(server.requests[0]["messages"])]
        == server.requests[0]["messages"]
    )
    replayed = user.run("trace", "--request", "2").stdout
    assert json.loads(replayed) == server.requests[1]


@pytest.mark.parametrize(
    ("prompt", "command", "hint"),
    [
        ("go", "sha256su a.txt", "Use sha256sum instead of sha256su."),
        ("go", "echo >x/y/z.md", "The folder x/y does not exist. To make it: mkdir -p x/y"),
        ("go", "grep -l two *.txt", "To search the subfolders too"),
        ("copy sub/d e.md", "cp sub/d e.md x", "needs quotes. Run: cp 'sub/d e.md' x"),
        ("go", "cat b", "Files: a.txt"),
        (
            "go",
            "sed -i s/oned/2/ a.txt",
            "is not in a.txt. Replace this, exactly as it is written: one",
        ),
        ("go", "echo 'if x' >b.py", "b.py has a syntax error on line 1"),
        ("go", "echo '{,' >b.json", "b.json has a syntax error on line 1"),
        ("renomeie a.txt para novo.txt", "mv a.txt new.txt", "Not run: the name is novo.txt, not new.txt."),
        ("write hello.py", "echo hello", "There is no hello.py yet."),
    ],
)
def test_an_error_names_the_way_forward_and_is_followed_by_one_more_try(user, server, prompt, command, hint):
    user.write("a.txt", "one\n")
    user.write("sub/d e.md", "two\n")
    done = user.ask(server, run(command), run("cat nothing"), DONE, prompt=prompt, flags=SMALL)
    assert hint in told(server, 1)
    assert "last step failed" in done.stderr
    assert not may_answer(server, 1)
    assert may_answer(server, 2)


@pytest.mark.parametrize("command", ["grep -q x /dev/null", "rm a"])
def test_nothing_is_forced_after_a_refusal_or_an_empty_search(user, server, command):
    user.ask(server, run(command), DONE, flags=[*SMALL, "--deny", "Bash(rm:*)"])
    assert may_answer(server, 1)


def test_what_a_link_leads_to_is_not_shown(user, server, tmp_path):
    (tmp_path / "outside").write_text("private")
    user.ask(server, run(f"ln -s {tmp_path}/outside b"), DONE, flags=SMALL)
    assert told(server, 1) == "Made b"


def test_settings_override_single_fields_and_bad_ones_are_named(user, server):
    user.settings(profile={"unlisted": ["WebFetch", "Agent"], "system": "Be terse."})
    user.ask(server, "Done.")
    assert len(server.requests[0]["tools"]) == 7
    assert everything(server.requests[0])[:9] == "Be terse."
    for value, message in [({"retry": 1}, "unknown field `retry`"), ("tiny", "Choose from: small")]:
        user.settings(profile=value)
        done = user.ask(server)
        assert done.returncode == 2
        assert message in done.stderr


def test_a_name_that_the_request_gives_is_never_questioned():
    chance = random.Random(8)
    for _ in range(500):
        names = [
            "".join(chance.choices("ab é_-", k=3)).strip() + chance.choice(["x.txt", "y.md"])
            for _ in range(3)
        ]
        requested = RequestedNames("Copy " + ", ".join(names) + ".", names[:1])
        assert requested.slip("cp " + " ".join(f"'{name}'" for name in names), names[:1]) == "", names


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


def test_a_python_error_is_not_blamed_on_the_sandbox(user, server):
    user.ask(server, bash("echo ModuleNotFoundError FileNotFoundError; false"), "Done.")
    assert server.results == ["ModuleNotFoundError FileNotFoundError\nExit code 1"]


@pytest.mark.parametrize(
    ("command", "is_sent_back"), [("echo 137", True), ("echo done", False), ("touch a; echo 137", False)]
)
def test_an_answer_without_the_result_is_sent_back_once(user, server, command, is_sent_back):
    assert user.ask(server, run(command), DONE, DONE, flags=SMALL).returncode == 0
    assert len(server.requests) == (3 if is_sent_back else 2)
    assert ("include the result: 137" in told(server, -1)) == is_sent_back
