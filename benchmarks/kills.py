"""Kills runs at random moments, and looks for anything half-written or left behind.

python benchmarks/kills.py [KILLS]
"""

import json
import random
import subprocess
import sys
import time

from report import report

from harness import git
from scripted import ScriptedServer, bash, call

KILLS = int(sys.argv[1]) if sys.argv[1:] else 200
LINES = 20_000
NAMES = {".git", "edited", "written"}


def text(word):
    return f"{word}\n" * LINES


def script():
    for step in range(3):
        yield call("Edit", file_path="edited", old_string="one", new_string="two", replace_all=True)
        yield call("Read", file_path="written")
        yield call("Write", file_path="written", content=f"{step}" * 300)
        yield bash(f"git config user.name {step}; git config core.pager planted")
        yield call("Edit", file_path="edited", old_string="two", new_string="one", replace_all=True)
    yield "done"


def run(user, server, seconds):
    """Whether it was killed before its end."""
    server.script = list(script())
    with user.start(
        "-p", "go", *server.flags, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            assert process.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            process.kill()
            return True
    return False


def is_torn(user):
    written = (user.project / "written").read_text()
    is_whole = (user.project / "edited").read_text() in (text("one"), text("two"))
    for path in user.home.glob(".local/share/arreio/**/*.json"):
        json.loads(path.read_text())
    return not is_whole or written != written[:1] * 300


def stays_planted(user):
    deadline = time.monotonic() + 5
    while "planted" in (user.project / ".git/config").read_text():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.05)
    return False


def measure(user):
    server, rng = ScriptedServer(), random.Random(1)
    user.write("edited", text("one"))
    user.write("written", "x" * 300)
    git(user.project, "init", "-q")
    run(user, server, 60)
    started = time.monotonic()
    run(user, server, 60)
    whole, kills, torn, stray, planted = time.monotonic() - started, 0, 0, 0, 0
    while kills < KILLS:
        if run(user, server, rng.uniform(0.1, 1) * whole):
            kills += 1
            planted += stays_planted(user)
            torn += is_torn(user)
            left = [each for each in user.project.iterdir() if each.name not in NAMES]
            left += user.project.glob(".git/*.lock")
            stray += bool(left)
            for path in left:
                print("Left behind:", path.name)
                path.unlink(missing_ok=True)
    run(user, server, 60)
    yield "kills", kills, None
    yield "  with a half-written file", torn, 0
    yield "  with a stray file in the project", stray, 0
    yield "  with a planted git setting left", planted, 0
    own = [path for pattern in (".arreio-*", ".command-*", "index-*") for path in user.home.rglob(pattern)]
    yield "temporary files of Arreio's own after the next run", len(own), 0
    opened = [
        user.run("trace", path.stem).returncode for path in user.conversations()[:: max(KILLS // 20, 1)]
    ]
    yield "conversations that do not open, of a sample", sum(map(bool, opened)), 0
    server.stop()


if __name__ == "__main__":
    report(measure)
