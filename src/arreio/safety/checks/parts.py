"""The part about tests of a file that holds other things too, such as package.json or a Makefile."""

import json
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from arreio.safety.checks.patterns import CHECK_WORD, MALFORMED, RUNNER, SHARED_FILES

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
MAX_RECIPE_CHARACTERS = 20_000

_SHARED = re.compile(rf"{'|'.join(map(re.escape, [*SHARED_FILES, *MAKEFILES]))}|.*\.mk|vite\.config\.\w+")
_PACKAGE_KEYS = ("ava", "tap", "c8", "nyc", "vitest")
_PYTHON_TOOLS = ("tox", "coverage", "mypy", "pylint", "poe", "taskipy")
_SETUP_SECTION = re.compile(r"(?ms)^\[(?:pytest|tox:|testenv|coverage:|flake8|mypy).*?(?=^\[|\Z)")
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.]+)\s*[:+?!]*=\s*(.*)")
_RULE = re.compile(r"([^\s#:=][^:=]*?)\s*::?([^;]*);?(.*)")
_DIRECTIVE = re.compile(
    r"(?m)^ *(?:(?:export|override) +)*"
    r"(?:\.IGNORE|\.ONESHELL|\.?SHELL|MAKEFLAGS|PATH\b|PYTEST_|PYTHONPATH|NODE_OPTIONS"
    r"|[-s]?include |ifn?(?:eq|def)).*"
)
_COMPILES = re.compile(r"CC|CXX|(C|CXX|CPP|LD)FLAGS|(LD)?LIBS|SRCS?|SOURCES|OBJS?|OBJECTS")


def is_shared(path: str) -> bool:
    return _SHARED.fullmatch(os.path.basename(path)) is not None


def parts_differ(path: str, before: str, after: str, tasks: Collection[str]) -> bool:
    """`tasks` are the file's scripts or targets that the check runs. A missing file is an empty text."""
    old, new = (_parts(os.path.basename(path), each, tasks) for each in (before, after))
    if old is None:  # Its syntax may be mended, with nothing brought in.
        return any(each not in before and json.dumps(each) not in before for each in _strings(new))
    return old != (new or [])


def package_scripts(text: str) -> dict[str, str]:
    with suppress(*MALFORMED):
        return {name: str(each) for name, each in json.loads(text).get("scripts", {}).items()}
    return {}


class Makefile:
    """A rough reading of one: its rules, with variables written out."""

    def __init__(self, text: str) -> None:
        self.needs: dict[str, list[str]] = defaultdict(list)
        self._recipes: dict[str, list[str]] = defaultdict(list)
        self._variables: dict[str, list[str]] = defaultdict(list)
        targets: list[str] = []
        for line in text.replace("\\\n", " ").split("\n"):
            if line.startswith("\t"):
                for target in targets:
                    self._recipes[target].append(line.strip())
            elif assignment := _ASSIGNMENT.match(line.strip()):
                self._variables[assignment[1]].append(assignment[2])
            elif rule := _RULE.match(line.strip()):
                targets = rule[1].split()
                for target in targets:
                    self.needs[target] += rule[2].partition("#")[0].split()
                    self._recipes[target] += [rule[3].strip()] if rule[3] else []
        self.targets = [each for each in self.needs if not each.startswith(".")]

    def recipe(self, target: str) -> str:
        def value(use: re.Match[str]) -> str:
            values = None if _COMPILES.fullmatch(use[1]) else self._variables.get(use[1])
            return " ".join(values)[:MAX_RECIPE_CHARACTERS] if values else use[0]

        text = "\n".join(self._recipes.get(target, ()))
        for _ in range(3):
            if len(text) < MAX_RECIPE_CHARACTERS:
                text = re.sub(r"\$[({](\w+)[)}]", value, text)
        return text

    def is_check(self, target: str) -> bool:
        """Of a target that names no file."""
        runs_tests = any(map(RUNNER.fullmatch, re.findall(r"\w+", self.recipe(target))))
        return not re.search("[./]", target) and bool(CHECK_WORD.search(target) or runs_tests)


def _parts(name: str, text: str, tasks: Collection[str]) -> list[object] | None:
    """None if the file is malformed."""
    if not text.strip():
        return []
    try:
        if name == "package.json":
            parts = [SHARED_FILES[name](text), *_more_of_package(text, tasks)]
        elif name == "pyproject.toml":
            parts = [SHARED_FILES[name](text), *_more_of_pyproject(text)]
        elif name == "setup.cfg":
            parts = [str(SHARED_FILES[name](text) or "").replace("\\n", ""), *_SETUP_SECTION.findall(text)]
        elif name.startswith("vite."):
            parts = [*re.findall(r"(?s)\btest['\"]?\s*:.*", text)]
        else:
            parts = _of_makefile(text, tasks)
    except MALFORMED:
        return None
    return [each.strip() if isinstance(each, str) else each for each in parts if each]


def _more_of_package(text: str, tasks: Collection[str]) -> list[object]:
    scripts = package_scripts(text)
    run = {name: each for name, each in scripts.items() if re.sub("^(pre|post)", "", name) in tasks}
    package = json.loads(text)
    return [run, {each: scripts.get(each) for each in tasks}, *map(package.get, _PACKAGE_KEYS)]


def _more_of_pyproject(text: str) -> list[object]:
    document = tomllib.loads(text)
    tools = document.get("tool", {})
    environments = tools.get("hatch", {}).get("envs", {})
    return [
        *map(tools.get, _PYTHON_TOOLS),
        *(each.get("scripts") for each in (tools.get("pdm", {}), *environments.values())),
        document.get("project", {}).get("entry-points", {}).get("pytest11"),
    ]


def _of_makefile(text: str, tasks: Collection[str]) -> list[object]:
    makefile = Makefile(text)
    rules = {
        target: ([each for each in makefile.needs[target] if "." not in each], makefile.recipe(target))
        for target in makefile.targets
        if target in tasks or (makefile.is_check(target) and CHECK_WORD.search(target))
    }
    return [rules, *_DIRECTIVE.findall(text)] if rules else []


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
