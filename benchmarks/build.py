"""A build of 200 features with a scripted model: does a round cost more as the project grows?

python benchmarks/build.py [FEATURES]
"""

import os
import sys
import time
from contextlib import redirect_stderr
from itertools import pairwise
from statistics import median

from budgets import token_counter
from report import report

from arreio.builds.site import Site
from arreio.cli.main import main
from arreio.commands.build.view import LiveView
from building import Model, feature, start_project
from scripted import ScriptedServer, bash

COUNT = int(sys.argv[1]) if sys.argv[1:] else 200
NOTE = "Added the page and its route, and moved the shared helpers into their own module."


def timed_build(user, server):
    """For each round, its seconds outside the checks and inside them."""
    marks, in_checks, run, stage = [], [0.0], Site.run, LiveView.stage

    def timed_run(site, command):
        started = time.perf_counter()
        ran = run(site, command)
        in_checks[0] += time.perf_counter() - started
        return ran

    def marked_stage(view, job, text):
        if text.startswith(("setting up", "running every check")):
            marks.append((time.perf_counter(), in_checks[0]))
        stage(view, job, text)

    Site.run, LiveView.stage = timed_run, marked_stage
    os.environ.clear()
    os.environ.update(user.environment)
    os.chdir(user.project)
    with open(os.devnull, "w") as nowhere, redirect_stderr(nowhere):
        assert main(["build", *server.flags, "--sandbox", "off", "--allow", "Bash"]) == 0
    spans = [(end[0] - start[0], end[1] - start[1]) for start, end in pairwise(marks)]
    return [(whole - checks, checks) for whole, checks in spans]


def measure(user):
    count = token_counter(user)
    steps = ["Open the list of pages", "Choose this page", "See that it shows its own number"]
    features = [feature(f"The user can open page {n}", f"test -f p{n}", steps=steps) for n in range(COUNT)]
    start_project(user, *features, files={"init.sh": "true\n"})
    server = ScriptedServer()
    Model(
        server, {"build": lambda opening: [bash("touch " + opening.split("test -f ")[1].split("`")[0]), NOTE]}
    )
    rounds = timed_build(user, server)
    firsts = [each for each in server.requests if len(each["messages"]) == 2 and "Build this" in str(each)]
    opening = [count({"messages": each["messages"][1:]}) for each in firsts]
    early, late = slice(10, 20), slice(-10, None)
    yield "tokens in the largest opening message", max(opening), 1000
    yield (
        "the last rounds' opening over rounds 11 to 20",
        median(opening[late]) / median(opening[early]),
        1.05,
    )
    harness, checks = zip(*rounds, strict=True)
    yield "seconds in a round outside its checks", median(harness), None
    yield "  the last rounds over rounds 11 to 20", median(harness[late]) / median(harness[early]), None
    yield "seconds of checks in the last rounds", median(checks[late]), None


if __name__ == "__main__":
    report(measure)
