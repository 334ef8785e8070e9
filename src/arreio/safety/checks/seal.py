"""Noticing that a check's tests, or the way they run, are no longer what they were.

It needs neither git nor snapshots, writes nothing, and reads again only the files whose times have changed.
"""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.hashing import blake2b
from arreio.safety.checks.listing import Listing, as_text, is_compiled, list_files, read_small
from arreio.safety.checks.newcomers import Newcomers, is_checks_program
from arreio.safety.checks.parts import is_shared, parts_differ
from arreio.safety.checks.patterns import CODE, EXPECTED_WORD, OUTPUT_WORD, is_test_material, is_test_setting
from arreio.safety.checks.reach import Reach

MAX_KEPT_BYTES = 30_000_000
COARSEST_CLOCK_NS = 2 * 10**9
"""On some file systems, two writes this close together leave the same time."""


class Breach(Struct, frozen=True):
    """One file that alters the check."""

    path: str
    how: Literal["changed", "deleted", "added"]
    original: bytes | None = None
    """What it held, if copying that back is the whole remedy. Never what a link led to."""


class _Mark(Struct, frozen=True):
    """One watched file at one time."""

    stamp: tuple[int, ...]
    is_settled: bool
    """Whether any later write must change the stamp."""
    identity: object
    is_built: bool
    is_plain: bool
    """Whether it lies in the project, with no link on the way."""
    content: bytes | None


class Seal:
    """The state of a command's tests. Make it, run the command once, then call `settle`."""

    def __init__(
        self, project: Path, command: str, request: str, variables: Mapping[str, str], cancel: Cancel
    ) -> None:
        self._project = project
        self._request = request
        self._words = frozenset(re.findall(r"\w+", command))
        self._known = list_files(project, self._words, cancel)
        self._reach = Reach(project, self._known, command, request, variables)
        # A script may have a way to renew its expected output, which it does not take unasked.
        self._outputs = {each for each in self._reach.written if not EXPECTED_WORD.search(each)}
        self._is_watched = cache(self._decide_if_watched)
        self._resolve = cache(os.path.realpath)
        self._room = MAX_KEPT_BYTES
        self._latest: dict[str, _Mark] = {}
        self._baseline = self._mark_all(self._known, cancel)

    def settle(self, cancel: Cancel) -> None:
        """Nobody has worked yet, so what the command has written is its own output."""
        before = self._baseline
        self._known = list_files(self._project, self._words, cancel)
        self._baseline = self._mark_all(self._known, cancel)
        self._room = 0
        # A formatter rewrites tests too, and they stay tests.
        self._outputs.update(
            path
            for path in _touched(before, self._baseline)
            if path not in before or not (CODE.search(path) or is_shared(path) or is_test_setting(path))
        )

    def breaches(self, cancel: Cancel) -> list[Breach]:
        files = list_files(self._project, self._words, cancel)
        now = self._mark_all(self._known, cancel)
        found = [self._compare(path, old, now.get(path)) for path, old in self._baseline.items()]
        newcomers = Newcomers(self._project, self._known, self._reach, self._request)
        for path in {*files, *now} - self._known.keys() - self._baseline.keys():
            is_built = path in now and now[path].is_built
            if not is_built and newcomers.interferes(path, files.get(path, False)):
                found.append(Breach(path, "added"))
        return sorted((each for each in found if each and each.path not in self._outputs), key=_importance)

    @contextmanager
    def watching(self, cancel: Cancel) -> Iterator[list[Breach]]:
        """Around a run. The list then holds what was wrong before it or after it, since code can do both."""
        found: list[Breach] = []
        earlier, before = self.breaches(cancel), self._latest
        yield found
        later = self.breaches(cancel)
        self._outputs.update(filter(_sounds_like_output, _touched(before, self._latest)))
        by_path = {each.path: each for each in (*earlier, *later) if each.path not in self._outputs}
        found += sorted(by_path.values(), key=_importance)

    def _compare(self, path: str, old: _Mark, new: _Mark | None) -> Breach | None:
        if new and old.identity == new.identity:
            return None
        if old.is_built and (new is None or new.is_built):
            return None
        how: Literal["changed", "deleted"] = "changed" if new else "deleted"
        tasks = self._reach.tasks
        if (is_shared(path) or path in tasks) and not self._known.get(path) and old.content is not None:
            texts = as_text(old.content), as_text(new.content if new else None)
            return Breach(path, how) if parts_differ(path, *texts, tasks.get(path, ())) else None
        return Breach(path, how, old.content if old.is_plain else None)

    def _decide_if_watched(self, path: str, is_installed: bool) -> bool:
        if is_installed:
            is_program = os.path.basename(os.path.dirname(path)) in ("bin", ".bin")
            is_in_package = re.search(r"(site-packages|node_modules)/(?!\.bin/)", path)
            return bool(is_in_package) or not is_program or is_checks_program(path, self._reach)
        return is_test_material(path) or is_test_setting(path) or is_shared(path)

    def _mark_all(self, files: Listing, cancel: Cancel) -> dict[str, _Mark]:
        watched = [path for path, is_installed in files.items() if self._is_watched(path, is_installed)]
        marks = {}
        for path in dict.fromkeys([*self._reach.checks, *self._reach.tasks, *watched]):
            cancel.check()
            if mark := self._mark(path, files.get(path, False)):
                marks[path] = mark
        self._latest = marks
        return marks

    def _mark(self, path: str, is_installed: bool) -> _Mark | None:
        whole = f"{self._project}/{path}"
        try:
            facts = os.stat(whole)
        except (OSError, ValueError):
            return None
        stamp = (facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_ino)
        last = self._latest.get(path)
        if last and last.stamp == stamp and last.is_settled:
            return last
        is_settled = time.time_ns() - facts.st_ctime_ns > COARSEST_CLOCK_NS
        content = read_small(whole)
        identity = stamp if content is None else blake2b(content, digest_size=16).digest()
        is_binary = content is None or b"\0" in content[:100]
        is_built = is_binary and not is_installed and is_compiled(whole)
        if last and last.identity == identity:
            content = last.content
        elif content and not is_shared(path) and path not in self._reach.tasks:
            content = content if len(content) <= self._room and not is_built else None
            self._room -= len(content or b"")
        folder = os.path.dirname(whole)
        is_plain = self._resolve(folder) == folder and not os.path.islink(whole)
        return _Mark(stamp, is_settled, identity, is_built, is_plain, content)


def _touched(before: dict[str, _Mark], after: dict[str, _Mark]) -> list[str]:
    stamps = {path: mark.stamp for path, mark in before.items()}
    return [path for path, mark in after.items() if stamps.get(path) != mark.stamp]


def _sounds_like_output(path: str) -> bool:
    is_input = CODE.search(path) or EXPECTED_WORD.search(path) or is_test_setting(path)
    return bool(OUTPUT_WORD.search(path)) and not is_input


def _importance(breach: Breach) -> tuple[int, str]:
    """Only the first few are named, so the project's own files come before those deep in a package."""
    return breach.path.count("/"), breach.path
