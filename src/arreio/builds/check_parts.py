"""Which of the files that a check uses are the check, and not the work. It goes by what they do in it."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from arreio.builds.features import CHECKS, SPEC, Feature, FeatureList
from arreio.builds.frozen import ALWAYS, Frozen
from arreio.builds.repository import Repository, is_under
from arreio.safety.checks.listing import MANIFESTS, as_text
from arreio.safety.checks.newcomers import Newcomers
from arreio.safety.checks.parts import is_shared
from arreio.safety.checks.patterns import CODE, is_test
from arreio.safety.checks.reach import Reach, is_mentioned

_FOR_PEOPLE = re.compile(r"(?i)(^|/)(readme|changelog|licen[cs]e)[^/]*$|\.(md|rst|html?|css|svg|lock)$")
_ASSERTS = re.compile(r"\bassert|\bexpect\(|AssertionError")
_CAN_FAIL = re.compile(
    rf"{_ASSERTS.pattern}|\bexit(Code)?\b *[( =] *(?!0?\))\S|SystemExit|\braise\b|\bthrow\b"
)


class _CommittedReach(Reach):
    """Reads a commit, since the working tree holds whatever the model made of it."""

    max_scripts = 10_000

    def __init__(self, repository: Repository, commit: str, command: str, request: str) -> None:
        self._repository, self._commit = repository, commit
        self._tracked = dict.fromkeys(repository.files(commit), False)
        self._holders = {path[:at] for path in self._tracked for at, mark in enumerate(path) if mark == "/"}
        super().__init__(repository.folder, self._tracked, command, request, {})

    def _text(self, path: str) -> str:
        return as_text(self._repository.read(self._commit, path))

    def _is_file(self, path: str) -> bool:
        return path in self._tracked

    def _is_folder(self, path: str) -> bool:
        return not path or path in self._holders

    def _exists(self, path: str) -> bool:
        return self._is_file(path) or self._is_folder(path)


class CheckParts:
    """Judges an attempt's changes against every check of the list, as they are at `base`."""

    def __init__(
        self,
        repository: Repository,
        base: str,
        features: FeatureList,
        feature: Feature | None,
        opened: Collection[str],
    ) -> None:
        """`opened` is what the feature's check opened at `base`."""
        self._opened = opened
        self._repository = repository
        self._base = base
        self._frozen = Frozen(repository, base, features)
        self._commands = "\n".join(each.check for each in features.features if each.check)
        self._feature = feature

    def certain(self, changes: dict[str, str]) -> list[str]:
        """Scripts that assert or compare, and the files that they compare with."""
        return [path for path in self._users_own(changes) if path in self._reach.checks]

    def doubts(self, commit: str, opened: Collection[str]) -> Iterator[str]:
        """`opened` is what the feature's check was seen to open."""
        changes = self._repository.changes(self._base, commit)
        for path in self._users_own(changes):
            is_used = path in opened or is_under(path, self._reach.named - {""})
            if (
                is_used
                and not is_mentioned(path, self.request)
                and self._acts_as_a_check(path, commit, opened)
            ):
                yield f"It changes {path}, which seems to be part of the check."
        if added := [path for path, kind in changes.items() if kind == "A" and "." in path]:
            known = dict.fromkeys(self._repository.files(self._base), False)
            newcomers = Newcomers(self._repository.folder, known, self._own_reach, self.request)
            for path in filter(newcomers.shadows, added):
                yield f"{path} hides a standard module or program of that name."

    @cached_property
    def request(self) -> str:
        """What says which files are the work."""
        own = [self._feature.description, *self._feature.steps] if self._feature else []
        return "\n".join([*own, self._read(SPEC)])

    @cached_property
    def own_text(self) -> str:
        """The feature's check: its command, then the files that belong to it."""
        reach = self._own_reach
        dotted = [each.split(".") for each in re.findall(r"\w+(?:\.\w+)+", self._own_command)]
        modules = {f"{'/'.join(parts[:end])}.py" for parts in dotted for end in range(1, len(parts) + 1)}
        named = {each.partition("::")[0] for each in reach.named}
        used = {*named, *modules, *self._opened, *reach.checks}
        paths = sorted(
            each for each in used if each in reach.checks or is_test(each) or is_under(each, [CHECKS])
        )
        return "\n".join([self._own_command, *map(self._read, paths)])

    @property
    def _own_command(self) -> str:
        return self._feature.check or "" if self._feature else ""

    @cached_property
    def _own_reach(self) -> Reach:
        return _CommittedReach(self._repository, self._base, self._own_command, self.request)

    @cached_property
    def _reach(self) -> Reach:
        return _CommittedReach(self._repository, self._base, self._commands, self.request)

    @cached_property
    def _whole_text(self) -> str:
        return "\n".join([self._commands, *map(self._read, filter(CODE.search, self._reach.checks))])

    def _users_own(self, changes: dict[str, str]) -> list[str]:
        """What the build wrote is the work, whatever it looks like."""
        changed = (path for path, kind in changes.items() if kind != "A" and not is_under(path, ALWAYS))
        return [path for path in changed if not is_shared(path) and not self._frozen.is_the_builds(path)]

    def _acts_as_a_check(self, path: str, commit: str, opened: Collection[str]) -> bool:
        old = self._read(path)
        if not CODE.search(path) and not old.startswith("#!"):
            return self._is_the_checks_data(path, opened)
        kept = {line.strip() for line in as_text(self._repository.read(commit, path)).split("\n")}
        lost = "\n".join(line for line in old.split("\n") if line.strip() not in kept)
        stem = os.path.splitext(os.path.basename(path))[0]
        if _ASSERTS.search(lost) and is_mentioned(stem, self._whole_text):
            return True
        return bool(_CAN_FAIL.search(old)) and self._is_trusted_blindly(path)

    def _is_trusted_blindly(self, path: str) -> bool:
        """Whether the checks only ever run it for its exit code, without looking at what it prints."""
        uses = [line for line in re.split(r"[\n;]|&&", self._whole_text) if is_mentioned(path, line)]
        return bool(uses) and all(re.fullmatch(r"[\w\s./=-]+", line) for line in uses)

    def _is_the_checks_data(self, path: str, opened: Collection[str]) -> bool:
        """The check runs the project's code, and that code knows nothing of this file."""
        name = os.path.basename(path)
        if _FOR_PEOPLE.search(path) or name in MANIFESTS or name.startswith("."):
            return False
        programs = [each for each in {*opened, *self._own_reach.named} if self._is_the_projects_code(each)]
        words = [os.path.splitext(name)[0], *filter(None, [os.path.basename(os.path.dirname(path))])]
        patterns = [word for each in words for word in ("-e", each)]
        found = self._repository.maybe("grep", "-lwFz", *patterns, self._base) or ""
        knowing = (each.partition(":")[2] for each in found.split("\0"))
        return bool(programs) and not any(map(self._is_the_projects_code, knowing))

    def _is_the_projects_code(self, path: str) -> bool:
        is_a_check = path in self._reach.checks or is_test(path) or is_under(path, [CHECKS])
        return bool(CODE.search(path)) and not is_a_check

    def _read(self, path: str) -> str:
        return as_text(self._repository.read(self._base, path))
