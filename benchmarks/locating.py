"""Puts bugs into three real packages, and counts how often a diagnosis finds the faulty function.

python benchmarks/locating.py [--seed N] [--bugs N]   (needs pip and pytest, and no model)

A bug is one random change to a random function, and no function gets two. A change is dropped if the
package's own tests still pass, or take too long. Exits 1 if under 80% are among the first three suspects.
"""

import argparse
import ast
import copy
import os
import random
import resource
import shlex
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from arreio.finding.diagnosis import diagnose
from arreio.finding.outline import functions
from arreio.finding.passages import Passage
from arreio.tools.scripts import OUTPUT_CHARACTERS

TARGET = 0.8
MAX_MEMORY_BYTES = 2_000_000_000
TRACED_SECONDS = 120


class Package(NamedTuple):
    name: str
    version: str
    sources: str
    tests: str


class Bug(NamedTuple):
    function: Passage
    change: str
    text: str
    """Of the whole file."""


PACKAGES = (
    Package("toolz", "1.0.0", "toolz/*.py", "toolz/tests"),
    Package("sqlparse", "0.5.3", "sqlparse/**/*.py", "tests"),
    Package("tabulate", "0.9.0", "tabulate/*.py", "test"),
)
SWAPS = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
}


def fetch(package, folder):
    pin = f"{package.name}=={package.version}"
    download = ["download", "--quiet", "--no-deps", "--no-binary", package.name, "--dest", folder, pin]
    archive = folder / f"{package.name}-{package.version}.tar.gz"
    if not archive.exists():
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    return archive


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.gz")


def changed(node):
    """The node with a slip of the kind that people make, or None."""
    new = copy.copy(node)
    match node:
        case ast.Compare(ops=[operator]) if type(operator) in SWAPS:
            new.ops = [SWAPS[type(operator)]()]
        case ast.BinOp(op=operator) | ast.BoolOp(op=operator) | ast.AugAssign(op=operator):
            if type(operator) not in SWAPS:
                return None
            new.op = SWAPS[type(operator)]()
        case ast.Constant(value=bool(value)):
            new.value = not value
        case ast.Constant(value=int(value)):
            new.value = value + 1
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            return operand
        case ast.Call(args=[ast.Name() as first, ast.Name() as second, *rest]):
            new.args = [second, first, *rest]
        case ast.Expr(value=ast.Call()) | ast.Break() | ast.Continue():
            return ast.Pass()
        case _:
            return None
    return new


def bugs_in(function, text, nodes):
    lines = text.encode().split(b"\n")
    for node in nodes:
        if function.first <= node.lineno <= function.last and (new := changed(node)):
            written = ast.unparse(new) if isinstance(new, ast.stmt) else f"({ast.unparse(new)})"
            before = b"\n".join([*lines[: node.lineno - 1], lines[node.lineno - 1][: node.col_offset]])
            after = b"\n".join([lines[node.end_lineno - 1][node.end_col_offset :], *lines[node.end_lineno :]])
            change = f"{ast.unparse(node)[:40]} -> {ast.unparse(new)[:40]}"
            yield Bug(function, change, before.decode() + written + after.decode())


def candidates(project, package, chance):
    """One bug for each function that can take one, in random order."""
    bugs = []
    for path in sorted(project.glob(package.sources)):
        text = path.read_text()
        tree = ast.parse(text)
        # Before Python 3.12, the parts of an f-string have no true positions.
        strings = [each for each in ast.walk(tree) if isinstance(each, ast.JoinedStr)]
        quoted = {part for each in strings for part in ast.walk(each)}
        nodes = [each for each in ast.walk(tree) if hasattr(each, "lineno") and each not in quoted]
        for function in functions(str(path.relative_to(project)), text):
            if possible := list(bugs_in(function, text, nodes)):
                bugs.append(chance.choice(possible))
    chance.shuffle(bugs)
    return bugs


def check(project, package, seconds, prefix=""):
    """The exit code, or None if it took too long, and as much output as the harness keeps."""
    command = f"{prefix}{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider {package.tests}"
    with subprocess.Popen(
        ["bash", "-c", command],
        cwd=project,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "0"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES)),
    ) as process:
        try:
            output = process.communicate(timeout=seconds)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None, ""
    half = OUTPUT_CHARACTERS // 2
    is_short = len(output) <= OUTPUT_CHARACTERS
    return process.returncode, output if is_short else f"{output[:half]}\n…\n{output[-half:]}"


def failing_bugs(project, package, chance):
    """Each bug that the tests notice, with their output. It is in the file until the next is asked for."""
    started = time.monotonic()
    code, output = check(project, package, TRACED_SECONDS)
    if code != 0:
        sys.exit(f"The tests of {package.name} fail with no bug:\n{output}")
    patience = 8 * (time.monotonic() - started)
    for bug in candidates(project, package, chance):
        path = project / bug.function.path
        original = path.read_text()
        rewrite(path, bug.text)
        code, output = check(project, package, patience)
        if code:
            yield bug, output
        rewrite(path, original)


def rewrite(path, text):
    """Python would reuse its bytecode for a file of the same size, written in the same second."""
    path.write_text(text)
    for stale in path.parent.glob(f"__pycache__/{path.stem}.*"):
        stale.unlink()


def place_of(bug, output, project, package, scratch):
    """From 1, or None if the faulty function is not a suspect."""
    files = [str(path.relative_to(project)) for path in sorted(project.rglob("*.py"))]
    diagnosis = diagnose(
        project, files, output, lambda prefix: check(project, package, TRACED_SECONDS, prefix)[1], scratch
    )
    faulty = (bug.function.path, bug.function.first)
    places = [(each.path, each.first) for each in diagnosis.suspects]
    return places.index(faulty) + 1 if faulty in places else None


def summary(name, places):
    first, three = (sum(each is not None and each <= limit for each in places) for limit in (1, 3))
    print(f"{name}: of {len(places)} bugs, {first} first and {three} among the first three")
    return three / len(places)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--seed", type=int, default=7, help="the weights were fitted on 2 and 3")
    parser.add_argument("--bugs", type=int, default=10, help="in each package")
    parser.add_argument("--downloads", type=Path, help="a folder that keeps the packages between runs")
    options = parser.parse_args()
    places = {package.name: [] for package in PACKAGES}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for package in PACKAGES:
            project = unpack(fetch(package, options.downloads or folder), folder)
            bugs = failing_bugs(project, package, random.Random(f"{options.seed} {package.name}"))
            for _, (bug, output) in zip(range(options.bugs), bugs, strict=False):
                started = time.monotonic()
                place = place_of(bug, output, project, package, folder)
                places[package.name].append(place)
                seconds = time.monotonic() - started
                print(f"{place or '-':>2} {seconds:4.1f} s  {bug.function.place}: {bug.change}", flush=True)
    for name, each in places.items():
        summary(name, each)
    return 0 if summary("all", [place for each in places.values() for place in each]) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
