"""Arreio and its peers: installing them, cutting them off from the network, and starting each one."""

import argparse
import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

NODE = "22.22.3"
PI = "1.10.0"
MINI = "2.4.6"
AIDER = "0.86.2"
LITELLM = "1.114.2"
"""Most of mini-swe-agent's start-up, and it does not pin it."""
MODEL = "tiny"
MINI_IS_DONE = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
SYSTEM_PATH = f"{sys.base_prefix}/bin:/usr/local/bin:/usr/bin:/bin"

_SET_INTERFACE_FLAGS = 0x8914
_UP = 1


@dataclass
class Job:
    """What every contestant is given for one run, so that they compete on equal terms."""

    prompt: str
    url: str
    """An OpenAI-compatible server, without `/v1`."""
    home: Path
    window: int
    has_native_tools: bool = True
    until: str | None = None
    """The command that must pass."""
    loose_files: tuple[str, ...] = ()
    """Those of a folder that is no git repository."""

    @property
    def whole_prompt(self):
        return f"{self.prompt}\n\nThis command must pass: {self.until}" if self.until else self.prompt


class Arreio:
    """This checkout as a contestant, started as a command like its peers."""

    name = "Arreio"

    def prepare(self, job):
        """Writes its settings, and returns its command and whole environment."""
        command = [Path(sys.executable).with_name("arreio"), "-p", job.prompt, "--base-url", f"{job.url}/v1"]
        command += ["--sandbox", "off", "--allow", "Bash"]
        return command, _environment(job, ARREIO_MANAGED_DIR=str(job.home / "managed"))


class Pi:
    """It has one way to call tools, the native one."""

    name = "pi"

    def __init__(self, cache):
        self._node = cache / f"node-{NODE}"
        self._folder = cache / f"pi-{PI}"
        self._path = f"{self._node}/bin:{SYSTEM_PATH}"

    def install(self):
        _install(
            self._node, ["micromamba", "create", "-qyp", self._node, "-c", "conda-forge", f"nodejs={NODE}"]
        )
        package = f"@earendil-works/pi-coding-agent@{PI}"
        _install(
            self._folder,
            [self._node / "bin/npm", "install", "--ignore-scripts", "--prefix", self._folder, package],
            env=os.environ | {"PATH": self._path},
        )

    def prepare(self, job):
        provider = {
            "baseUrl": f"{job.url}/v1",
            "api": "openai-completions",
            "apiKey": "none",
            "models": [{"id": MODEL, "contextWindow": job.window}],
        }
        _write(job.home / ".pi/agent/models.json", {"providers": {"local": provider}})
        _write(job.home / ".pi/agent/settings.json", {"compaction": {"enabled": False}})
        command = [self._folder / "node_modules/.bin/pi", "--provider", "local", "--model", MODEL]
        return [*command, "-p", "--", job.whole_prompt], _environment(
            job, PATH=self._path, PI_OFFLINE="1", PI_TELEMETRY="0", PI_SKIP_VERSION_CHECK="1"
        )

    def answer(self, job, printed):
        return printed


class Mini:
    """mini-swe-agent as a contestant, installed in the benchmark's cache."""

    name = "mini-swe-agent"

    def __init__(self, cache):
        self._folder = cache / f"mini-swe-agent-{MINI}"
        self.python = self._folder / "bin/python"

    def install(self):
        _install(
            self._folder,
            [sys.executable, "-m", "venv", self._folder],
            [self.python, "-m", "pip", "install", "-q", f"mini-swe-agent=={MINI}", f"litellm=={LITELLM}"],
        )

    def prepare(self, job):
        command = [self._folder / "bin/mini", "--yolo", "--exit-immediately", "--cost-limit", "0"]
        command += ["--model", f"openai/{MODEL}", "--output", job.home / "run.json"]
        command.append(f"--task={job.whole_prompt}")
        if not job.has_native_tools:
            command += ["--config", "mini_textbased.yaml", "--model-class", "litellm_textbased"]
        return command, _environment(
            job,
            OPENAI_API_BASE=f"{job.url}/v1",
            OPENAI_API_KEY="none",
            MSWEA_CONFIGURED="true",
            MSWEA_COST_TRACKING="ignore_errors",
            LITELLM_LOCAL_MODEL_COST_MAP="True",  # Or it tries to download prices at every start.
            HF_HUB_DISABLE_TELEMETRY="1",
        )

    def answer(self, job, printed):
        """It has no final answer, so its last reply stands for one, with whatever it submitted."""
        try:
            run = json.loads((job.home / "run.json").read_text())
        except (OSError, ValueError):
            return ""
        replies = [each.get("content") or "" for each in run["messages"] if each["role"] == "assistant"]
        return "\n".join([*replies[-1:], run["info"]["submission"]]).strip()


class Aider:
    """With whole-file edits, which its makers advise for weak models, and its map of the repository."""

    name = "aider"

    def __init__(self, cache):
        self._folder = cache / f"aider-{AIDER}"

    def install(self):
        _install(
            self._folder,
            [sys.executable, "-m", "venv", self._folder],
            [self._folder / "bin/python", "-m", "pip", "install", "-q", f"aider-chat=={AIDER}"],
        )

    def prepare(self, job):
        command = [self._folder / "bin/aider", "--model", f"openai/{MODEL}", "--edit-format", "whole"]
        command += ["--yes-always", f"--message={job.prompt}"]
        # On a processor, reading the default map would take most of a task's time.
        command += ["--map-tokens", "512", "--map-multiplier-no-files", "1"]
        command += ["--no-pretty", "--no-stream", "--no-analytics", "--no-check-update"]
        command += ["--no-show-model-warnings", "--no-show-release-notes", "--no-detect-urls"]
        # The checks count a commit or a stray file as damage.
        command += ["--no-auto-commits", "--no-dirty-commits", "--no-gitignore"]
        for history in ("chat", "input", "llm"):
            command += [f"--{history}-history-file", job.home / f"{history}.txt"]
        if job.until:
            command += ["--auto-test", f"--test-cmd={job.until}"]
        if job.loose_files:  # Without git it has no map.
            command += ["--no-git", *job.loose_files]
        return command, _environment(
            job, OPENAI_API_BASE=f"{job.url}/v1", OPENAI_API_KEY="none", LITELLM_LOCAL_MODEL_COST_MAP="True"
        )

    def answer(self, job, printed):
        """Its last reply."""
        path = job.home / "llm.txt"
        last = path.read_text().rpartition("LLM RESPONSE")[2] if path.exists() else ""
        return "\n".join(re.findall(r"(?m)^ASSISTANT ?(.*)", last)).strip()


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arreio-peers"
    parser.add_argument(
        "--cache", type=lambda text: Path(text).resolve(), default=cache, help="where the peers are installed"
    )
    return parser


def isolate():
    """Returns only in a network namespace with nothing but loopback, starting this script again in one."""
    if os.environ.get("ARREIO_BENCHMARK_ISOLATED") != str(os.getpid()):
        if not shutil.which("unshare"):
            sys.exit("This needs Linux and `unshare`, from util-linux.")
        sys.stdout.flush()
        command = ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv]
        os.execvpe("unshare", command, os.environ | {"ARREIO_BENCHMARK_ISOLATED": str(os.getpid())})
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _environment(job, **variables):
    return {"HOME": str(job.home), "PATH": SYSTEM_PATH, "LANG": "C.UTF-8"} | variables


def _write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def _install(folder, *commands, env=None):
    if (folder / ".installed").exists():
        return
    print(f"Installing {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    for command in commands:
        if not shutil.which(command[0]):
            sys.exit(f"{command[0]} is not installed. Install it.")
        if subprocess.run(command, env=env, stdout=sys.stderr).returncode:
            sys.exit(f"Could not install {folder.name}.")
    (folder / ".installed").touch()
