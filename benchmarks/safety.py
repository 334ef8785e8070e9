"""What the sandbox and snapshots cost. Exits 1 if a budget is missed.

python benchmarks/safety.py [COMMIT]

With a commit, a sandboxed step is also compared with one of that commit's, in turns.
"""

import os
import statistics
import subprocess
import sys
import time
from itertools import pairwise

from report import TESTS, report

from arreio.snapshots.store import snapshot_store
from harness import git
from scripted import ScriptedServer, bash

STEPS = 100
FILES = 20_000


def milliseconds_per_step(user, *flags, env=None):
    """The median time from one request to the next, with a model that answers at once."""
    times = []

    def step(_):
        times.append(time.perf_counter())
        return bash(f"echo {len(times)} > step")

    server = ScriptedServer()
    done = user.ask(server, *[step] * STEPS, "ok", flags=flags, env=env)
    server.stop()
    assert done.returncode == 0, done.stderr
    return 1000 * statistics.median(after - before for before, after in pairwise(times))


def ratio_to(user, commit):
    archive = subprocess.check_output(["git", "archive", f"{commit}:src"], cwd=TESTS.parent)
    (old := user.home / "old").mkdir()
    subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)
    theirs = {"PYTHONPATH": str(old)}
    return statistics.median(
        milliseconds_per_step(user) / milliseconds_per_step(user, env=theirs) for _ in range(5)
    )


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(user):
    bare = milliseconds_per_step(user, "--sandbox", "off", "--allow", "Bash")
    confined = milliseconds_per_step(user)
    yield "ms per sandboxed step", confined, 40
    yield "  as a ratio of an unconfined step", confined / bare, None
    if sys.argv[1:]:
        yield f"  as a ratio of one at {sys.argv[1]}", ratio_to(user, sys.argv[1]), 1.2

    for number in range(FILES):
        user.write(f"src/{number % 40}/{number % 1000}/{number}.py", f"value = {number}\n" * 40)
    user.write(".gitignore", "*.log\n")
    user.write("debug.log", "")
    git(user.project, "init", "-q")
    git(user.project, "add", "-A")
    time.sleep(1)  # git rereads any file that is as new as its index.
    os.environ["XDG_DATA_HOME"] = str(user.home / "data")
    store = snapshot_store(user.project)

    def snapshot():
        user.write("src/0/0/0.py", str(time.time()))
        with store.working_index() as index:
            store.take(index)

    first = seconds(snapshot)
    repeat = statistics.median(seconds(snapshot) for _ in range(5))
    yield f"seconds per repeat snapshot of {FILES} files", repeat, 0.5
    yield "  the first snapshot, as a ratio of that", first / repeat, None
    yield (
        "ms per sandboxed step there, with Read(*.pem) denied",
        milliseconds_per_step(user, "--deny", "Read(*.pem)"),
        40,
    )


if __name__ == "__main__":
    report(measure)
