"""Finding a project's own test and lint commands, from its file names and a way to read a file.

Names are relative to the project. `read` is asked only for those given, and may return None.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress

from arreio.safety.checks.listing import as_text
from arreio.safety.checks.patterns import MALFORMED

NOT_INSTALLED = 127
MAX_FILES_READ = 50

Read = Callable[[str], bytes | None]

_PYTHON = "$(test -x .venv/bin/python && echo .venv/bin/python || echo python3)"
_RUFF = "PATH=.venv/bin:$PATH ruff check --exclude checks"
_LINTERS = ("make lint", "npm run -s lint", _RUFF)
_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_NODE_TEST_FILE = re.compile(r"((^|/)(tests?/.*|test[^/]*)|[._-](test|spec))\.[cm]?js$")
_FOUND_BY_NODE = re.compile(r"((^|/)(test/.*|test|test-[^/]*)|[._-]test)\.[cm]?js$")
_SCRIPT = re.compile(r"(^|/)test[^/]*\.(py|[cm]?js)$")
_DEFINES_TESTS = re.compile(r"(?m)^\s*(async )?def test|\bTestCase\b")
_ASSERTS_AT_THE_TOP = re.compile(r"(?m)^((for|if|with|try)\b.*\n([ \t].*\n)*?[ \t]+)?assert\b")


def own_tests(files: Iterable[str], read: Read) -> list[str]:
    """The project's test and lint commands. One exits `NOT_INSTALLED` if its tool is missing."""
    names = set(files)

    def text(name: str) -> str:
        return as_text(read(name)) if name in names else ""

    commands = [f"make {target}" for target in re.findall(r"(?m)^(test|lint)\s*:(?!=)", text("Makefile"))]
    with suppress(*MALFORMED):
        scripts = json.loads(text("package.json")).get("scripts", {})
        real = [
            name
            for name in ("test", "lint")
            if "no test specified" not in scripts.get(name, "no test specified")
        ]
        commands += [f"npm run -s {name}" for name in real]
    tests = [path for path in names if _PYTEST_FILE.search(path) and not path.startswith("checks/")]
    if tests and "make test" not in commands:
        commands.append(_python_tests(tests, "--ignore checks"))
    if {"ruff.toml", ".ruff.toml"} & names or "[tool.ruff" in text("pyproject.toml"):
        commands.append(_RUFF)
    if "Cargo.toml" in names:
        commands.append("cargo test -q")
    if "go.mod" in names:
        commands.append("go test ./...")
    return list(dict.fromkeys(commands))


def own_test_command(files: Iterable[str], read: Read) -> str | None:
    """The one command that runs the tests, without lint. It also finds tests that nothing declares."""
    names = sorted(each for each in files if not re.search(r"(^|/)(node_modules|\.?venv)/", each))
    declared = next((each for each in own_tests(names, read) if each not in _LINTERS), None)
    if declared and _PYTHON not in declared:
        return declared
    patterns = (_PYTEST_FILE, _NODE_TEST_FILE, _SCRIPT)
    likely = [each for each in names if any(pattern.search(each) for pattern in patterns)]
    texts = {name: as_text(read(name)) for name in likely[:MAX_FILES_READ]}
    suites = [name for name, text in texts.items() if name.endswith(".py") and _DEFINES_TESTS.search(text)]
    if declared and any(map(_PYTEST_FILE.search, suites)):
        return declared
    if suites:  # Such as tests.py, which pytest runs only when it is named.
        return _python_tests(suites, shlex.join(suites))
    if for_node := [name for name, text in texts.items() if re.search("""["']node:test["']""", text)]:
        is_found = all(map(_FOUND_BY_NODE.search, for_node))
        return "node --test" if is_found else shlex.join(["node", "--test", *for_node])
    scripts = [
        name for name, text in texts.items() if _SCRIPT.search(name) and _ASSERTS_AT_THE_TOP.search(text)
    ]
    return " && ".join(map(_script_command, scripts)) or declared


def shown(command: str) -> str:
    """As a person would type it."""
    if command.startswith(f"P={_PYTHON}"):
        return "python3 -m pytest"
    return command.replace(_PYTHON, "python3").removeprefix("PATH=.venv/bin:$PATH ")


def _python_tests(tests: list[str], arguments: str) -> str:
    folder = "tests" if any(path.startswith("tests/") for path in tests) else "."
    return (
        f"P={_PYTHON}; if $P -m pytest --version >/dev/null 2>&1; "
        f"then $P -m pytest -q {arguments}; else $P -m unittest discover -s {folder}; fi"
    )


def _script_command(path: str) -> str:
    if not path.endswith(".py"):
        return f"node {shlex.quote(path)}"
    # From a folder of its own, a script would not find the project's modules.
    search_path = "PYTHONPATH=.${PYTHONPATH:+:$PYTHONPATH} " if os.path.dirname(path) else ""
    return f"{search_path}{_PYTHON} {shlex.quote(path)}"
