"""The help that a small model gets."""

import json
import random

import pytest

from arreio.extensions.file_names import RequestedNames
from scripted import bash, everything


@pytest.fixture
def server(serve, user):
    user.settings(profile={"leads": False, "actsFirst": True, "asksForResults": True})
    return serve(weights=10**9)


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


def test_a_capable_model_gets_no_help_and_every_tool(user, serve):
    server = serve(weights=8 * 10**9)
    user.write("a.txt", "secret words")
    user.ask(server, bash("echo 'def' >b.py"), "Done.", prompt="copy a.txt to c.txt")
    assert server.results == ["(no output)"]
    assert "secret words" not in everything(server.requests[0])
    assert len(server.requests[0]["tools"]) == 9


def test_a_small_model_sees_the_files_and_what_its_command_did(user, server):
    user.write("src/nota é.txt", "\ufeffum\r\ndois\r\n")
    user.write("long.log", "line\n" * 900)
    user.write("key.pem", "private")
    prompt = "add três to 'nota é.txt', see key.pem and delete long.log"
    script = [run("echo três >>'src/nota é.txt'; rm long.log"), DONE]
    done = user.ask(server, *script, prompt=prompt, flags=["--deny", "Read(*.pem)"])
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
        ("go", "echo 'if x' >b.py", "b.py has a syntax error (line 1"),
        ("go", "echo '{,' >b.json", "b.json has a syntax error (line 1"),
        ("renomeie a.txt para novo.txt", "mv a.txt new.txt", "Not run: the name is novo.txt, not new.txt."),
        ("write hello.py", "echo hello", "There is no hello.py yet."),
        ("by 9 a.m., i.e. soon, write a file (E.g. hello.py)", "echo hello", "There is no hello.py yet."),
    ],
)
def test_an_error_names_the_way_forward_and_is_followed_by_one_more_try(user, server, prompt, command, hint):
    user.write("a.txt", "one\n")
    user.write("sub/d e.md", "two\n")
    done = user.ask(server, run(command), run("cat nothing"), DONE, prompt=prompt)
    assert hint in told(server, 1)
    assert "last step failed" in done.stderr
    assert done.returncode == 10
    assert not may_answer(server, 1)
    assert may_answer(server, 2)


@pytest.mark.parametrize("command", ["grep -q x /dev/null", "rm a"])
def test_nothing_is_forced_after_a_refusal_or_an_empty_search(user, server, command):
    user.ask(server, run(command), DONE, flags=["--deny", "Bash(rm:*)"])
    assert may_answer(server, 1)


def test_what_a_link_leads_to_is_not_shown(user, server, tmp_path):
    (tmp_path / "outside").write_text("private")
    user.ask(server, run(f"ln -s {tmp_path}/outside b"), DONE)
    assert told(server, 1) == "Made b"


def test_a_name_that_the_request_gives_is_never_questioned():
    chance = random.Random(8)
    for _ in range(500):
        names = [
            "".join(chance.choices("ab é_-", k=3)).strip() + chance.choice(["x.txt", "y.md"])
            for _ in range(3)
        ]
        requested = RequestedNames("Copy " + ", ".join(names) + ".", names[:1])
        assert requested.slip("cp " + " ".join(f"'{name}'" for name in names), names[:1]) == "", names


@pytest.mark.parametrize(
    ("command", "is_sent_back"), [("echo 137", True), ("echo done", False), ("touch a; echo 137", False)]
)
def test_an_answer_without_the_result_is_sent_back_once(user, server, command, is_sent_back):
    assert user.ask(server, run(command), DONE, DONE).returncode == 0
    assert len(server.requests) == (3 if is_sent_back else 2)
    assert ("include the result: 137" in told(server, -1)) == is_sent_back


@pytest.mark.parametrize(
    ("prompt", "command", "is_kept"),
    [
        ("have git ignore the cache folder", "rm -r cache", True),
        ("do not delete the cache", "rm -r cache", True),
        ("take the cache off the list", "rm -r cache", True),
        ("remove the blank lines from a.txt", "rm cache/a.txt", True),
        ("delete old.log", "find cache -delete", True),
        ("delete the .log files in cache", "rm -r cache", True),
        ("delete the .log files in cache", "rm cache/*", True),
        ("apague só as pastas vazias dentro de cache", "rm -r cache/*", True),
        ("delete the .a files", "find . -name 'a.*' -delete", True),
        ("delete everything in cache", "rm -r cache/*", False),
        ("delete the cache", "rm -r cache", False),
        ("apague a pasta cache", "rm -r cache", False),
        ("remove the .txt files", "rm cache/*.txt", False),
    ],
)
def test_a_deletion_that_nobody_asked_for_needs_approval(user, server, prompt, command, is_kept):
    path = user.write("cache/a.txt", "x")
    done = user.ask(server, run(command), DONE, DONE, prompt=prompt)
    assert path.exists() == is_kept
    assert done.returncode == (10 if is_kept else 0)
