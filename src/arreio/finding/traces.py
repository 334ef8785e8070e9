"""Reruns a check to learn what it executes. The check writes the records, so none of them is trusted."""

import os
import shlex
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arreio.finding.outline import language_of
from arreio.finding.sources import ProjectCode, called_name, is_test_file
from arreio.finding.symptoms import MAX_FRAMES, Symptom, without_root

MAX_TESTS = 20_000
MAX_CALLS = 5
MAX_RECORD_FILES = 200
MAX_RECORD_BYTES = 32_000_000
"""Of all the files together."""

_LAUNCHERS = ("python", "python3", "pytest")


class Execution(Struct, frozen=True):
    """What one test executed. Without a name, it is what one process did outside any test."""

    name: str
    outcome: Literal["passed", "failed", "unfinished", "unknown"]
    started: float = 0
    ended: float = 0
    symptom: Symptom | None = None
    steps: dict[str, list[tuple[int, int, int]]] = {}
    """By file: a line, the line run next, and how many calls the test made after that."""


class _NodeRange(Struct):
    """V8's count for a part of a script."""

    count: int


class _NodeFunction(Struct, rename="camel"):
    """The first range is the whole function."""

    function_name: str
    ranges: list[_NodeRange]


class _NodeScript(Struct):
    """One loaded file."""

    url: str
    functions: list[_NodeFunction]


class _NodeCoverage(Struct):
    """What one process of Node writes to NODE_V8_COVERAGE."""

    result: list[_NodeScript]


def trace(sources: ProjectCode, run: Callable[[str], str], scratch: Path) -> list[Execution]:
    """In the order of their start. Empty for a project with no Python or JavaScript, which is not rerun."""
    if not any(map(language_of, sources.files)):
        return []
    try:
        folder = Path(tempfile.mkdtemp(prefix="trace-", dir=scratch.resolve()))
    except OSError:
        return []
    # Opened before the check runs, which could put a link in the folder's place.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        _install(folder, sources)
        run(_prefix(folder))
        executions: list[Execution] = []
        for name, content in _record_files(descriptor):
            read = _python_executions if name.startswith("trace-") else _node_executions
            executions += read(content, sources)
        return sorted(executions, key=lambda each: each.started)
    finally:
        os.close(descriptor)
        shutil.rmtree(folder, ignore_errors=True)


def _install(folder: Path, sources: ProjectCode) -> None:
    paths = [path for path in sources.files if path.endswith(".py") and path.isprintable()]
    settings = {
        "project": str(sources.project),
        "tests": [path for path in paths if is_test_file(path)],
        "sources": [path for path in paths if not is_test_file(path)],
    }
    tracer = files("arreio.finding").joinpath("tracer.py").read_bytes()
    with suppress(OSError, UnicodeError):
        for name, content in (("settings.json", msgspec.json.encode(settings)), ("sitecustomize.py", tracer)):
            with (folder / name).open("xb") as file:
                file.write(content)


def _prefix(folder: Path) -> str:
    place = shlex.quote(str(folder))
    setting = f'PYTHONPATH={place}"${{PYTHONPATH:+:$PYTHONPATH}}"'
    # A command such as `PYTHONPATH=src pytest` would undo the export.
    wrappers = "".join(f'{name}() {{ {setting} command {name} "$@"; }}; ' for name in _LAUNCHERS)
    return f"export {setting} NODE_V8_COVERAGE={place}; {wrappers}"


def _record_files(folder: int) -> Iterator[tuple[str, bytes]]:
    bytes_left = MAX_RECORD_BYTES
    names: list[str] = []
    with suppress(OSError), os.scandir(folder) as entries:
        names = [entry.name for _, entry in zip(range(MAX_RECORD_FILES), entries, strict=False)]
    for name in sorted(each for each in names if each.startswith(("trace-", "coverage-"))):
        with suppress(OSError):
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            try:
                facts = os.fstat(descriptor)
                is_plain = stat.S_ISREG(facts.st_mode) and facts.st_nlink == 1
                content = os.read(descriptor, min(facts.st_size, bytes_left)) if is_plain else b""
            finally:
                os.close(descriptor)
            bytes_left -= len(content)
            yield name, content


def _python_executions(content: bytes, sources: ProjectCode) -> list[Execution]:
    decoder = msgspec.json.Decoder(Execution)
    latest: dict[tuple[str, float], Execution] = {}
    for line in content.split(b"\n", MAX_TESTS)[:MAX_TESTS]:
        with suppress(ValueError, RecursionError):
            record = decoder.decode(line)
            steps = {path: steps for path, steps in record.steps.items() if path in sources.files}
            symptom = record.symptom
            if symptom:
                frames = [each for each in symptom.frames[:MAX_FRAMES] if each.path in sources.files]
                symptom = replace(symptom, test=record.name, frames=frames, calls=symptom.calls[-MAX_CALLS:])
            latest[record.name, record.started] = replace(record, steps=steps, symptom=symptom)
    return list(latest.values())


def _node_executions(content: bytes, sources: ProjectCode) -> list[Execution]:
    """Functions are matched by name: V8's offsets are those of the compiled text, if there is one."""
    try:
        coverage = msgspec.json.decode(content, type=_NodeCoverage)
    except (ValueError, RecursionError):
        return []
    steps = {}
    for script in coverage.result:
        path = without_root(script.url, sources)
        if path in sources.files and path not in steps:
            called = [each.function_name for each in script.functions if each.ranges and each.ranges[0].count]
            names = {name.rpartition(".")[2].rpartition(" ")[2] for name in called}
            steps[path] = [
                (0, function.first, 0)
                for function in sources.functions(path)
                if called_name(function) in names
            ]
    return [Execution("", "unknown", steps=steps)] if steps else []
