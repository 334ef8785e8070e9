"""How long cancelling takes in an editor, and what a language server adds to a step.

python benchmarks/editors.py

It needs the servers that .ci/run installs.
"""

import os
import runpy
import time
from itertools import pairwise
from statistics import median

from report import TESTS, report

from harness import is_running, unique_sleep, wait_until
from scripted import Reply, ScriptedServer, bash, call
from set_ups import write_files

Client = runpy.run_path(TESTS / "acp/test_editor.py")["Client"]
LSP = runpy.run_path(TESTS / "lsp/test_language_servers.py")
EDITS = 12


def seconds_to_cancel(user, reply, has_begun):
    server = ScriptedServer()
    server.script = [reply]
    client = Client(user, server)
    answer = client.prompt(session := client.new())
    wait_until(lambda: has_begun(server))
    started = time.monotonic()
    client.send(method="session/cancel", params={"sessionId": session})
    assert answer()["result"] == {"stopReason": "cancelled"}
    seconds = time.monotonic() - started
    client.close()
    server.stop()
    return seconds


def step_seconds(user, name, path):
    server, times = ScriptedServer(), []

    def editing(number):
        def reply(_):
            times.append(time.monotonic())
            time.sleep(0.5)  # As a quick model would.
            times.append(time.monotonic())
            return call(
                "Edit", file_path=name, old_string=f"({900 + number})", new_string=f"({901 + number})"
            )

        return reply

    server.script = [*map(editing, range(EDITS)), "ok"]
    assert user.run("-p", "go", *server.flags, env={"PATH": path}).returncode == 0
    server.stop()
    return [after - before for before, after in list(pairwise(times))[1::2]]


def measure(user):
    sleep, plain = unique_sleep(), user.environment["PATH"]
    yield (
        "s to cancel a reply",
        seconds_to_cancel(user, Reply("…", hang=True), lambda server: server.requests),
        1,
    )
    yield "s to cancel a command", seconds_to_cancel(user, bash(sleep), lambda _: is_running(sleep)), 1
    user.settings(
        lspServers={"mute": {"command": "sleep", "args": ["99"], "extensionToLanguage": {".pot": "pot"}}}
    )
    for language, files in {**LSP["PROJECTS"], "a mute server": {"use.pot": "(900)"}}.items():
        write_files(user.project, files)
        user.settings(profile={"showsDiagnostics": False})
        without = median(step_seconds(user, [*files][-1], plain))
        write_files(user.project, files)
        user.settings(profile={})
        steps = step_seconds(user, [*files][-1], f"{LSP['PROGRAMS']}{os.pathsep}{plain}")
        yield f"{language}: s added to the slowest edit", max(steps) - without, 1
        yield f"{language}: s added to the median edit", median(steps) - without, None


if __name__ == "__main__":
    report(measure)
