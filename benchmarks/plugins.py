"""What a large set-up costs: ten plugins with 100 skills and 30 agents. Exits 1 if a budget is missed.

python benchmarks/plugins.py
"""

import time
from itertools import product
from statistics import median

from budgets import run, token_counter
from report import report
from stopwatch import Stopwatch

from harness import User
from set_ups import document, hook, install_for_claude

RUNS = 25
SUBJECTS = (
    "api",
    "database",
    "frontend",
    "security",
    "release",
    "docs",
    "testing",
    "cloud",
    "data",
    "mobile",
)
WORK = (
    "review",
    "migration",
    "debugging",
    "design",
    "audit",
    "planning",
    "cleanup",
    "metrics",
    "setup",
    "handoff",
)
BODY = "## A step\n\nRead the code, make the change, and run the tests before you answer.\n\n" * 80


def install(home):
    for subject in SUBJECTS:
        files = {".claude-plugin/plugin.json": {"name": f"{subject}-tools"}, "bin/tool": "#!/bin/sh\n"}
        files["hooks/hooks.json"] = {"hooks": hook("PreToolUse", "${CLAUDE_PLUGIN_ROOT}/check.sh", "Edit")}
        for at, work in enumerate(WORK):
            about = f"Use for {subject} {work}: when the user asks for it, or the work needs it. " * 3
            said = (about, f'"{about}"', f">\n  {about}")[at % 3]
            files[f"skills/{subject}-{work}/SKILL.md"] = document(
                BODY, name=f"{subject}-{work}", description=said
            )
            if at < 3:
                files[f"agents/{work}.md"] = document(
                    BODY, name=f"{work}-expert", description=said, tools='["Read"]'
                )
        install_for_claude(home, f"{subject}-tools", files)


def seconds_to_first_request(user):
    server = Stopwatch(0)
    started = time.perf_counter()
    user.run("-p", "go", *server.flags)
    server.stop()
    return server.arrived[0] - started


def measure(empty):
    (root := empty.home.parent / "large").mkdir()
    large = User(root)
    install(large.home)
    times = {empty: [], large: []}
    for _, user in product(range(RUNS), times):
        times[user].append(seconds_to_first_request(user))
    yield "start-up, over an empty set-up's", median(times[large]) / median(times[empty]), 1.2
    requests = [run(user, ["ok"])[0][0] for user in (empty, large)]
    count = token_counter(empty)
    yield "tokens that the set-up adds", count(requests[1]) - count(requests[0]), 600


if __name__ == "__main__":
    report(measure)
