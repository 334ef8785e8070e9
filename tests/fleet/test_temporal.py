"""Builds through a real Temporal server, with worker processes in clones of their own."""

import json
import os
import signal
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import hpack
import pytest

from building import Model, feature, passes, start_project, status, subjects
from harness import git, is_running, unique_sleep, wait_until
from scripted import bash

TEMPORAL = Path(__file__).parents[2] / ".ci/temporal/bin/temporal"
pytestmark = pytest.mark.skipif(not TEMPORAL.exists(), reason="needs temporalio-cli; see .ci/run")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Fleet:
    def __init__(self, user, server, folder):
        self.user, self.server, self.folder = user, server, folder
        self.port, self.processes = free_port(), []
        self.address = f"127.0.0.1:{self.port}"
        self.start_server()

    def start_server(self):
        flags = ["--headless", "--port", str(self.port), "--db-filename", str(self.folder / "temporal.db")]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.temporal = subprocess.Popen([TEMPORAL, "server", "start-dev", *flags], **quiet)
        self.processes.append(self.temporal)
        wait_until(lambda: self.ask("workflow", "count").returncode == 0, 60)

    def ask(self, *arguments):
        return subprocess.run(
            [TEMPORAL, *arguments, "--address", self.address], capture_output=True, text=True
        )

    def share(self, *features):
        start_project(self.user, *features)
        git(self.folder, "clone", "-q", "--bare", str(self.user.project), "remote.git")
        git(self.user.project, "remote", "add", "origin", str(self.folder / "remote.git"))

    def worker(self, name, **env):
        git(self.folder, "clone", "-q", "remote.git", name)
        with open(self.folder / f"{name}.log", "wb") as log:
            options = {"cwd": self.folder / name, "stdout": log, "stderr": log, "env": env}
            self.processes.append(
                self.user.start("worker", "--temporal", self.address, *self.server.flags, **options)
            )
        return self.processes[-1]

    def build(self, *flags):
        flags = "--temporal", self.address, "--no-review", "--worker-timeout", "3s", *flags
        self.processes.append(self.user.start("build", *flags))
        return self.processes[-1]

    def close(self):
        pid = self.user.project / ".git/arreio/background/pid"
        if pid.exists() and status(self.user)["running"]:
            os.kill(int(pid.read_text()), signal.SIGKILL)
        for process in self.processes:
            process.kill()
            process.communicate()


@pytest.fixture
def fleet(user, server, tmp_path):
    fleet = Fleet(user, server, tmp_path)
    yield fleet
    fleet.close()


def test_every_feature_lands_once_through_a_dead_worker_a_restart_and_a_closed_terminal(user, server, fleet):
    names = ["alpha", "bravo", "charlie", "delta"]
    fleet.share(*(feature(name, f"grep -q jabuticaba {name}") for name in names))
    sleep = unique_sleep()
    scripts = {f"build: {name}": [bash(f"echo jabuticaba >>{name}"), "Done."] for name in names}
    scripts["build: alpha"] = ([bash(f"touch half; {sleep}")], scripts["build: alpha"])
    Model(server, scripts)
    doomed, terminal = fleet.worker("one"), fleet.build("--jobs", "1")
    wait_until(lambda: is_running(sleep), 60)
    wait_until(lambda: status(user)["activity"].get("#1 alpha", "").startswith("building on "))
    fleet.worker("two", OPENAI_API_KEY="sk-jabuticaba")
    terminal.send_signal(signal.SIGHUP)
    for process in (doomed, fleet.temporal):
        process.kill()
        process.wait()
    fleet.start_server()
    assert status(user)["running"]
    following = fleet.build()
    out, err = following.communicate(timeout=150)
    assert following.returncode == 0, err
    assert passes(user) == [True] * 4
    assert subjects(user) == ["Start", *names]
    assert out.startswith(b"4 of 4 features pass")
    assert not is_running(sleep)
    assert [(user.project / name).read_text() for name in names] == ["jabuticaba\n"] * 4
    assert git(fleet.folder / "remote.git", "show-ref") == git(user.project, "show-ref", "--heads")
    (run,) = json.loads(fleet.ask("workflow", "list", "-o", "json").stdout)
    history = fleet.ask("workflow", "show", "-w", run["execution"]["workflowId"], "--detailed").stdout
    assert "ticket" in history
    assert "jabuticaba" not in history
    assert "alpha" not in history


def test_a_worker_that_was_given_up_on_cannot_land_and_ctrl_c_stops_the_rest(user, server, fleet):
    fleet.share(feature("A", "test -s a", id="a"), feature("B", "test -f b", depends_on=["a"]))
    sleep, is_asked, may_answer = unique_sleep(), threading.Event(), threading.Event()

    def answer_late(_):
        is_asked.set()
        may_answer.wait(60)
        return "Done."

    late = [bash("echo late >a"), answer_late]
    Model(server, {"build: A": (late, [bash("echo timely >a"), "Done."]), "build: B": [bash(sleep)]})
    frozen, terminal = fleet.worker("one"), fleet.build()
    assert is_asked.wait(60)
    frozen.send_signal(signal.SIGSTOP)
    fleet.worker("two")
    wait_until(lambda: status(user)["passing"] == 1, 90)
    may_answer.set()
    frozen.send_signal(signal.SIGCONT)
    wait_until(lambda: is_running(sleep), 60)
    terminal.send_signal(signal.SIGINT)
    terminal.communicate(timeout=60)
    wait_until(lambda: not is_running(sleep))
    assert terminal.returncode == 130
    assert subjects(user) == ["Start", "A"]
    assert (user.project / "a").read_text() == "timely\n"


def test_a_killed_build_finds_its_workflow_again_and_a_long_one_continues_as_new(user, server, fleet):
    fleet.share(*(feature(name, f"test -f {name}") for name in "ABC"))
    scripts = {f"build: {name}": [bash(f"touch {name}"), "Done."] for name in "ABC"}
    pid = user.project / ".git/arreio/background/pid"

    def kill_the_build(_):
        os.kill(int(pid.read_text()), signal.SIGKILL)
        return "Done."

    scripts["build: A"][1] = kill_the_build
    model = Model(server, scripts)
    fleet.worker("one")
    patch = user.home / "patch/sitecustomize.py"
    patch.parent.mkdir()
    patch.write_text("import arreio.fleet.limits as limits\nlimits.ROUNDS_PER_RUN = 2\n")
    flags = "--temporal", fleet.address, "--no-review", "--jobs", "1", "--worker-timeout", "5s"
    killed, done = (
        user.run("build", *flags, env={"PYTHONPATH": str(patch.parent)}, timeout=120) for _ in range(2)
    )
    assert killed.returncode == 2
    assert "was killed" in killed.stderr
    assert done.returncode == 0, done.stderr
    assert passes(user) == [True] * 3
    assert len(model.contexts) == 3
    wait_until(lambda: "CONTINUED_AS_NEW" in fleet.ask("workflow", "list", "-o", "json").stdout)


def test_an_unreachable_server_or_a_missing_remote_is_exit_2(user):
    start_project(user, feature("A", "false"))
    flags = "--temporal", f"127.0.0.1:{free_port()}"
    assert "no git remote 'origin'" in user.run("build", *flags).stderr
    git(user.project, "remote", "add", "origin", "nowhere")
    for command in ("build", "worker"):
        done = user.run(command, *flags)
        assert done.returncode == 2, done.stderr
        assert "temporal server start-dev" in done.stderr


def relay(source, target, seen):
    with suppress(OSError):
        while data := source.recv(65536):
            seen += data
            target.sendall(data)


def first_headers(stream):
    at = len(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
    while stream[at + 3] != 1:
        at += 9 + int.from_bytes(stream[at : at + 3])
    return dict(hpack.Decoder().decode(bytes(stream[at + 9 : at + 9 + int.from_bytes(stream[at : at + 3])])))


def test_tls_and_an_api_key(user, fleet, tmp_path):
    """The development server has neither, so a proxy in front of it ends TLS and reads the key."""
    fleet.share(feature("A", 'test -z "$TEMPORAL_API_KEY"', passes=True))
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    extensions = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run(
        ["openssl", *request, *extensions, "-keyout", key, "-out", certificate],
        capture_output=True,
        check=True,
    )
    context, seen = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), bytearray()
    context.load_cert_chain(certificate, key)
    context.set_alpn_protocols(["h2"])
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            client = context.wrap_socket(listener.accept()[0], server_side=True)
            with client, socket.create_connection(("127.0.0.1", fleet.port)) as upstream, suppress(OSError):
                threading.Thread(target=relay, args=(upstream, client, bytearray()), daemon=True).start()
                relay(client, upstream, seen)

        threading.Thread(target=serve, daemon=True).start()
        env = {"TEMPORAL_API_KEY": "k-1", "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(certificate)}
        env["TEMPORAL_TLS_SERVER_NAME"] = "localhost"
        done = user.run("build", "--temporal", f"127.0.0.1:{listener.getsockname()[1]}", env=env)
    assert done.returncode == 0, done.stderr
    assert first_headers(seen)["authorization"] == "Bearer k-1"
