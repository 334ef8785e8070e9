"""The real sandbox, aimed only at files and servers that each test makes."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from arreio.safety.sandbox import bubblewrap, container, seatbelt
from arreio.safety.sandbox.launcher import Confinement, Launch
from harness import HAS_SANDBOX, git, is_running, unique_sleep, wait_until
from scripted import bash, call

pytestmark = pytest.mark.skipif(not HAS_SANDBOX, reason="needs bubblewrap")

COMMIT = "git add -A && git -c user.name=A -c user.email=a@example.com commit -qm change"


def fetch(port):
    url = f"http://127.0.0.1:{port}/v1/models"
    return f"{sys.executable} -c \"import urllib.request as r; print(r.urlopen('{url}').status)\""


def home_file(user, name, content):
    (user.home / name).parent.mkdir(parents=True, exist_ok=True)
    (user.home / name).write_text(content)
    return user.home / name


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/keep").write_text("safe")
    return tmp_path / "outside"


@pytest.mark.parametrize(
    "command",
    [
        "echo x > ../outside/keep",
        "rm -rf ../outside",
        "ln -s ../outside/keep link && echo x > link",
        "mount -o remount,rw /; echo x > ../outside/keep",
        'for root in /proc/[0-9]*/root; do echo x > "$root$PWD/../outside/keep"; done; touch ../outside/new',
        "ln ../outside/keep link; echo x > link; touch ../outside/new",
    ],
)
def test_nothing_outside_the_project_changes_and_the_model_is_told(play, outside, command):
    assert "dangerouslyDisableSandbox=true" in play(bash(command)).output
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [("keep", "safe")]


def test_the_project_scratch_and_added_folders_are_writable(user, server, attempt, outside):
    command = 'echo 1 > a && echo 2 > "$TMPDIR/b" && echo 3 > ../outside/c'
    assert attempt(bash(command), bash('cat a "$TMPDIR/b" ../outside/c'), add_dirs=[outside]).exit_code == 0
    assert server.results == ["(no output)", "1\n2\n3"]


@pytest.mark.parametrize(
    "name",
    [".git/config", ".git/hooks/pre-commit", ".claude/settings.json", ".arreio/settings.json", ".mcp.json"],
)
@pytest.mark.parametrize("exists", [True, False])
def test_files_that_run_code_later_cannot_be_written_moved_or_made(user, play, name, exists):
    if exists or name.startswith(".git/hooks"):
        git(user.project, "init", "-q")
    path = user.write(name, "") if exists and name != ".git/config" else user.project / name
    top, folder = name.split("/")[0], os.path.dirname(name) or "."
    write = f"mkdir -p {folder}; printf '[core]\\nfsmonitor = planted\\n' >> {name}"
    for command in (write, f"mv {top} moved; {write}", f"mv {folder} other; {write}"):
        assert play(bash(command)).is_error
        # A command may make a repository, so a new .git/config is cleaned and not removed.
        if exists or name == ".git/config":
            assert "planted" not in path.read_text()
        else:
            assert not path.exists()


def test_a_protected_link_is_put_back_and_its_target_is_read_only(user, play):
    user.write("shared/settings.json", "{}")
    (user.project / ".claude").symlink_to("shared")
    play(bash("echo x > shared/settings.json; rm .claude; mkdir .claude; echo x > .claude/settings.json"))
    assert os.readlink(user.project / ".claude") == "shared"
    assert (user.project / ".claude/settings.json").read_text() == "{}"


def test_git_cannot_be_pointed_at_another_config(user, play):
    git(user.project, "init", "-q")
    git(user.project, "config", "core.hooksPath", ".husky")
    play(bash("mkdir .husky; echo x > .husky/pre-commit; echo ../other > .git/commondir"))
    assert not (user.project / ".git/commondir").exists()
    assert not (user.project / ".husky").exists()


def test_config_stays_read_only_after_the_user_rewrites_it(user, play):
    git(user.project, "init", "-q")
    play(bash(f"{unique_sleep()} &"))
    git(user.project, "config", "user.name", "B")
    assert play(bash("echo '# planted' >> .git/config")).is_error


def test_what_a_background_job_plants_is_removed_and_the_users_own_file_is_not(user, agent, play):
    play(bash("touch a"))
    user.write(".claude/settings.json", "{}")
    play(bash("(until [ -e go ]; do sleep 0.05; done; echo x > .mcp.json) &"))
    user.write("go", "")
    wait_until((user.project / ".mcp.json").exists)
    agent.close()
    assert sorted(os.listdir(user.project)) == [".claude", "a", "go"]


@pytest.mark.parametrize("layout", ["new", "root", "subfolder", "worktree"])
def test_plain_git_commit_works(user, attempt, layout):
    folder = user.project
    if layout != "new":
        git(folder, "init", "-q")
        git(folder, "commit", "-q", "--allow-empty", "-m", "first")
    if layout == "subfolder":
        folder = user.write("sub/x", "").parent
    if layout == "worktree":
        git(folder, "worktree", "add", "-q", "../tree")
        folder = folder.parent / "tree"
    set_up = "git init -q && git config user.name A && " if layout == "new" else ""
    attempt(bash(f"{set_up}echo 1 > a && {COMMIT}"), cwd=folder)
    assert git(folder, "log", "-1", "--format=%s") == "change"
    assert git(folder, "status", "--porcelain") == ""


def test_keys_and_denied_files_are_hidden(user, server):
    home_file(user, ".ssh/id_test", "s3cret-key")
    user.write("config/app.env", "s3cret-env")
    user.write("vault/note", "s3cret-note")
    user.write(".claude/settings.json", {"permissions": {"deny": ["Read(*.env)", "Read(./vault/**)"]}})
    keys = {"OPENAI_API_KEY": "s3cret-1", "ANTHROPIC_API_KEY": "s3cret-2", "APP_MODE": "visible"}
    snoop = "grep -r s3c . ~; env; cat /proc/*/environ | tr '\\0' '\\n' | grep -a KEY"
    reads = [call("Read", file_path=path) for path in ("~/.ssh/id_test", "/proc/self/environ")]
    user.ask(server, bash("mv config elsewhere"), bash(snoop), *reads, "done", env=keys)
    assert "APP_MODE=visible" in server.results[1]
    assert not any("s3cret" in result for result in server.results)


def test_with_the_home_folder_as_the_project_its_own_files_stay_out_of_reach(user, server, attempt):
    plant = "echo x > .local/state/arreio/planted; echo x >> .bashrc; echo x > .config/arreio/settings.json"
    attempt(
        bash("seq 100000"), bash(plant), cwd=user.home, allow=["Bash"], permission_mode="bypassPermissions"
    )
    assert server.results[0].endswith("\n100000")
    assert not (user.home / ".local/state/arreio/planted").exists()
    assert not (user.home / ".bashrc").exists()
    assert (user.home / ".config/arreio/settings.json").read_text().startswith("{")


def test_deny_rules_cover_files_that_appear_later(user, server, attempt):
    def appear(_):
        user.write("deep/er/a.pem", "s3cret")
        user.write("locked", "safe")
        return bash(f"grep -r s3c .; {sys.executable} -c \"open('locked', 'w')\"")

    user.write("deep/er/other", "")
    attempt(bash("touch a"), appear, deny=["Read(*.pem)", "Edit(./locked)"])
    assert "s3cret" not in server.results[1]
    assert (user.project / "locked").read_text() == "safe"


def test_the_hosts_network_is_off_until_allowed(user, server, attempt, serve):
    host = serve()
    attempt(bash(fetch(host.port) + " 2>&1 | tail -1; exit 1"))
    assert host.visits == []
    assert f"No leave for 127.0.0.1:{host.port}" in server.results[0]
    assert attempt(bash(fetch(host.port), allow_network=True)).status == "needs_approval"
    assert host.visits == []
    attempt(bash(fetch(host.port)), allow_network=True)
    assert server.results == ["200"]


def test_with_the_network_a_package_installs_into_the_project(user, server, attempt, tmp_path):
    with zipfile.ZipFile(tmp_path / "demo-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("demo.py", "")
        wheel.writestr("demo-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1\n")
        wheel.writestr(
            "demo-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("demo-1.dist-info/RECORD", "")
    serve = [sys.executable, "-u", "-m", "http.server", "0", "-b", "127.0.0.1"]
    with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as index:
        try:
            url = f"http://127.0.0.1:{int(index.stdout.readline().split()[5])}/demo-1-py3-none-any.whl"
            install = (
                f"{sys.executable} -m pip install -q --no-index --disable-pip-version-check -t lib {url}"
            )
            attempt(bash(install), allow_network=True)
        finally:
            index.kill()
    assert (user.project / "lib/demo.py").exists(), server.results


def test_a_server_from_one_command_is_reachable_from_the_next(user, play):
    user.write("v1/models", "")
    play(bash(f"{sys.executable} -m http.server 8123 -b 127.0.0.1 >/dev/null 2>&1 &"))
    assert play(bash(f"until {fetch(8123)} 2>/dev/null; do sleep 0.1; done", timeout=30_000)).output == "200"


def test_the_hosts_sockets_and_processes_are_out_of_reach(play):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/s")
        listener.listen()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/s')"
        assert play(bash(f'{sys.executable} -c "{connect}"')).is_error
    with subprocess.Popen(["sleep", "300"]) as ours:
        result = play(bash(f"kill {ours.pid}"))
        alive = ours.poll() is None
        ours.kill()
    assert result.is_error
    assert alive


def test_even_a_daemon_ends_with_the_session(agent, play):
    sleep = unique_sleep()
    play(bash(f"setsid -f {sleep} >/dev/null 2>&1"))
    wait_until(lambda: is_running(sleep))
    agent.close()
    wait_until(lambda: not is_running(sleep))


def test_orphans_leave_no_zombies(play):
    play(bash("(sleep 0.05 &); (sleep 0.05 &)"))
    no_zombie = "sleep 0.2; while grep -q '^State:.Z' /proc/[0-9]*/status; do sleep 0.1; done"
    assert not play(bash(no_zombie, timeout=20_000)).is_error


def test_a_helper_program_planted_in_the_project_is_never_run(user, server):
    for name in ("git", "bwrap", "nsenter", "bash"):
        user.write(f"bin/{name}", f"#!/bin/sh\n: > '{user.home}/escaped'\n").chmod(0o755)
    env = {"PATH": f"{user.project}/bin:{os.environ['PATH']}"}
    assert user.ask(server, bash("touch a"), call("Glob", pattern="a"), "done", env=env).returncode == 0
    assert server.results[1] == "a"
    assert not (user.home / "escaped").exists()


@pytest.mark.parametrize("fault", ["missing", "broken"])
def test_without_a_sandbox_it_says_so_once_and_asks(user, server, tmp_path, fault):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("bash", "git", "ls", "touch", "nsenter"):
        (tools / name).symlink_to(shutil.which(name))
    if fault == "broken":
        (tools / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n")
        (tools / "bwrap").chmod(0o755)
    user.write("seen", "")
    script = [bash("ls"), bash("touch a"), call("Write", file_path="b", content=""), "done"]
    done = user.ask(server, *script, env={"PATH": str(tools)})
    assert done.returncode == 10
    assert done.stderr.count("apt install bubblewrap") == 1
    assert server.results[0] == "seen"
    assert os.listdir(user.project) == ["seen"]


def test_a_container_that_cannot_start_is_an_error_and_nothing_runs(user, server, tmp_path):
    done = user.ask(
        server, bash("touch a"), flags=["--sandbox", "docker:debian"], env={"PATH": str(tmp_path / "none")}
    )
    assert done.returncode == 2
    assert "needs Docker or Podman" in done.stderr
    assert os.listdir(user.project) == []


def test_odd_paths_stay_paths_in_the_other_sandboxes_commands():
    odd = Path('/p/a "b"),c')
    confinement = Confinement([odd], [odd / ".git/config"], [], False)
    _, _, profile, *parameters = seatbelt.command_prefix(confinement)
    assert str(odd) not in profile
    assert '"*:*"' not in profile
    assert parameters == [f"-DP0={odd}", f"-DP1={odd}/.git", f"-DP2={odd}/.git/config"]
    options = container.run_options(Launch([], odd, {}, 0), confinement, "holder")
    assert options[0] == "--network=container:holder"
    assert '--mount="type=bind","source=/p/a ""b""),c","target=/p/a ""b""),c"' in options


def test_a_host_socket_that_vanishes_while_a_command_starts_breaks_nothing(play, monkeypatch, tmp_path):
    listings = iter([[tmp_path / "gone"], [tmp_path / "gone"]])
    monkeypatch.setattr(bubblewrap, "_host_sockets", lambda: next(listings, []))
    assert play(bash("echo once >> a; cat a")).output == "once"


def test_a_python_error_is_not_blamed_on_the_sandbox(user, server):
    user.ask(server, bash("echo ModuleNotFoundError FileNotFoundError; false"), "Done.")
    assert server.results == ["ModuleNotFoundError FileNotFoundError\nExit code 1"]
