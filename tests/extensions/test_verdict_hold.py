"""Open entries hold a run back until something settles them."""

import json
import re
import shlex
from functools import partial

import pytest

from auditing import CLEAN, OPEN_LINE, STUBBORN, converse, review, start_project, still_open
from harness import json_lines
from scripted import Reply, bash, call, everything


@pytest.fixture(autouse=True)
def project(user):
    start_project(user)


@pytest.fixture
def run(user, server):
    return partial(converse, user, server)


def hook(user, event, command, matcher="", **more):
    user.settings(hooks={event: [{"matcher": matcher, "hooks": [{"command": command, **more}]}]})


def write(name, content):
    return call("Write", file_path=name, content=content)


def test_exit_10_without_a_report_is_an_ordinary_failure(user, server, run):
    result, told = run("echo no; exit 10")
    assert result.status == "done"
    assert told.output == "no\nExit code 10"
    assert told.is_error
    hook(user, "PostToolUse", "echo no >&2; exit 10")
    server.script.clear()
    done = user.ask(server, bash("true"), "ok")
    assert done.returncode == 0
    assert "failed: exited 10: no" in done.stderr


def test_the_model_is_sent_back_three_times_and_then_the_run_exits_10(user, server):
    done = user.ask(server, bash("./audit a.md"), *STUBBORN, flags=["--output-format", "json"])
    (result,) = json_lines(done.stdout)
    assert done.returncode == 10
    assert result["status"] == "needs_review"
    assert result["result"] == "done"
    assert result["open_entries"] == [
        review(id="e1", path="a.md", line=1, column=5, original="esta", candidates=["está", "esta"])
        | {"context": "Ela esta bem", "tool": "audit", "folder": str(user.project)}
    ]
    assert "arreio: 1 entry is still open: audit e1 a.md:1:5 esta." in done.stderr
    reminder = (
        "Not finished yet. 1 entry is still open. Settle each, or say why you cannot decide.\n"
        f"REVIEW:\n{OPEN_LINE}\nTo settle: edit, then run audit again."
    )
    assert [each["messages"][-1]["content"] for each in server.requests[2:]] == [reminder] * 3


@pytest.mark.parametrize(
    "command",
    [
        "./audit --keep a.md",
        "./audit --keep --bare a.md | cat",
        "echo ok > a.md; ./audit ./a.md",
        "echo ok > a.md; mkdir d; cd d && ../audit ../a.md",
        "echo ok > a.md; ./audit a.md; mkdir d; cd d",
        "echo a.md | xargs ./audit --keep",
        "sh -c './audit --keep a.md'",
        "./audit --bare b.md",
        "sed -i s/esta/ok/ a.md && ./audit a.md; echo $?",
        "rm a.md",
    ],
)
def test_what_settles_an_entry(user, run, command):
    result, _ = run("./audit a.md", Reply("done"), command)
    assert result.status == "done"
    assert result.exit_code == 0
    assert result.open_entries == ()
    assert result.num_turns == 4


@pytest.mark.parametrize(
    "command",
    [
        "./audit b.md",
        "echo web > b.md; ./audit --bare b.md",  # The same id, in another file.
        "./audit --other --keep a.md",
        "./audit a.md | cat",
        "echo ok > a.md",
        "cat clean.json",
        "ls > /dev/null && sh -c '/bin/cat clean.json' | sed s/x/y/",
        f"echo {shlex.quote(json.dumps(CLEAN))}",
        f"awk {shlex.quote(f'BEGIN {{ print {json.dumps(json.dumps(CLEAN))} }}')}",
    ],
)
def test_what_does_not_settle_an_entry(user, run, command):
    result, told = run("./audit a.md", command)
    assert result.status == "needs_review"
    assert still_open(result) == ["a.md"]
    assert result.unapproved == ()
    assert ("printed copy" in told.output) == bool(re.search("clean.json|verdict/1", command))


@pytest.mark.parametrize(
    "commands", [["./audit a.md | cat"], ["./audit a.md; echo done"], ["./audit a.md > r.json", "cat r.json"]]
)
def test_a_hidden_exit_code_loses_nothing(run, commands):
    result, told = run(*commands)
    assert result.status == "needs_review"
    assert OPEN_LINE in told.output


def test_an_entry_on_no_file_stays_open_until_the_same_input_is_clean(user, run):
    user.write("r.json", CLEAN | {"entries": [review(path="<stdin>"), review(id="s")]})
    assert len(run("./say r.json 10", "./audit b.md")[0].open_entries) == 2
    user.write("again.json", CLEAN | {"paths": ["<stdin>"]})
    assert run("./say again.json", resume=True)[0].status == "done"


@pytest.mark.parametrize("command", ["./audit --hook --bare", "./audit --hook --pretty >&2 || exit 2"])
def test_a_hook_opens_and_settles_entries_file_by_file(user, server, run, command):
    hook(user, "PostToolUse", command, "Write", onFailure="block")
    result, _ = run(write("c.md", "esta\n"), write("d.md", "bem\n"))
    assert result.status == "needs_review"
    assert still_open(result) == ["c.md"]
    assert "e1 c.md:1:1 esta → está | esta" in server.results[0]
    assert "{" not in server.results[0]
    result, told = run(write("c.md", "está\n"), resume=True)
    assert result.status == "done"
    assert not told.is_error
    assert told.output.endswith("audit: nothing found.\nSettled: 1 entry.")


def test_a_hooks_malformed_report_reaches_the_model(user, run):
    user.write("r.json", {"schema": "verdict/1"})
    hook(user, "PostToolUse", "./say r.json 10")
    result, told = run("true")
    assert result.status == "done"
    assert "missing required field `tool`" in told.output


def test_a_stop_hook_sends_the_model_back_only_for_open_entries(user, server, run):
    hook(user, "Stop", "./audit a.md")
    result, _ = run("true", Reply("done"), "./say clean.json")
    assert result.status == "needs_review"
    assert result.num_turns == 6
    assert OPEN_LINE in server.requests[2]["messages"][-1]["content"]
    result, _ = run("echo nao > a.md", resume=True)
    assert result.status == "done"
    assert result.num_turns == 2


def test_a_starting_hooks_entries_are_stored(user, run):
    hook(user, "SessionStart", "./audit a.md", "startup")
    assert [still_open(run(resume=resume)[0]) for resume in (False, True)] == [["a.md"], ["a.md"]]


def test_open_entries_survive_a_summary_and_a_new_process(user, server):
    def model(request):
        return "SUMMARY" if "about to be cleared" in request["messages"][-1]["content"] else next(replies)

    steps = [Reply("aloud " * 300, calls=[("Glob", {"pattern": f"{n}"})]) for n in range(25)]
    replies = iter([bash("./audit a.md"), *steps, *STUBBORN, *STUBBORN, bash("./audit --keep a.md"), "ok"])
    server.script = [model] * 100
    assert user.ask(server).returncode == 10
    assert "SUMMARY" in everything(server.requests[-4])
    assert "a.md:1:5" not in everything(server.requests[-4])
    assert [user.ask(server, flags=["-c"]).returncode for _ in range(2)] == [10, 0]
    assert user.run("trace").returncode == 0


def test_a_subagent_hands_back_its_own_open_entries(user, server, run):
    user.write("c.md", "esta\n")
    result, told = run("./audit c.md", call("Agent", prompt="p"), "./audit a.md")
    assert told.output == (
        f"done\n[1 entry is still open.]\nREVIEW:\n{OPEN_LINE}\nTo settle: edit, then run audit again."
    )
    assert still_open(result) == ["c.md", "a.md"]
    resumed, _ = run(resume=True)
    assert still_open(resumed) == ["c.md", "a.md"]


def test_plan_mode_is_not_sent_back(run):
    run("./audit a.md")
    result, _ = run(resume=True, permission_mode="plan")
    assert result.status == "needs_review"
    assert result.num_turns == 1


@pytest.mark.parametrize(
    "command",
    [
        "./say clean.json",
        "python3 -c \"print(open('clean.json').read())\"",
        "echo 'cat clean.json' >audit.sh; sh audit.sh",
        "mkdir x; cp say x/audit; x/audit clean.json",
        "./audit a.md >/dev/null; cat clean.json",
        "./audit a.md >/dev/null; cat <clean.json",
        "cp say audit; ./audit clean.json",
        "./audit a.md >r.json; ./say r.json; ./say clean.json",
    ],
)
def test_a_report_counts_only_from_the_tool_that_it_names(run, command):
    result, told = run("./audit a.md", command)
    assert still_open(result) == ["a.md"]
    assert "Only the tool that raised an entry can settle it" in told.output


@pytest.mark.parametrize(("later", "left"), [("folder", []), ("filtered", ["a.md"]), ("failed", ["a.md"])])
def test_what_a_later_report_of_the_same_program_covers(user, run, later, left):
    user.write("folder.json", CLEAN | {"paths": ["."], "folder": str(user.project)})
    user.write("filtered.json", CLEAN | {"counts": {"review": 1}, "paths": ["a.md"]})
    user.write("failed.json", CLEAN | {"paths": ["."], "errors": ["a.md: not UTF-8"]})
    result, _ = run("./audit a.md >r.json; true", "./say r.json", f"./say {later}.json")
    assert still_open(result) == left
