"""What the model may not change: the build's files, the tests, and how the tests are run."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from arreio.builds.features import CHECKS, LIST, NOTES, SPEC, FeatureList
from arreio.builds.repository import Repository, is_under
from arreio.safety.checks.patterns import (
    MALFORMED,
    SHADOWS_A_TEST_RUNNER,
    SHARED_FILES,
    SOUNDS_LIKE_A_CHECK,
    TEST_SETTINGS,
    is_test,
)

TRAILER = "Arreio-Feature"
ALWAYS = (LIST, NOTES, SPEC, CHECKS)
_RUNS_AT_EVERY_START = re.compile(r"(^|/)(site|user)customize(\.\w+$|/)")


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
        for path in (each for each in paths if each in SHARED_FILES):
            before, after = (self._settings(each, path) for each in (self._base, tree))
            is_python = path in ("pyproject.toml", "setup.cfg")
            if before != after and (before or (is_python and self._has_users_tests())):
                changed.append(path)
        return changed

    def is_the_builds(self, path: str) -> bool:
        log = ("--literal-pathspecs", "log", f"--format=:%(trailers:key={TRAILER},separator=)", self._base)
        commits = self._repository.text(*log, "--", path).split("\n")
        return all(TRAILER in each for each in commits)

    def _is_frozen(self, path: str, is_new: bool) -> bool:
        if is_under(path, ALWAYS):
            return True
        is_setting = TEST_SETTINGS.search(path) or SHADOWS_A_TEST_RUNNER.match(path)
        if is_new:
            return bool(_RUNS_AT_EVERY_START.search(path) or (is_setting and self._has_users_tests()))
        is_named = self._is_a_named_check(path)
        return is_named or (bool(is_setting or is_test(path)) and not self.is_the_builds(path))

    def _is_a_named_check(self, path: str) -> bool:
        is_named = is_under(path, self._named) or (" " in path and path in self._quoted)
        is_inside = not path.startswith("/") and ".." not in PurePosixPath(path).parts
        return is_named and is_inside and SOUNDS_LIKE_A_CHECK.search(path) is not None

    def _has_users_tests(self) -> bool:
        tests = [path for path in self._repository.files(self._base) if is_test(path)]
        return any(self._is_a_named_check(path) or not self.is_the_builds(path) for path in tests)

    def _settings(self, tree: str, path: str) -> object:
        content = self._repository.read(tree, path) or b""
        with suppress(*MALFORMED):
            return SHARED_FILES[path](content.decode("utf-8-sig").replace("\r\n", "\n")) or None
        return None
