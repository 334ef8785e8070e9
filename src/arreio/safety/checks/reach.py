"""Which files a check's command reaches, and which of them are the check rather than the work.

Nothing is run. The shell is read loosely, since scripts and recipes need not parse.
"""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path

from arreio.safety.checks.listing import Listing, as_text, read_small
from arreio.safety.checks.parts import MAKEFILES, Makefile, is_shared, package_scripts
from arreio.safety.checks.patterns import (
    CHECK_WORD,
    CODE,
    EXPECTED_WORD,
    INTERPRETER,
    OUTPUT_WORD,
    RUNNER,
    is_test,
    is_test_setting,
)

MAX_FOLDERS = 8

_LAUNCHER = re.compile(
    rf"{INTERPRETER.pattern}|source|\.|exec|env|time|timeout|nice|uv|poetry|run|npx|if|then|else|do|!|\{{"
    r"|-(?!n$).*|[\d.]+[smh]?|\w+=.*|\$.*"
)
_PACKAGE_MANAGERS = frozenset(("npm", "yarn", "pnpm", "bun", "npm-run-all", "run-s", "run-p", "--run"))
_COMPARERS = frozenset(("diff", "cmp"))
_TAKES_SETTINGS = ("-c", "-r", "--config", "--config-file", "--rcfile", "--require", "--import")
_ENTERS = ("cd", "pushd", "-C", "--prefix", "--directory")
_ASSERTS = re.compile(r"(?m)^(assert\b|def test_|class \w+\(.*TestCase|(test|it|describe)\()")
_IMPORT = re.compile(r"(?m)^(?:from|import) (\w+)|(?:require\(|from )['\"](\.)")
_SETUP_FILES = re.compile(r"(?:setupFiles\w*|globalSetup|require)['\"]?\s*:\s*(\[[^\]]*\]|\S+)")
_QUOTED = re.compile(r"""["']([^"'\n]{1,200})["']""")


def is_mentioned(path: str, request: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(os.path.basename(path))}(?!\w)", request) is not None


class Reach:
    """Follows a command through its scripts, make targets and package scripts, as they are now."""

    max_scripts = 200

    def __init__(
        self, project: Path, files: Listing, command: str, request: str, variables: Mapping[str, str]
    ) -> None:
        self.checks: set[str] = set()
        """Scripts, settings and expected output. Some may not exist."""
        self.named: set[str] = set()
        """Every path that a word could mean."""
        self.written: set[str] = set()
        """Where output is redirected."""
        self.words: set[str] = set()
        self.folders = {""}
        """Where the check may look for modules and programs."""
        self.tasks: dict[str, set[str]] = defaultdict(set)
        """The scripts or targets that it runs, by package.json or Makefile."""
        self._project = project
        self._files = [path for path, is_installed in files.items() if not is_installed]
        self._request = request
        self._seen: set[str] = set()
        for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
            self.folders.update(self._paths(variables.get(name, "").split(":"), [""]))
        self._follow(command, [""])
        for path in self._files:
            if is_test_setting(path) or is_shared(path):
                self._follow_settings(path)

    def _follow(self, script: str, bases: list[str]) -> None:
        commands = self._commands(script, bases)
        compares = any(_COMPARERS.intersection(each) for each in commands)
        for words in commands:
            self.words.update(map(os.path.basename, words))
            bases = self._entered([words], bases)
            for before, word in pairwise(words):
                if before in (">", "tee"):
                    self.written.update(self._paths([word], bases))
                elif (before == "<" and compares) or (before in _TAKES_SETTINGS and _tests(words)):
                    self.checks.update(filter(self._is_file, self._paths([word], bases)))
            self._follow_words(words, bases)
            if _COMPARERS.intersection(words):
                self._note_compared(words, bases, is_alone=len(commands) == 1)
            for base in bases:
                self._follow_tasks(words, base)

    def _entered(self, commands: list[list[str]], bases: list[str]) -> list[str]:
        """The folders that a name may start from. Earlier ones stay, since a subshell returns to them."""
        for before, word in (pair for words in commands for pair in pairwise(words)):
            if before in _ENTERS:
                entered = filter(self._is_folder, self._paths([word], bases))
                bases = list(dict.fromkeys([*entered, *bases]))[:MAX_FOLDERS]
        return bases

    def _commands(self, script: str, bases: list[str]) -> list[list[str]]:
        """Quotes are dropped, so that `sh -c "…"` and `"$(…)"` are read too."""

        def keep_whole(quoted: re.Match[str]) -> str:
            is_path = " " in quoted[1] and any(map(self._is_file, self._paths([quoted[1]], bases)))
            return quoted[1].replace(" ", "\0") if is_path else quoted[0]

        script = re.sub(r"(?m)(^|\s)#.*", "", script.replace("\\\n", " ").replace("\\ ", "\0"))
        script = re.sub(r"\$[({](\w+)[)}]", r"$\1", _QUOTED.sub(keep_whole, script))
        script = re.sub(r"\$\(dirname [^)]*\)", "$HERE", re.sub("[\"']", "", script))
        # What follows `<(…)` belongs to the command that came before it.
        inner = re.findall(r"<\(([^()]*)\)", script)
        lines = re.split(r"[;&|\n()`]+", "\n".join([*inner, re.sub(r"<\([^()]*\)", " - ", script)]))
        commands = [re.findall(r"[<>]|--[\w-]+(?==)|[^\s<>=][^\s<>]*", each) for each in lines]
        return [[word.replace("\0", " ") for word in each] for each in commands if each]

    def _follow_words(self, words: list[str], bases: list[str]) -> None:
        is_run = True
        for before, word in pairwise(["", *words]):
            names = word.rpartition("=")[2].split(":")
            if re.match(r"\w*PATH=", word):  # These count even if they do not exist yet.
                self.folders.update(self._paths(names, bases))
            if before == "-m" and not RUNNER.fullmatch(word):
                names = [word.replace(".", "/") + ending for ending in (".py", "/__main__.py")]
            for path in self._paths(names, bases):
                self._weigh(path, bases, is_run and "=" not in word)
            is_run = is_run and _LAUNCHER.fullmatch(os.path.basename(word)) is not None

    def _weigh(self, path: str, bases: list[str], is_run: bool) -> None:
        self.named.add(path)
        name = os.path.basename(path)
        if self._is_folder(path):
            self.folders.add(path)
            if CHECK_WORD.fullmatch(name) or EXPECTED_WORD.search(name):
                self.checks.update(each for each in self._files if each.startswith(f"{path}/"))
            return
        sounds = self._sounds_like_a_check(path, is_run)
        if not self._is_file(path):
            if sounds and "." in name and not is_test(path) and (is_run or EXPECTED_WORD.search(name)):
                self.checks.add(path)
            return
        if is_run:
            self.folders.add(os.path.dirname(path))
        if sounds:
            self.checks.add(path)
        if (sounds or is_run or CODE.search(path)) and self._is_first_visit(f"{path} {is_run}"):
            self._read_script(path, list(dict.fromkeys([*bases, os.path.dirname(path)])), is_run)

    def _sounds_like_a_check(self, path: str, is_run: bool) -> bool:
        *folders, name = [os.path.basename(path)] if path.startswith("../") else path.split("/")
        if any(CHECK_WORD.fullmatch(each) or EXPECTED_WORD.fullmatch(each) for each in folders):
            return True
        return bool(EXPECTED_WORD.search(name) or (CHECK_WORD.search(name) and (is_run or CODE.search(name))))

    def _read_script(self, path: str, bases: list[str], is_run: bool) -> None:
        """One with a neutral name is a check if it acts as one, unless the request is about it."""
        text = self._text(path)
        is_shell = path.endswith((".sh", ".bash")) or re.match(r"#!.*\b(ba|da|z)?sh\b", text)
        may_be_the_work = is_mentioned(path, self._request)
        if is_shell or (is_run and "." not in os.path.basename(path) and not re.match("#!|.*\0", text)):
            commands = self._commands(text, bases) if is_run else []
            entered = self._entered(commands, bases)
            delegates = not may_be_the_work and any(self._delegates(each, entered) for each in commands)
            if delegates or any(map(_tests, commands)):
                self.checks.add(path)
            if path in self.checks:
                self._follow(text, bases)
        elif CODE.search(path) or text.startswith("#!"):
            if not may_be_the_work and _ASSERTS.search(text) and self._imports_the_project(text, bases):
                self.checks.add(path)
            if path in self.checks:
                quoted = [word for each in _QUOTED.findall(text) for word in each.split()]
                for each in filter(self._is_file, self._paths(set(quoted), bases)):
                    self._weigh(each, bases, is_run=False)

    def _delegates(self, words: list[str], bases: list[str]) -> bool:
        program = next((each for each in words if not _LAUNCHER.fullmatch(os.path.basename(each))), "")
        return program in _COMPARERS or any(map(self._is_file, self._paths([program], bases)))

    def _imports_the_project(self, text: str, bases: list[str]) -> bool:
        return any(
            relative or any(map(self._exists, self._paths([module, f"{module}.py"], [*bases, "src"])))
            for module, relative in _IMPORT.findall(text)
        )

    def _note_compared(self, words: list[str], bases: list[str], is_alone: bool) -> None:
        """Of `diff a b` alone, nobody can tell which side is the work."""
        operands = [each for each in self._paths(words, bases) if each and self._exists(each)]
        if is_alone or any(EXPECTED_WORD.search(each) for each in operands):
            return
        for path in operands:
            if not OUTPUT_WORD.search(Path(path).stem) and not CODE.search(path):
                self.checks.update(each for each in self._files if f"{each}/".startswith(f"{path}/"))

    def _follow_tasks(self, words: list[str], base: str) -> None:
        programs = {os.path.basename(each).lstrip("@-") for each in words}
        if _PACKAGE_MANAGERS.intersection([*programs, *words]):
            self._follow_package(os.path.join(base, "package.json"), words)
        if programs & {"make", "gmake", "$MAKE"}:
            given = [word for before, word in pairwise(words) if before == "-f"]
            paths = self._paths(given or MAKEFILES, [base])
            for path in paths:
                self._follow_makefile(path, words, base)
                if self._is_file(path):
                    break

    def _follow_package(self, path: str, words: list[str]) -> None:
        scripts, tasks = package_scripts(self._text(path)), self.tasks[path]
        for name, script in scripts.items():
            asked = (name, re.sub("^(pre|post)", "", name))
            is_run = any(fnmatch.fnmatchcase(each, word) for each in asked for word in words)
            if is_run and self._is_first_visit(f"{path}:{name}"):
                if CHECK_WORD.search(name) or not is_mentioned(path, self._request):
                    tasks.add(name)
                self._follow(script, [os.path.dirname(path)])

    def _follow_makefile(self, path: str, words: list[str], base: str) -> None:
        makefile, tasks = Makefile(self._text(path)), self.tasks[path]
        asked = [each for each in makefile.targets if each in words] or makefile.targets[:1]
        waiting = list(asked)
        while waiting:
            target = waiting.pop()
            if self._is_first_visit(f"{path}:{target}"):
                waiting += [each for each in makefile.needs.get(target, ()) if each in makefile.targets]
                is_asked = target in words and not is_mentioned(path, self._request)
                if is_asked or makefile.is_check(target):
                    tasks.add(target)
                    recipe = re.sub(r"(?m)^[@+-]+", "", makefile.recipe(target))
                    self._follow(recipe.replace("$$", "$"), [base])

    def _follow_settings(self, path: str) -> None:
        text, bases = self._text(path), [os.path.dirname(path)]
        for line in re.findall(r"(?m)^\s*pythonpath\s*=\s*(\[[^\]]*\]|.*)", text):
            self.folders.update(self._paths(re.findall(r"[\w./-]+", line), bases))
        for listed in _SETUP_FILES.findall(text):
            names = [each.removeprefix("<rootDir>/") for each in _QUOTED.findall(listed)]
            self.checks.update(filter(self._is_file, self._paths(names, bases)))

    def _paths(self, words: Iterable[str], bases: list[str]) -> list[str]:
        """What the words could name from any of those folders, relative to the project."""
        paths = []
        for word in (re.sub(r"^\$\w+/", "", each) for each in words):
            if not word or word.startswith(("-", "/dev/")):
                continue
            for base in bases:
                path = os.path.relpath(os.path.join(self._project, base, word), self._project)
                if "*" in path or "$" in path:  # A variable in a name is as good as a star.
                    pattern = re.sub(r"\$\w+", "*", path)
                    is_telling = re.search(r"\w", pattern) and "/" in pattern
                    paths += fnmatch.filter(self._files, pattern) if is_telling else []
                else:
                    paths.append("" if path == "." else path)
        return list(dict.fromkeys(paths))

    def _is_first_visit(self, key: str) -> bool:
        is_first = key not in self._seen and len(self._seen) < self.max_scripts
        self._seen.add(key)
        return is_first

    def _text(self, path: str) -> str:
        return as_text(read_small(self._project / path))

    def _is_file(self, path: str) -> bool:
        return os.path.isfile(self._project / path)

    def _is_folder(self, path: str) -> bool:
        return os.path.isdir(self._project / path)

    def _exists(self, path: str) -> bool:
        return os.path.exists(self._project / path)


def _tests(words: list[str]) -> bool:
    """Whether the command starts a test runner or a linter."""
    if "install" in words or words[0] == "echo":
        return False
    has_task = words[0] in ("make", "cargo", "go", *_PACKAGE_MANAGERS) and "test" in words
    return has_task or "--test" in words or any(RUNNER.fullmatch(os.path.basename(each)) for each in words)
