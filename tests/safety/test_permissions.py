"""Modes, rules, approvals and trust, through the agent."""

import json
import os

import pytest

from arreio import Agent, ArreioError, events
from harness import HAS_SANDBOX, git, json_lines
from scripted import bash, call

pytestmark = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")


def write(path):
    return call("Write", file_path=str(path), content="new")


def read(path):
    return call("Read", file_path=str(path))


@pytest.fixture
def outcome(server, attempt):
    def outcome(reply, mode="default", **options):
        result = attempt(reply, permission_mode=mode, **options)
        denied = server.results[0].startswith("Refused")
        assert result.exit_code == (10 if result.unapproved else 0)
        if result.unapproved:
            return "ask"
        return "deny" if denied else "run"

    return outcome


@pytest.mark.parametrize(
    "command",
    [
        "cd . && touch marker",
        "cd .; touch marker",
        "cd .\ntouch marker",
        "cd $(touch marker)",
        "cd `touch marker`",
        "cd . | touch marker",
        "cd . & touch marker",
        "(cd .; { touch marker; })",
        "cd . > marker",
        "cd <(touch marker)",
        "x='a[$(touch marker)]'; cd $((x))",
        "cd . <<E\n`touch marker`\nE",
    ],
)
def test_a_prefix_rule_does_not_approve_a_chain(user, outcome, command):
    assert outcome(bash(command), allow=["Bash(cd:*)"]) == "ask"
    assert not (user.project / "marker").exists()


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("auto", "run run run run ask run ask"),
        ("default", "run ask ask ask ask ask ask"),
        ("Manual", "run ask ask ask ask ask ask"),
        ("acceptEdits", "run run run ask ask ask ask"),
        ("plan", "run deny deny deny deny ask deny"),
        ("dontAsk", "run deny deny deny deny deny deny"),
        ("bypassPermissions", "run run run run run run run"),
    ],
)
def test_each_mode_runs_asks_or_denies_by_what_a_call_can_do(user, outcome, mode, expected):
    calls = [
        bash("ls | wc -l"),
        write("a"),
        bash("mkdir -p b"),
        bash("sh ./x"),
        write("../out"),
        read("../in"),
        write(".mcp.json"),
    ]
    assert " ".join(outcome(each, mode) for each in calls) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("make test", "run"),
        ("timeout 5 nice make test 2>&1 | tail -3", "run"),
        ("NODE_ENV=test make 'test' >/dev/null", "run"),
        ("make test > out/log", "run"),
        ("make test > log", "ask"),
        ("cd out && make test > ../log", "ask"),
        ("LD_PRELOAD=x make test", "ask"),
        ("PATH=.; make test", "ask"),
        ("env make test", "ask"),
        ("./make test", "ask"),
        ("make test $X", "ask"),
        ("make 'test", "ask"),
        ("find . -delete", "ask"),
        ("sort -o x y", "ask"),
        ("git diff --output=x", "ask"),
        ("git log --oneline | head -3; git status", "run"),
    ],
)
def test_an_allow_rule_covers_only_what_it_names(outcome, command, expected):
    assert outcome(bash(command), allow=["Bash(make test)", "Edit(out/**)"]) == expected


@pytest.mark.parametrize("mode", ["auto", "bypassPermissions"])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("true && A=1 /bin/rm keep", "deny"),
        ("echo keep | xargs rm", "deny"),
        ("bash -c 'env rm keep'", "deny"),
        ("git -C . push origin", "ask"),
        ("c=rm; $c keep", "ask"),
        ("git $action", "ask"),
        ("cat .e*", "deny"),
        ("cd sub && cat < ../.env", "deny"),
        ("echo x >> keep", "deny"),
        ("echo rm .env $HOME; git status $flags", "run"),
    ],
)
def test_deny_and_ask_rules_hold_in_every_mode(user, outcome, mode, command, expected):
    user.write(".env", "secret")
    user.write("sub/a", "")
    keep = user.write("keep", "safe")
    rules = {
        "allow": ["Bash"],
        "ask": ["Bash(git push:*)"],
        "deny": ["Bash(rm *)", "Read(.env)", "Edit(keep)"],
    }
    user.settings(permissions=rules)
    assert outcome(bash(command), mode) == expected
    assert keep.read_text() == "safe"


def test_in_the_sandbox_only_a_rule_makes_an_unanalysable_command_ask(outcome):
    assert outcome(bash("p=true; $p"), "auto") == "run"
    assert outcome(bash("p=true; $p"), "auto", sandbox="off") == "ask"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a; ls *", "run"),
        ("cat ~/.ssh/id", "ask"),
        ("cat $F", "ask"),
        ("grep -r key ~", "ask"),
        ("touch b", "ask"),
    ],
)
def test_with_the_sandbox_off_only_plain_reading_is_free(outcome, command, expected):
    assert outcome(bash(command), "auto", sandbox="off") == expected


@pytest.mark.parametrize("command", ["rm -rf .git", "rm -rf .", "cd sub && rm -r ../.g*"])
def test_deleting_the_history_asks(user, outcome, command):
    git(user.project, "init", "-q")
    user.write("sub/a", "")
    assert outcome(bash(command), "auto") == "ask"


def test_file_tools_see_through_links_and_dots(user, server, outcome, tmp_path):
    secret = user.write("vault/key", "s3cret")
    (tmp_path / "out").mkdir()
    (user.project / "link").symlink_to(secret)
    (user.project / "door").symlink_to(tmp_path / "out")
    (user.project / "dangling").symlink_to(tmp_path / "out/new")
    (user.project / "hooks").symlink_to(".git/hooks")
    deny = {"mode": "auto", "deny": ["Read(./vault/**)"]}
    for path in ("link", "vault/../vault/key", "door/../" + user.project.name + "/vault/key"):
        edit = call("Edit", file_path=path, old_string="s", new_string="x")
        calls = (read(path), write(path), edit, call("Grep", pattern="s", path=path))
        assert {outcome(each, **deny) for each in calls} == {"deny"}
    for path in ("door/new", "dangling", "a/../../new", "hooks/pre-commit", "sub/.git/config"):
        assert outcome(write(path), "auto", allow=["Edit(./**)"]) == "ask"
    assert list((tmp_path / "out").iterdir()) == []
    assert secret.read_text() == "s3cret"


def test_searches_leave_out_denied_files(user, server, attempt):
    (user.project / "link").symlink_to(user.write("deep/.env", "token"))
    user.write("open", "token")
    attempt(call("Grep", pattern="token"), call("Glob", pattern="**/*"), deny=["Read(.env)"])
    assert server.results == ["open", "open"]


def test_a_denied_tool_is_not_offered_and_does_not_run(server, outcome):
    assert outcome(bash("true"), "auto", deny=["Bash"]) == "deny"
    assert "Bash" not in [each["function"]["name"] for each in server.requests[0]["tools"]]


def test_in_the_home_folder_it_asks(user, outcome):
    assert outcome(write("a"), "auto", cwd=user.home) == "ask"
    assert outcome(bash("touch a"), "auto", cwd=user.home) == "ask"
    assert outcome(bash("ls"), "auto", cwd=user.home) == "run"


def test_headless_refuses_reports_and_exits_10(user, server):
    flags = ["--permission-mode", "default", "--output-format", "stream-json"]
    done = user.ask(server, bash("touch a"), "I could not.", flags=flags)
    seen = json_lines(done.stdout)
    (request,) = [event for event in seen if event["type"] == "approval_requested"]
    assert done.returncode == 10
    assert seen[-1]["status"] == "needs_approval"
    assert seen[-1]["unapproved"] == [request]
    assert "--allow 'Bash(touch a)'" in done.stderr
    assert user.ask(server, bash("touch a"), "ok", flags=[*flags, "--allow", "Bash(touch a)"]).returncode == 0


@pytest.fixture
def answering(user, server):
    def answering(choice, *replies, reason="", **options):
        server.script = [*replies, "done"]
        asked = []
        with Agent(base_url=server.url, cwd=user.project, **options) as agent:
            for event in agent.stream("go"):
                if isinstance(event, events.ApprovalRequested):
                    asked.append(event)
                    agent.answer(event, choice, reason)
        assert event.exit_code == 0
        return asked

    return answering


def test_once_always_and_no(user, server, answering):
    ask, twice = {"permission_mode": "default"}, [bash("touch 'a b'")] * 2
    (request,) = answering("no", write("c"), reason="Use d instead.", **ask)
    assert server.results == ["The user said no. Use d instead."]
    assert request.diff[-4:] == "+new"
    assert os.listdir(user.project) == []
    assert len(answering("once", *twice, **ask)) == 2
    assert len(answering("always", *twice, **ask)) == 1
    assert len(answering("no", *twice, bash("touch other"), **ask)) == 1
    assert os.listdir(user.project) == ["a b"]


def test_leaving_the_sandbox_is_asked_for_each_command(user, answering, tmp_path):
    escape = bash("echo x >> ../out", dangerouslyDisableSandbox=True)
    assert len(answering("always", escape, escape, bash("echo y >> ../out"), allow=["Bash"])) == 2
    assert (tmp_path / "out").read_text() == "x\nx\n"


def test_always_opens_the_network_for_the_project(server, answering, serve):
    connect = f": </dev/tcp/127.0.0.1/{serve().port} && echo reached"
    answering("once", bash(connect, allow_network=True), bash(connect))
    allowed, next_command = server.results
    assert allowed == "reached"
    assert "Connection refused" in next_command
    answering("always", bash(connect, allow_network=True))
    assert answering("no", bash(connect)) == []
    assert server.results == ["reached"]


def test_an_approved_write_to_a_protected_file_stays(user, answering):
    answering("once", bash("sleep 300 &"), write(".mcp.json"), bash("true"))
    assert (user.project / ".mcp.json").read_text() == "new"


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


def test_claude_codes_files_accumulate_and_managed_ones_win(user, outcome, tmp_path):
    (user.home / ".claude").mkdir()
    (user.home / ".claude/settings.json").write_text('\ufeff{"permissions": {"deny": ["Edit(a)"]}}\r\n')
    git(user.project, "init", "-q")
    user.write(".claude/settings.local.json", {"permissions": {"deny": ["Edit(/sub/b)"]}})
    folder = user.write("sub/.claude/settings.json", {"permissions": {"ask": ["Write(/c)"]}}).parents[1]
    assert [outcome(write(name), "auto", cwd=folder) for name in "abcd"] == ["deny", "deny", "ask", "run"]
    (tmp_path / "managed").mkdir()
    (tmp_path / "managed/managed-settings.json").write_text(
        '{"permissions": {"disableBypassPermissionsMode": "disable"}}'
    )
    with pytest.raises(ArreioError, match="disables bypassPermissions"):
        outcome(write("e"), "bypassPermissions")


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


def test_format_1_of_the_decisions_keeps_opening(user, outcome):
    from arreio.config.trust import decisions_path

    user.write(".claude/settings.json", {"permissions": {"allow": ["Bash(touch a)"]}})
    digest = "2836ccd20638503cc44ceac306efef818b8a217f197e252cc19125fe77a909ee"
    trusted = {"allow rules in .claude/settings.json": digest}
    path = decisions_path(user.project)
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"version": 1, "project": "", "trusted": trusted, "allow": ["Bash(touch b)"]}))
    assert outcome(bash("touch a; touch b")) == "run"
