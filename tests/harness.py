"""Running the real command as a user would, in a scratch home with a clean environment."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from arreio import events

COMMAND = str(Path(sys.executable).with_name("arreio"))
HAS_SANDBOX = (
    shutil.which("bwrap") is not None
    and subprocess.run(
        ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"], capture_output=True
    ).returncode
    == 0
)
UNCONFINED = {"sandbox": "off", "permissions": {"allow": ["Bash", "Read"]}}


class User:
    def __init__(self, root, warm=None):
        self._warm = warm
        self.home = root / "home"
        self.project = root / "meu projeto é"
        self.project.mkdir()
        self.settings(discoveryPorts=[], **{} if HAS_SANDBOX else UNCONFINED)
        self.environment = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.environment["ARREIO_MANAGED_DIR"] = str(root / "managed")

    def settings(self, **values):
        path = self.home / ".config/arreio/settings.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))

    def write(self, name, content):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, *arguments, env=None, **options):
        pipe = subprocess.PIPE
        defaults = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe, "cwd": self.project}
        return subprocess.Popen(
            [COMMAND, *arguments], env=self.environment | (env or {}), **defaults | options
        )

    def run(self, *arguments, stdin=b"", timeout=60, **options):
        more, folder = options.get("env") or {}, options.get("cwd", self.project)
        # Python reads some variables as it starts, and /proc shows only those that it started with.
        is_plain = self._warm and options.keys() <= {"cwd", "env"} and more.keys() <= {"PATH", "KILL_AT"}
        ran = is_plain and self._warm.run(
            [COMMAND, *arguments], self.environment | more, folder, stdin, timeout
        )
        code, out, err = ran or self._run_cold(arguments, stdin, timeout, options)
        assert b"Traceback" not in err
        assert b"Internal error" not in err
        return subprocess.CompletedProcess(arguments, code, out.decode(), err.decode())

    def _run_cold(self, arguments, stdin, timeout, options):
        with self.start(*arguments, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        return process.returncode, out, err

    def ask(self, server, *script, flags=(), prompt="go", **options):
        server.script += script
        return self.run("-p", prompt, *server.flags, *flags, **options)

    def conversations(self):
        return sorted(self.home.glob(".local/share/arreio/conversations/*/*.jsonl"))


def hub_environment():
    """What it takes to reach the model hub. Its cache is shared, so that a model downloads once."""
    return {"HF_HOME": os.path.expanduser("~/.cache/huggingface")} | {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("HF_HUB_", "HF_HOME", "HF_ENDPOINT", "SSL_CERT_"))
        or name.upper().endswith("_PROXY")
    }


def path_with_python():
    """A PATH on which `python3` is the interpreter itself, since a version manager's shim is slow."""
    return f"{Path(sys.executable).resolve().parent}{os.pathsep}{os.environ['PATH']}"


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def answering(agent, server, choice, *replies, wait=0):
    """Returns the approvals that were asked for, and the notices."""
    server.script = [*replies, "done"]
    asked, notices = [], []
    for event in agent.stream("go"):
        if isinstance(event, events.ApprovalRequested):
            asked.append(event)
            time.sleep(wait)
            agent.answer(event, choice)
        elif isinstance(event, events.Notice):
            notices.append(event.text)
    assert event.status == "done", event
    return asked, notices


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def unique_sleep():
    """A long sleep that `is_running` can tell from every other process."""
    return f"sleep 300.{int.from_bytes(os.urandom(4))}"


def is_running(command):
    every = psutil.process_iter(["cmdline"])
    return any(" ".join(each.info["cmdline"] or ()) == command for each in every)
