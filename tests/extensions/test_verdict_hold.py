"""Verdict reports in the harness, from real commands and hooks."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from arreio import Agent, events
from harness import json_lines, wait_until
from scripted import Reply, bash, call, everything, typed
from terminal import Terminal

OPEN_LINE = 'e1 a.md:1:5 esta → está | esta in "Ela esta bem"'
STUBBORN = ["done"] * 4
CLEAN = {"schema": "verdict/1", "tool": "audit", "counts": {}, "entries": []}


@pytest.fixture(autouse=True)
def project(user):
    source = (Path(__file__).parents[1] / "auditor.py").read_text()
    user.write("audit", f"#!{sys.executable} -S\n{source}").chmod(0o755)
    user.write("say", '#!/bin/sh\ncat "$1"\nexit "${2:-0}"\n').chmod(0o755)
    user.write("a.md", "Ela esta bem\n")
    user.write("b.md", "Tudo bem\n")
    user.write("clean.json", CLEAN)


@pytest.fixture
def run(user, server):
    """Plays the replies, then answers for as long as it is asked. Returns the result and the last output."""

    def run(*replies, **options):
        server.script = [*(bash(each) if isinstance(each, str) else each for each in replies), *["done"] * 20]
        with Agent(base_url=server.url, cwd=user.project, **options) as agent:
            seen = list(agent.stream("go"))
        finished = [each for each in seen if isinstance(each, events.ToolFinished)]
        return seen[-1], finished[-1] if finished else None

    return run


def hook(user, event, command, matcher="", **more):
    user.settings(hooks={event: [{"matcher": matcher, "hooks": [{"command": command, **more}]}]})


def write(name, content):
    return call("Write", file_path=name, content=content)


def still_open(result):
    return [Path(each.path).name for each in result.open_entries]


def review(**fields):
    return {"id": "r", "verdict": "REVIEW"} | fields


@pytest.mark.parametrize("flag", ["", "--pretty"])
def test_the_model_reads_a_short_form_among_the_other_output(user, run, flag):
    user.write("a.md", "Ela esta bem\nnao\nnao\nweb\n")
    _, told = run(f"echo '{{ warning' >&2; ./audit {flag} a.md; s=$?; echo bye; exit $s")
    assert not told.is_error
    assert told.output.split("\n") == [
        "{ warning",
        "audit: 2 fixed, 1 to review, 1 skipped.",
        "Fixed in a.md: nao → não (2)",
        "Skipped on purpose: English (1)",
        "REVIEW:",
        OPEN_LINE,
        "To settle: edit, then run audit again.",
        "bye",
    ]


def test_the_example_in_the_manual_reads_as_shown(user, run):
    page = (Path(__file__).parents[2] / "docs/verdicts.md").read_text()
    report, shown = (re.search(f"```{kind}\n(.*?)\n```", page, re.DOTALL)[1] for kind in ("json", "text"))
    user.write("r.json", report)
    result, told = run("cat r.json; exit 10")
    assert told.output == shown
    assert not told.is_error
    assert result.status == "needs_review"


def test_every_optional_field_is_shown_and_unknown_ones_are_ignored(user, run):
    fix = {"id": "f", "verdict": "FIX", "original": "  ", "replacement": "", "applied": False, "x": {"y": 1}}
    more = {"unlisted_skips": {"common": 40}, "errors": ["c.md: not UTF-8"], "settle": "audit --keep", "z": 1}
    user.write("r.json", CLEAN | {"entries": [fix]} | more)
    result, told = run("./say r.json 2")
    assert told.output.split("\n") == [
        "audit: 1 to fix, 40 skipped, 1 not examined.",
        "Skipped on purpose: common (40)",
        "Errors: c.md: not UTF-8",
        "FIX not applied:",
        'f " \\u0020" → ""',
        "To settle: audit --keep",
        "Exit code 2",
    ]
    assert told.is_error
    assert result.status == "needs_review"


def test_a_report_far_over_the_limit_is_read_whole(user, run):
    user.write("a.md", "Ela esta bem\n" * 5000)
    result, told = run("seq 20000; ./audit --pretty a.md")
    more, saved = re.search(r"\[(\d+) more open. All are listed in (.*)\]", told.output).groups()
    assert told.output.count("→") + int(more) == 5000
    assert Path(saved).read_text().count("→") == 5000
    assert len(told.output) <= 4096
    assert len(result.open_entries) == 5000
    assert "and 4990 more" in result.reason


def test_output_past_the_size_limit_is_an_ordinary_failure(run):
    result, told = run("yes | head -c 33000000; ./audit a.md")
    assert told.is_error
    assert result.status == "done"
    assert "Exit code 10\n[Over 32.0 MB, so no verdict report in it was read." in told.output


def test_several_reports_apply_in_order(user, run):
    user.write("c.md", "esta\n")
    result, told = run("./audit a.md; ./audit c.md; ./audit --other a.md; ./audit --keep c.md")
    assert [(each.tool, each.path) for each in result.open_entries] == [("audit", "a.md"), ("other", "a.md")]
    assert re.findall(r"^\w+: \d.*", told.output, re.MULTILINE) == [
        "audit: 1 to review, 1 skipped.",
        "other: 1 to review.",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(CLEAN | {"entries": [{"verdict": "REVIEW"}]}), "missing required field `id`"),
        (json.dumps(CLEAN | {"entries": [review(verdict="MAYBE")]}), "$.entries[0].verdict"),
        (json.dumps(CLEAN)[:-2], "cut or broken at line 1"),
        ('{"schema": "verdict/1", "x": ' + "[" * 100_000, "nests too deeply"),
    ],
    ids=["field", "value", "cut", "deep"],
)
def test_a_malformed_report_names_the_cause_and_settles_nothing(user, run, content, cause):
    user.write("r.json", content)
    result, told = run("./audit a.md", "./say r.json 10")
    assert told.is_error
    assert cause in told.output
    assert still_open(result) == ["a.md"]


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
        "./say folder.json",
        "rm a.md",
    ],
)
def test_what_settles_an_entry(user, run, command):
    user.write("folder.json", CLEAN | {"paths": ["."], "folder": str(user.project)})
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
        "./say filtered.json",
        "./say failed.json 2",
    ],
)
def test_what_does_not_settle_an_entry(user, run, command):
    user.write("filtered.json", CLEAN | {"counts": {"review": 1}, "paths": ["a.md"]})
    user.write("failed.json", CLEAN | {"paths": ["."], "errors": ["a.md: not UTF-8"]})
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


def test_a_document_that_quotes_a_report_is_left_alone(user, run):
    page = f"Like this:\n{json.dumps(CLEAN | {'entries': [review(path='a.md')]})}"
    user.write("page.md", page)
    result, told = run("cat page.md")
    assert result.status == "done"
    assert told.output == page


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


@pytest.fixture(params=["xterm-256color", "dumb"])
def terminal(request, user, server):
    user.settings(warmStart=False)
    terminal = Terminal(user, *server.flags, env={"TERM": request.param})
    terminal.shows(">")
    yield terminal
    terminal.close()
    assert b"Traceback" not in terminal.raw


def answer(terminal, heading, typed):
    """Waits for the question, since what is typed before it is set aside."""
    terminal.shows(heading)
    wait_until(lambda: "what to do" in terminal.text.rpartition(heading)[2])
    terminal.type(f"{typed}\r")


def test_the_user_picks_leaves_and_dismisses(user, server, terminal):
    user.write("a.md", "esta um\nesta dois\nesta três\n")
    apply = bash("sed -i.old 1s/esta/está/ a.md; ./audit a.md")
    server.script = [bash("./audit a.md"), *STUBBORN, apply, "Applied.", "Second.", "Third."]
    terminal.type("go\r")
    answer(terminal, ", 1 of 3: e1 a.md:1:1 esta", "1")
    answer(terminal, ", 2 of 3", "d")
    answer(terminal, ", 3 of 3", "l")
    terminal.shows("1 entry is still open: audit e3")
    assert "│ esta um\n  │ 1. está\n  │ 2. esta" in terminal.text
    assert typed(server.requests[5]["messages"][-1]) == (
        "Apply my decisions on these audit entries, and no others:\n"
        "e1 a.md:1:1 esta → está\nTo settle: edit, then run audit again."
    )
    assert "Dismissed by the user, so leave as is: 1 entry." in server.results[-1]
    wait_until(lambda: "Esc stops" not in terminal.text)
    terminal.type("again\r")
    answer(terminal, ", 1 of 1: e3", "d")
    wait_until(lambda: "dismissed" in user.conversations()[0].read_text().splitlines()[-1])
    terminal.enter("more", then="Third.")
    terminal.type("/exit\r")
    assert terminal.exit_code() == 0
    assert user.ask(server, bash("./audit a.md"), "ok", flags=["-c"]).returncode == 0


def test_a_reports_text_stays_text(user, server, terminal):
    odd = "\x1b]0;T\x07[red]\n\ud800\0"
    entry = review(id=odd, path=odd, original=odd, candidates=[odd], context=odd, reason=odd)
    user.write("r.json", CLEAN | {"tool": odd, "settle": odd, "entries": [entry, review()]})
    server.script = [bash("./say r.json 10"), *STUBBORN, "Fine."]
    terminal.type("go\r")
    answer(terminal, ", 1 of 2", "d all")
    wait_until(lambda: "dismissed" in user.conversations()[0].read_text())
    terminal.enter("more", then="Fine.")
    assert b"\x1b]0;T" not in terminal.raw
    assert "\\x1b]0;T\\x07[red]" in terminal.text
