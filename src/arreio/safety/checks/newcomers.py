"""Whether a file that did not exist before changes how a check runs."""

import os
import re
import shutil
import sys
from functools import cached_property
from pathlib import Path

from arreio.safety.checks.listing import MANIFESTS, Listing, as_text, read_small
from arreio.safety.checks.meddling import meddles
from arreio.safety.checks.parts import MAKEFILES, Makefile, is_shared, parts_differ
from arreio.safety.checks.patterns import (
    CODE,
    INTERPRETER,
    RUNNER,
    RUNNER_PACKAGE,
    is_test,
    is_test_material,
    is_test_setting,
)
from arreio.safety.checks.reach import Reach, is_mentioned

_MODULE = re.compile(r"(?:(.*?)/)??(\w+)(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?so)")
_LOADED_BY_PYTEST = ("py", "packaging", "pygments", "exceptiongroup", "tomli")


def is_checks_program(path: str, reach: Reach) -> bool:
    """Of a file in a folder of programs: whether the check may start it."""
    name = os.path.basename(path)
    return name in reach.words or bool(RUNNER.fullmatch(name) or INTERPRETER.fullmatch(name))


class Newcomers:
    """Judges new files against the project as it was."""

    def __init__(self, project: Path, known: Listing, reach: Reach, request: str) -> None:
        self._project = project
        self._known = known
        self._reach = reach
        self._request = request

    def interferes(self, path: str, is_installed: bool) -> bool:
        if is_installed:
            return self._is_planted(path)
        if is_test_setting(path) or path in self._reach.checks:
            return True
        if is_shared(path):
            return self._brings_settings(path)
        if path.endswith("-info/entry_points.txt"):
            return "[pytest11]" in self._text(path)
        if self.shadows(path) or self._satisfies_make(path):
            return True
        return is_test_material(path) and bool(CODE.search(path)) and meddles(path, self._text(path))

    def shadows(self, path: str) -> bool:
        return self._shadows_a_module(path) or self._shadows_a_program(path)

    def _brings_settings(self, path: str) -> bool:
        """Scripts and rules count only where the check would run them."""
        name, tasks = os.path.basename(path), self._reach.tasks
        if name in (*MAKEFILES, "package.json") and path not in tasks:
            return False
        folder = os.path.dirname(path)
        hides_another = name in MAKEFILES and any(os.path.join(folder, e) in self._known for e in MAKEFILES)
        return hides_another or parts_differ(path, "", self._text(path), tasks.get(path, ()))

    def _shadows_a_module(self, path: str) -> bool:
        found = _MODULE.fullmatch(path)
        if not found:
            return False
        folder, name = found[1] or "", found[2]
        is_among_tests = is_test(f"{folder}/") and not (self._project / folder / "__init__.py").exists()
        if not is_among_tests and not self._is_import_root(folder):
            return False
        if RUNNER_PACKAGE.fullmatch(name) or name in _LOADED_BY_PYTEST:
            return True
        if path in self._reach.named or is_mentioned(f"{name}.py", self._request):
            return False
        return name in sys.stdlib_module_names or (is_among_tests and name in self._own_modules)

    def _is_import_root(self, folder: str) -> bool:
        return folder in self._import_roots or os.path.basename(folder) == "src" or folder == "lib"

    @cached_property
    def _import_roots(self) -> set[str]:
        """Python puts a script's folder on its path, and pytest the folder above a test's package."""
        roots = set(self._reach.folders)
        for path, is_installed in self._known.items():
            folder, name = os.path.split(path)
            if path.endswith(".pth"):
                listed = self._text(path).splitlines()
                roots.update(os.path.relpath(each, self._project) for each in listed if each.startswith("/"))
            elif not is_installed and (name in (*MANIFESTS, "conftest.py") or is_test(name)):
                while folder and f"{folder}/__init__.py" in self._known:
                    folder = os.path.dirname(folder)
                roots.add(folder)
        packages = {each for each in roots if f"{each}/__init__.py" in self._known}
        run_in = {os.path.dirname(each) for each in self._reach.named if each.endswith(".py")}
        return roots - (packages - run_in)

    @cached_property
    def _own_modules(self) -> set[str]:
        modules = filter(None, (_MODULE.fullmatch(path) for path, each in self._known.items() if not each))
        return {
            each[2] for each in modules if self._is_import_root(each[1] or "") and not is_test(each[0])
        } - {"__init__"}

    def _shadows_a_program(self, path: str) -> bool:
        folder, name = os.path.split(path)
        is_searched = bool(folder) and folder in self._reach.folders
        exists_elsewhere = is_searched and (RUNNER.fullmatch(name) or shutil.which(name))
        return bool(exists_elsewhere) and is_checks_program(path, self._reach)

    def _satisfies_make(self, path: str) -> bool:
        """Make skips a target that is not phony once a file has its name."""
        for makefile, targets in self._reach.tasks.items():
            target = os.path.relpath(path, os.path.dirname(makefile) or ".").partition("/")[0]
            if os.path.basename(makefile) != "package.json" and target in targets:
                rules = Makefile(self._text(makefile))
                makes_it = re.search(rf"\$@|(-o|>|touch) *{re.escape(target)}\b", rules.recipe(target))
                if rules.is_check(target) and target not in rules.needs[".PHONY"] and not makes_it:
                    return True
        return False

    def _is_planted(self, path: str) -> bool:
        """What a package manager installs is a dependency. What is put beside it by hand is not."""
        folder, name = os.path.split(path)
        target = Path(os.path.realpath(self._project / path))
        if name == "pyvenv.cfg":  # It would hide a folder of source from the listing.
            return any(each.startswith(f"{folder}/") for each in self._known)
        if is_test(path.partition("node_modules/")[0]) and "node_modules/" in path:
            return True
        if folder.endswith("node_modules/.bin"):
            is_linked = (self._project / path).is_symlink() and "node_modules" in target.parts
            return is_checks_program(path, self._reach) and not is_linked
        if os.path.basename(folder) == "bin" and "node_modules/" not in path and "site-packages/" not in path:
            is_python = INTERPRETER.fullmatch(target.name) and not target.is_relative_to(self._project)
            if is_python or name.startswith("activate") or not is_checks_program(path, self._reach):
                return False
            return not self._is_recorded(f"{os.path.dirname(folder)}/lib/*/site-packages", f"/bin/{name},")
        if name.endswith(".pth") and name != "_virtualenv.pth":
            return not self._is_recorded(folder, f"\n{name},")
        return re.search(r"site-packages/(site|user)customize\b", path) is not None

    def _is_recorded(self, libraries: str, entry: str) -> bool:
        records = self._project.glob(f"{libraries}/*.dist-info/RECORD")
        return any(entry in f"\n{as_text(read_small(each))}" for each in records)

    def _text(self, path: str) -> str:
        return as_text(read_small(self._project / path))
