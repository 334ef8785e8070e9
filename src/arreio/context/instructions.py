"""CLAUDE.md, AGENTS.md and rules: which are loaded at the start, and which when a file is touched."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from arreio.context.markdown import find_file, markdown_under, outside_code, without_comments
from arreio.context.sources import Sources
from arreio.core.errors import ToolError
from arreio.core.globs import glob_matcher
from arreio.core.messages import Section
from arreio.core.patterns import lazy_pattern
from arreio.storage.folders import managed_folder

MAX_IMPORT_HOPS = 4
MAX_FILES = 500

_NAMES = ("CLAUDE.md", "AGENTS.md")
_IMPORT = lazy_pattern(r"(?<![^\s(*])@((?:\\ |[^\s`*()<>])+)")


def mentioned_files(text: str, folder: Path) -> Iterator[Path]:
    """The existing files that `@path` names, outside code."""
    for written in _IMPORT.findall(outside_code(text)):
        for name in (written, written.partition("#")[0].rstrip(".,;:!?")):
            path = os.path.normpath(folder / os.path.expanduser(name.replace("\\ ", " ")))
            if os.path.isfile(path):
                yield Path(path)
                break


class Instructions:
    """Finds the instruction files that apply, and turns them and their imports into sections."""

    def __init__(self, sources: Sources, excluded: Sequence[str]) -> None:
        self._sources = sources
        self._excluded = self._matchers([each.lstrip("/") for each in excluded], "claudeMdExcludes")
        self._seen: set[str] = set()
        self._conditional: list[tuple[Path, Path, list[Callable[[str], bool]]]] = []
        self.at_start: list[Section] = []
        self._add_all(self._files_in(managed_folder()), False)
        for folder in reversed(sources.user_folders):
            self._add_all([*self._files_in(folder), *self._rules_in(folder, sources.project, False)], False)
        for folder in [*reversed(sources.project.parents), sources.project]:
            inside = folder.is_relative_to(sources.root)
            own = [each for each in sources.project_folders() if each.parent == folder]
            files = [*self._files_in(folder), *(path for each in own for path in self._files_in(each))]
            rules = [path for each in own for path in self._rules_in(each, folder, True)]
            self._add_all([*files, *rules, *self._local_in(folder)], inside)

    def for_path(self, path: Path) -> list[Section]:
        """What applies to this file beyond the start's. The caller leaves out what the model already has."""
        project = self._sources.project
        between = [folder for folder in reversed(path.parents) if project in folder.parents]
        files = [each for folder in between for each in (*self._files_in(folder), *self._local_in(folder))]
        for rule, base, matchers in self._conditional:
            if path.is_relative_to(base) and any(
                matches(str(path.relative_to(base))) for matches in matchers
            ):
                files.append(rule)
        seen = set(self._seen)
        return [section for each in files for section in self._load(each, project in each.parents, seen, 0)]

    def _add_all(self, paths: Sequence[Path], is_projects: bool) -> None:
        self.at_start += [
            section for path in paths for section in self._load(path, is_projects, self._seen, 0)
        ]

    def _files_in(self, folder: Path) -> list[Path]:
        return [path for name in _NAMES if (path := find_file(folder, name))]

    def _local_in(self, folder: Path) -> list[Path]:
        paths = (folder / "CLAUDE.local.md", folder / "AGENTS.local.md")
        return [path for path in paths if path.is_file()]

    def _rules_in(self, folder: Path, base: Path, is_projects: bool) -> Iterator[Path]:
        for path in markdown_under(folder / "rules"):
            if document := self._sources.load(path, is_projects):
                if patterns := document.items("paths"):
                    self._conditional.append((path, base, self._matchers(patterns, path)))
                    self._sources.inventory.loaded("rule", self._sources.name(path), path)
                else:
                    yield path

    def _matchers(self, patterns: Sequence[str], source: str | Path) -> list[Callable[[str], bool]]:
        try:
            return [glob_matcher(pattern) for pattern in patterns]
        except ToolError as error:
            self._sources.inventory.unsupported("patterns", ", ".join(patterns)[:80], source, str(error))
            return []

    def _load(self, path: Path, is_projects: bool, seen: set[str], hops: int) -> Iterator[Section]:
        """The file, then its imports. Each file, and each text, counts once, which also ends cycles."""
        real = os.path.realpath(path)
        if real in seen or any(matches(str(path).lstrip("/")) for matches in self._excluded):
            return
        if hops > MAX_IMPORT_HOPS or len(seen) > 2 * MAX_FILES:
            limit = f"{MAX_IMPORT_HOPS} imports deep or {MAX_FILES} files"
            self._sources.leave_out("instructions", path, f"it is past {limit}")
            return
        seen.add(real)
        if not (document := self._sources.load(path, is_projects)):
            return
        text = without_comments(document.body)
        squeezed = " ".join(text.split())
        if text and squeezed not in seen:
            seen.add(squeezed)
            name = self._sources.name(path)
            self._sources.inventory.loaded("instructions", name, path)
            yield Section(name, f"Instructions from {name}:\n{text}")
        for imported in mentioned_files(text, path.parent):
            yield from self._load(imported, is_projects, seen, hops + 1)
