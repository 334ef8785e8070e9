"""What the model may not change: the build's files, the tests, and how the tests are run."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from arreio.builds.features import CHECKS, LIST, NOTES, SPEC, FeatureList
from arreio.builds.repository import Repository, is_under

TRAILER = "Arreio-Feature"
ALWAYS = (LIST, NOTES, SPEC, CHECKS)

_TEST = re.compile(
    r"(?i)(^|/)(tests?|testes?|__tests__|e2e)/|(^|/)(test|teste)_[^/]*$|(^|/)tests?\.\w+$|[._](test|spec)\.\w+$"
)
_TEST_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|\.?ruff\.toml|\.eslintrc[^/]*|\.mocharc[^/]*"
    r"|(jest|vitest|playwright|eslint)\.config\.\w+)$"
)
_SHADOWS_A_TEST_RUNNER = re.compile(
    r"(pytest|unittest|sitecustomize|usercustomize)(\.py$|/)|GNUmakefile$|\.npmrc$"
)
_SOUNDS_LIKE_A_CHECK = re.compile(r"(?i)(^|[^a-z])(check|verif|test|expected|esperad|golden|smoke)")
_MAKE_RULE = re.compile(r"^(?:test|check|lint)s?\s*:.*(?:\n\t.*)*|^\.IGNORE.*|^SHELL\b.*", re.MULTILINE)


def _package_tests(text: str) -> object:
    package = json.loads(text)
    scripts = package.get("scripts", {})
    named = {name: each for name, each in scripts.items() if re.match("(pre|post)?(test|lint)", name)}
    return {name: each for name, each in named.items() if "no test specified" not in each} | {
        key: package[key] for key in ("jest", "mocha", "eslintConfig") if key in package
    }


def _python_tests(text: str) -> object:
    return {
        key: each for key, each in tomllib.loads(text).get("tool", {}).items() if key in ("pytest", "ruff")
    }


_SHARED_FILES: dict[str, Callable[[str], object]] = {
    "package.json": _package_tests,
    "pyproject.toml": _python_tests,
    "setup.cfg": lambda text: re.findall(r"(?ms)^\[tool:pytest\].*?(?=^\[|\Z)", text),
    "Makefile": lambda text: _MAKE_RULE.findall(text),
}


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


class Frozen:
    """Tests that the build wrote may follow the code, under the reviewer's eye. The user's may not."""

    def __init__(self, repository: Repository, base: str, features: FeatureList) -> None:
        self._repository = repository
        self._base = base
        checks = " ".join(each.check or "" for each in features.features)
        self._named = {
            word.removeprefix("./").rstrip("/") for word in re.findall(r"[^\s'\";|&<>()=:]+", checks)
        }
        self._quoted = checks

    def among(self, changes: dict[str, str]) -> list[str]:
        return [path for path, kind in changes.items() if self._is_frozen(path, kind == "A")]

    def for_mounts(self) -> list[str]:
        return [*ALWAYS, *(path for path in sorted(self._named) if self._is_a_named_check(path))]

    def changed_settings(self, tree: str, paths: Iterable[str]) -> list[str]:
        """These files hold other things too, so they cannot simply be put back."""
        changed = []
        for path in (each for each in paths if each in _SHARED_FILES):
            before, after = (self._settings(each, path) for each in (self._base, tree))
            is_python = path in ("pyproject.toml", "setup.cfg")
            if before != after and (before or (is_python and self._has_users_tests())):
                changed.append(path)
        return changed

    def _is_frozen(self, path: str, is_new: bool) -> bool:
        if is_under(path, ALWAYS):
            return True
        is_setting = _TEST_SETTINGS.search(path) or _SHADOWS_A_TEST_RUNNER.match(path)
        if is_new:
            return bool(is_setting) and self._has_users_tests()
        is_named = self._is_a_named_check(path)
        return is_named or (bool(is_setting or is_test(path)) and not self._is_the_builds(path))

    def _is_a_named_check(self, path: str) -> bool:
        is_named = is_under(path, self._named) or (" " in path and path in self._quoted)
        is_inside = not path.startswith("/") and ".." not in PurePosixPath(path).parts
        return is_named and is_inside and _SOUNDS_LIKE_A_CHECK.search(path) is not None

    def _is_the_builds(self, path: str) -> bool:
        log = ("--literal-pathspecs", "log", f"--format=:%(trailers:key={TRAILER},separator=)", self._base)
        commits = self._repository.text(*log, "--", path).split("\n")
        return all(TRAILER in each for each in commits)

    def _has_users_tests(self) -> bool:
        tests = [path for path in self._repository.files(self._base) if is_test(path)]
        return any(self._is_a_named_check(path) or not self._is_the_builds(path) for path in tests)

    def _settings(self, tree: str, path: str) -> object:
        content = self._repository.read(tree, path) or b""
        with suppress(ValueError, AttributeError, TypeError, RecursionError):
            return _SHARED_FILES[path](content.decode("utf-8-sig").replace("\r\n", "\n")) or None
        return None
