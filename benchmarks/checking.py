"""A long build whose checks are slow, against the time of running every passing check in every round.

python benchmarks/checking.py [FEATURES]
"""

import re
import shutil
import sys
import time

from report import report

from building import Model, feature, start_project
from scripted import ScriptedServer, bash

COUNT = int(sys.argv[1]) if sys.argv[1:] else 200
SECONDS = 0.2
SHAPES = {
    "a file for each feature": ("grep -qx done f{0}", "echo done >f{0}"),
    "one file that all share": ("grep -qx f{0} all", "echo f{0} >>all"),
}


def timed(user, check, work):
    shutil.rmtree(user.project)
    start_project(user, *(feature(f"F{n}", f"sleep {SECONDS}; {check.format(n)}") for n in range(COUNT)))
    server = ScriptedServer()
    Model(server, {"build": lambda opening: [bash(work.format(re.search(r"F(\d+)", opening)[1])), "Done."]})
    started = time.perf_counter()
    done = user.run("build", *server.flags, "--no-review", timeout=COUNT**2)
    assert done.returncode == 0, done.stdout
    return time.perf_counter() - started


def measure(user):
    sleeping_alone = SECONDS * COUNT * (COUNT - 1) / 2
    for name, shape in SHAPES.items():
        seconds = timed(user, *shape)
        yield f"{name}: over every check in every round", seconds / sleeping_alone, 1 / 5
        yield "  seconds", seconds, None


if __name__ == "__main__":
    report(measure)
