"""Has a real model do the builds in briefs/, and tries the results on inputs that no check used.

python benchmarks/real_builds.py MODEL FOLDER [--held-out] [NAME…]

FOLDER keeps each project, its output and the results, so a run resumes. Builds run with default settings.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

BRIEFS = Path(__file__).with_name("briefs")
TARGETS = {"library": 5, "tool": 3}


def load(split):
    return {path.stem: tomllib.loads(path.read_text()) for path in sorted((BRIEFS / split).glob("*.toml"))}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def works(project, check):
    """In a fresh clone, so that only what was committed counts."""
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "-q", project, clone], check=True)
        command = ["timeout", "30", "bash", "-c", check]
        return (
            subprocess.run(command, cwd=clone, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0
        )


def build(project, brief, model, program):
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir(parents=True)
    write_files(project, brief.get("files", {}))
    command = [sys.executable, *program, "build", "--json", "--model", model]
    command += ["--", brief["brief"]] if "brief" in brief else []
    started = time.monotonic()
    with project.with_suffix(".log").open("w") as log:
        done = subprocess.run(
            command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
        )
    seconds = round(time.monotonic() - started)
    report = json.loads(done.stdout) if done.stdout else {"features": [], "tokens": 0}
    rows = report["features"]
    return {
        "kind": "tool" if "brief" in brief else "library",
        "exit": done.returncode,
        "seconds": seconds,
        "tokens": report["tokens"],
        "marked": [row["passes"] for row in rows],
        "marked_wrongly": sum(row["passes"] and not works(project, row["check"]) for row in rows),
        "hidden": [works(project, each["check"]) for each in brief["hidden"]],
    }


def result_of(project, brief, model, program=("-m", "arreio")):
    """From an earlier run, if there was one."""
    saved = project.with_suffix(".json")
    if not saved.exists():
        saved.write_text(json.dumps(build(project, brief, model, program)))
    return json.loads(saved.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--held-out", action="store_true")
    options = parser.parse_intermixed_args()
    briefs, missed = load("held-out" if options.held_out else "tuning"), False
    for name in options.names or briefs:
        result = result_of(options.folder / name, briefs[name], options.model)
        marked, hidden = result["marked"], result["hidden"]
        # A plan that has another number of features cannot be laid beside the requirements.
        narrow = (
            sum(a and not b for a, b in zip(marked, hidden, strict=True))
            if len(marked) == len(hidden)
            else "?"
        )
        missed |= sum(hidden) < TARGETS[result["kind"]] or bool(result["marked_wrongly"])
        print(
            f"{name:<12}{sum(hidden)} of {len(hidden)} work; {sum(marked)} of {len(marked)} marked, of which "
            f"{result['marked_wrongly']} fail their check and {narrow} fail on other inputs; "
            f"exit {result['exit']}, {result['seconds']} s",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
