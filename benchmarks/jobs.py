"""Four jobs against one, on independent features, with a model that takes a fixed time for each reply.

python benchmarks/jobs.py
"""

import shutil
import time
from statistics import median

from report import report

from building import Model, feature, start_project
from scripted import ScriptedServer, bash

FEATURES = 8
SECONDS_PER_REPLY = 1


def slowly(reply):
    return lambda _: (time.sleep(SECONDS_PER_REPLY), reply)[1]


def timed(user, jobs):
    """The whole build's seconds, and those of each landing."""
    shutil.rmtree(user.project)
    start_project(user, *(feature(f"F{n}", f"test -f f{n}") for n in range(FEATURES)))
    server, landings, landing_since = ScriptedServer(), [], None
    Model(server, {f"build: F{n}": [slowly(bash(f"touch f{n}")), slowly("Done.")] for n in range(FEATURES)})
    started = time.perf_counter()
    with user.start("build", *server.flags, "--no-review", "--jobs", str(jobs)) as process:
        for line in process.stderr:
            if line.endswith(b": landing\n"):
                landing_since = time.perf_counter()
            elif landing_since and "✓".encode() in line:
                landings.append(time.perf_counter() - landing_since)
                landing_since = None
    assert process.returncode == 0
    return time.perf_counter() - started, landings


def measure(user):
    (one, _), (four, landings) = timed(user, 1), timed(user, 4)
    yield "four jobs' time over one job's", four / one, 1 / 3
    yield "  so many times as fast", one / four, None
    yield "seconds for one landing", median(landings), None


if __name__ == "__main__":
    report(measure)
