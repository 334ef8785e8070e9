"""Finding a project's own test and lint commands."""

import json
import re
from contextlib import suppress

from arreio.builds.repository import Repository

_PYTHON = "$(test -x .venv/bin/python && echo .venv/bin/python || echo python3)"
NOT_INSTALLED = 127


def own_tests(repository: Repository, commit: str) -> list[str]:
    """A command exits `NOT_INSTALLED` when its tool is missing."""
    files = set(repository.files(commit))

    def text(name: str) -> str:
        return (repository.read(commit, name) or b"").decode("utf-8-sig", "replace") if name in files else ""

    commands = [f"make {target}" for target in re.findall(r"(?m)^(test|lint)\s*:(?!=)", text("Makefile"))]
    with suppress(ValueError, AttributeError, TypeError, RecursionError):
        scripts = json.loads(text("package.json")).get("scripts", {})
        real = [
            name
            for name in ("test", "lint")
            if "no test specified" not in scripts.get(name, "no test specified")
        ]
        commands += [f"npm run -s {name}" for name in real]
    tests = [
        path
        for path in files
        if re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) and not path.startswith("checks/")
    ]
    if tests and "make test" not in commands:
        folder = "tests" if any(path.startswith("tests/") for path in tests) else "."
        commands.append(
            f"P={_PYTHON}; if $P -m pytest --version >/dev/null 2>&1; "
            f"then $P -m pytest -q --ignore checks; else $P -m unittest discover -s {folder}; fi"
        )
    if {"ruff.toml", ".ruff.toml"} & files or "[tool.ruff" in text("pyproject.toml"):
        commands.append("PATH=.venv/bin:$PATH ruff check --exclude checks")
    if "Cargo.toml" in files:
        commands.append("cargo test -q")
    if "go.mod" in files:
        commands.append("go test ./...")
    return list(dict.fromkeys(commands))


def shown(command: str) -> str:
    """As a person would type it."""
    return "python3 -m pytest" if _PYTHON in command else command.removeprefix("PATH=.venv/bin:$PATH ")
