"""Modes and rules, through the agent."""

import pytest

from arreio import ArreioError
from harness import HAS_SANDBOX, git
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
