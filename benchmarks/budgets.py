"""Arreio's budgets, measured on the real command against a scripted server. Exits 1 if one is missed.

python benchmarks/budgets.py
"""

import json
import os
import socket
import sys
import time
import urllib.request
from itertools import pairwise

from report import TESTS, report

from harness import git, hub_environment
from scripted import Reply, ScriptedServer, bash

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "which dir am i in?"
STEPS = 50


def run(user, script, mode="native"):
    """The requests sent, and the command's peak resident memory in MB."""
    server = ScriptedServer()
    server.script = list(script)
    with open(os.devnull, "w") as nowhere:
        process = user.start("-p", PROMPT, *server.flags, "--tool-mode", mode, stdout=nowhere, stderr=nowhere)
        _, status, usage = os.wait4(process.pid, 0)
    server.stop()
    assert status == 0
    return server.requests, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def token_counter(user):
    """Counts with the tokenizer and chat template of the real embedded server."""
    user.settings(maxOutputTokens=1)
    user.run("-p", "hi", "--model", TOKENIZER, "--max-turns", "1", env=hub_environment(), timeout=600)
    (state,) = user.home.glob(".local/state/arreio/servers/*/server.json")
    running = json.loads(state.read_text())
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(route, body):
        headers = {"authorization": f"Bearer {running['key']}"}
        return json.load(
            opener.open(urllib.request.Request(running["url"] + route, json.dumps(body).encode(), headers))
        )

    def count(request):
        # This template drops native tools, so they are counted as the JSON that other templates insert.
        tools = "".join(json.dumps(tool) + "\n" for tool in request.get("tools", []))
        prompt = post("/apply-template", {"messages": request["messages"]})["prompt"]
        return len(post("/tokenize", {"content": prompt + tools})["tokens"])

    return count


def extends(before, after):
    same_start = after["messages"][: len(before["messages"])] == before["messages"]
    return same_start and after.get("tools") == before.get("tools")


def seconds_to_report(user, port):
    started = time.monotonic()
    assert user.run("-p", PROMPT, "--base-url", f"127.0.0.1:{port}").returncode == 2
    return time.monotonic() - started


def measure(user):
    """Rows of a name, a value and its budget."""
    peak = run(user, [*(bash(f"echo {step}") for step in range(STEPS)), "ok"])[1]
    flooded = run(user, [bash("yes | head -c 1000000000"), "ok"])[1]
    yield f"peak MB, {STEPS} steps", peak, 80
    yield "peak MB, 1 GB of output", flooded, 80
    yield "  as a ratio of the former", flooded / peak, None
    for name in (
        "README.md",
        "LICENSE",
        "pyproject.toml",
        "src/a",
        "tests/a",
        "docs/a",
        *map("module_{}.py".format, range(30)),
    ):
        user.write(name, "")
    git(user.project, "init", "-q")
    git(user.project, "commit", "-q", "--allow-empty", "-m", "first")
    count = token_counter(user)
    for mode in ("native", "text", "grammar"):
        calls = [
            json.dumps({"name": "Bash", "arguments": {"command": f"echo {step}"}}) for step in range(STEPS)
        ]
        requests, _ = run(user, [*(Reply(call, thinking="hm") for call in calls), "ok"], mode)
        yield f"{mode}: tokens in the first request", count(requests[0]), 800
        yield (
            f"{mode}: requests that do not extend the last",
            sum(not extends(*two) for two in pairwise(requests)),
            0,
        )
        yield f"{mode}: side requests", len(requests) - STEPS - 1, 0
    plain = count(run(user, ["ok"])[0][0])
    user.run("mcp", "add", "-s", "user", "big", sys.executable, str(TESTS / "sdk_server.py"), "100")
    assert "100 tools" in user.run("mcp", "list").stdout
    yield "tokens that 100 MCP tools add", count(run(user, ["ok"])[0][0]) - plain, 300
    user.run("mcp", "remove", "big")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        yield "seconds to report a closed port", seconds_to_report(user, dead.getsockname()[1]), 5
        dead.listen()
        yield "seconds to report a mute server", seconds_to_report(user, dead.getsockname()[1]), 5


if __name__ == "__main__":
    report(measure)
