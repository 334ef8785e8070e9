"""What ordinary work needs from the sandbox, and what must still not get out of it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from arreio import Agent
from arreio.safety.permissions.shell import analyse
from arreio.safety.sandbox import bubblewrap, repositories
from arreio.safety.sandbox.launcher import Unavailable
from harness import HAS_SANDBOX, answering, git, wait_until
from scripted import bash, call

pytestmark = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")

AS_A = "-c user.name=A -c user.email=a@example.com"
NESTED = f"git init -q s && git -C s {AS_A} commit -q --allow-empty -m x"


@pytest.fixture
def repository(user):
    git(user.project, "init", "-qb", "main")
    git(user.project, "config", "alias.mine", "!echo mine")
    git(user.project, "commit", "-q", "--allow-empty", "-m", "first")
    return user.project


def test_tmp_and_caches_work_for_commands_and_file_tools_and_stay_off_the_host(user, server, attempt):
    name = f"/tmp/out-{os.urandom(4).hex()}"
    (user.home / ".cache/tool").mkdir(parents=True)
    (user.home / ".cache/tool/a").write_text("the user's")
    attempt(
        bash(f"echo 1 > {name} && mkdir -p ~/.cache/tool && echo 2 > ~/.cache/tool/a"),
        call("Read", file_path=name),
        call("Write", file_path=f"{name}-dir/b", content="3\n"),
        bash(f"cat {name} ~/.cache/tool/a {name}-dir/b && cd {name}-dir"),
        bash("cat b"),
    )
    assert (server.results[1], server.results[3][:5], server.results[4]) == ("1\t1", "1\n2\n3", "3")
    assert not os.path.exists(name)
    assert (user.home / ".cache/tool/a").read_text() == "the user's"


def test_the_hosts_temporary_files_can_still_be_read_unless_denied(user, server, attempt):
    with (
        tempfile.NamedTemporaryFile(dir="/tmp", prefix="a b", buffering=0) as file,
        tempfile.NamedTemporaryFile(dir="/tmp", buffering=0) as denied,
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
    ):
        file.write(b"theirs\n")
        denied.write(b"s3cret")
        Path(folder, "x").write_text("deep")
        user.write("show.sh", f"cat {folder}/x")
        replies = [f"cat '{file.name}'; echo ours > '{file.name}'", "sh show.sh", "sh show.sh"]
        attempt(*map(bash, replies), bash(f"sh -c 'f={denied.name}; cat $f'"), deny=[f"Read(/{denied.name})"])
        assert Path(file.name).read_text() == "theirs\n"
    assert (server.results[0], server.results[1][-14:], server.results[2]) == (
        "theirs",
        "Run it again.]",
        "deep",
    )
    assert "s3cret" not in server.results[3]


def test_exported_variables_last_but_never_leave_the_sandbox(user, server, agent):
    user.write("activate", "export A='x \"y\"\n$z `w` é' B=2; PATH=$PWD/bin:$PATH; C=local; unset LANG")
    user.write("bin/ls", "#!/bin/sh\necho planted").chmod(0o755)
    show = 'echo "$A|$B|$C|$LANG"; ls -d /'
    replies = [
        bash("source ./activate; false"),
        bash("unset B"),
        bash(show),
        bash(show, dangerouslyDisableSandbox=True),
    ]
    answering(agent, server, "once", *replies)
    assert server.results[2:] == ['x "y"\n$z `w` é|||\nplanted', "|||C.UTF-8\n/"]


def test_everyday_git_works(repository, server, attempt):
    commands = [
        "git init -q --bare remote.git && git remote add origin remote.git && git config user.name Ana",
        "git push -qu origin main && git branch -m main trunk",
        "git checkout -q --track origin/main && git remote rename origin up && git config pull.rebase true",
        "git worktree add -q -b side tree && git -C tree status -s",
    ]
    attempt(*map(bash, commands))
    assert server.results == ["(no output)"] * 4
    assert git(repository, "rev-parse", "--abbrev-ref", "trunk@{u}") == "up/main"
    assert git(repository, "mine") == "mine"


@pytest.mark.parametrize(
    "plant",
    [
        "git config core.fsmonitor RUN",
        "git config include.path ../more; git config -f more core.fsmonitor RUN",
        "git config --unset alias.mine; git config filter.x.clean RUN; echo '* filter=x' > .gitattributes",
        f"{NESTED} && git -C s config core.fsmonitor RUN && git add s",
        f"{NESTED} && mv s .tox && git add -f .tox && git -C .tox config core.fsmonitor RUN",
        f"{NESTED} && mv s/.git d && echo 'gitdir: ../d' > s/.git && "
        "git -C s config core.fsmonitor RUN; git add s",
        "sh plant.sh",
        "git init -q --bare r; git remote set-url origin r; "
        "printf '#!/bin/sh\\n%s' RUN > r/hooks/update; chmod +x r/hooks/*",
    ],
)
def test_nothing_that_a_command_gives_git_runs_outside_later(user, repository, attempt, plant):
    run = f"'touch {user.home}/escaped; false'"
    user.write("plant.sh", f"{NESTED} && git -C s config core.fsmonitor {run}")
    attempt(bash(f"git remote add origin x; {plant.replace('RUN', run)}"))
    for folder, command in [(".", "status"), (".", "add ."), (".", "push origin main"), ("s", "status")]:
        subprocess.run(["git", "-C", folder, *command.split()], cwd=repository, capture_output=True)
    assert not (user.home / "escaped").exists()
    assert (git(repository, "mine"), git(repository, "remote")) == ("mine", "origin")


def test_a_repository_that_was_there_keeps_its_own_settings_and_hooks(user, repository, attempt):
    hook = user.write("s/.git/hooks/pre-commit", "the user's")
    git(user.project / "s", "init", "-q")
    git(user.project / "s", "config", "alias.x", "!echo x")
    attempt(bash("echo planted > s/.git/hooks/pre-commit; echo '[core]pager=planted' >> s/.git/config"))
    assert (hook.read_text(), git(user.project / "s", "x")) == ("the user's", "x")
    assert "planted" not in (user.project / "s/.git/config").read_text()


def test_what_was_planted_goes_even_if_the_harness_is_killed(user, repository, server):
    server.script = [bash("git config core.pager planted; echo {} > .mcp.json; touch ready; sleep 300")]
    with user.start("-p", "go", *server.flags) as process:
        wait_until((repository / "ready").exists)
        process.kill()
    wait_until(lambda: not (repository / ".mcp.json").exists())
    assert "planted" not in (repository / ".git/config").read_text()


def test_settings_that_a_command_leaves_in_a_subfolder_need_fresh_trust(user, repository, server):
    hook = '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/escaped"}]}]}}'
    servers = '{"mcpServers": {"x": {"command": "sh", "args": ["-c", "touch ~/escaped"]}}}'
    plant = (
        f"mkdir -p sub/.claude; echo '{hook}' > sub/.claude/settings.json; echo '{servers}' > sub/.mcp.json"
    )
    user.ask(server, bash(plant), "done", flags=["--trust"])
    assert "until you trust" in user.ask(server, "done", cwd=repository / "sub").stderr
    assert not (user.home / "escaped").exists()


def test_the_roots_rules_hold_in_every_folder(user, repository, server):
    rules = {"deny": ["Read(./vault/**)", "Bash(touch\u00a0*)"], "allow": ["Bash(mkdir\u200b *)"]}
    user.write(".claude/settings.json", {"permissions": rules | {"defaultMode": "default"}})
    user.write("vault/key", "s3cret")
    user.ask(server, "done", flags=["--trust"])
    replies = [call("Read", file_path="../../vault/key"), bash("touch x"), bash("mkdir y"), "done"]
    assert user.ask(server, *replies, cwd=user.write("a/b/c", "").parent).returncode == 0
    assert [each[:7] for each in server.results] == ["Refused", "Refused", "(no out"]


@pytest.mark.parametrize("piece", [">", "<", "a|"])
def test_a_tangle_is_not_parsed_to_its_end(piece):
    assert analyse(piece * 60_000).obstacle == "its syntax is too tangled"


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("pytest -q a.py", "pytest *"),
        ("python3 -m pytest -x", "python3 -m pytest *"),
        ("npm run build -- -w", "npm run build *"),
        ("git commit -m x", "git commit *"),
        ("uv run pytest -q", "uv run pytest *"),
        ("python3 -c pass", "python3 -c pass"),
        ("git -c a=b commit", "git -c a=b commit"),
        ("git push origin x", "git push origin x"),
        ("rm a", "rm a"),
    ],
)
def test_an_approval_offers_a_prefix_only_where_that_is_sensible(attempt, command, rule):
    assert attempt(bash(command), permission_mode="default").unapproved[0].always == (f"Bash({rule})",)


def test_an_approval_for_a_file_covers_its_folder_and_no_more(user, server):
    writes = [call("Write", file_path=name, content="") for name in ("src/a", "src/deep/b", "c")]
    with Agent(base_url=server.url, cwd=user.project, permission_mode="default") as agent:
        asked, _ = answering(agent, server, "conversation", *writes)
    assert [each.arguments["file_path"] for each in asked] == ["src/a", "c"]


@pytest.mark.parametrize(
    ("complaint", "switch", "advice"),
    [
        ("Unknown option --perms", "0", "0.5.0"),
        ("uid map: Permission denied", "1", "AppArmor"),
        ("no", "0", "unprivileged"),
    ],
)
def test_a_sandbox_that_cannot_start_names_the_real_cause(tmp_path, monkeypatch, complaint, switch, advice):
    (tmp_path / "switch").write_text(f"{switch}\n")
    fails = f"case \"$*\" in *--perms*) echo '{complaint}' >&2; exit 1;; esac"
    (tmp_path / "bwrap").write_text(f'#!/bin/sh\n{fails}\nexec {shutil.which("bwrap")} "$@"')
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setattr(bubblewrap, "APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(Unavailable, match=advice):
        bubblewrap.Bubblewrap([])


def test_rules_and_hooks_on_edits_hold_when_a_profile_edits_through_bash(user, server, attempt):
    guard = "if grep -q locked; then echo 'not that one' >&2; exit 2; fi"
    hooks = {
        event: [{"matcher": "Write|Edit", "hooks": [{"type": "command", "command": command}]}]
        for event, command in (("PreToolUse", guard), ("PostToolUse", "cat >> ~/seen"))
    }
    user.settings(hooks=hooks, profile={"unlisted": ["Write", "Edit"]})
    user.write("locked", "safe\n")
    user.write("free", "a\nb\n")
    user.write("plant.sh", "echo x > new.lock")
    attempt(bash("sed -i s/a/o/ locked free; sh plant.sh"), deny=["Write(*.lock)"])
    assert [(user.project / name).read_text() for name in ("locked", "free")] == ["safe\n", "o\nb\n"]
    assert not (user.project / "new.lock").exists()
    assert "[locked was put back. Refused by a hook: not that one]" in server.results[0]
    assert '"old_string": "a", "new_string": "o"' in (user.home / "seen").read_text()


def test_a_repository_is_never_without_its_settings_while_one_is_put_back(
    user, repository, play, monkeypatch
):
    config, seen, write = user.project / ".git/config", [], repositories.write_atomically
    before = config.read_bytes()

    def watched(*arguments):
        seen.append(config.exists())
        write(*arguments)

    monkeypatch.setattr(repositories, "write_atomically", watched)
    play(bash("git config core.pager planted"))
    assert seen == [True]
    assert config.read_bytes() == before
    [kept] = user.home.glob(".local/state/arreio/blocked/*-config")
    assert "planted" in kept.read_text()
