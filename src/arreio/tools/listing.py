"""The files under a folder that a search should see, and glob patterns to pick among them."""

import os
import re
import subprocess
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import translate
from itertools import islice
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.core.errors import ToolError

MAX_FILES = 200_000
MAX_ALTERNATIVES = 256
MAX_PATTERN_CHARACTERS = 1000

_NEVER_WANTED = {".git", "node_modules", "__pycache__", ".venv", ".mypy_cache", ".ruff_cache", ".tox"}


def files_under(folder: Path, cancel: Cancel) -> list[str]:
    """Sorted relative paths, without what git ignores. An ignored folder that is named is listed."""
    files = sorted(islice(_files(str(folder), cancel), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise ToolError(f"{folder} holds over {MAX_FILES} files. Give a narrower path.")
    return files


def _files(folder: str, cancel: Cancel) -> Iterator[str]:
    known = _known_to_git(folder)
    for name in known:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            yield name
        elif os.path.isdir(path) and not os.path.islink(path) and name != "./":  # A nested repository.
            yield from (os.path.join(name, inner) for inner in _files(path, cancel))
    if known:
        return
    for parent, folders, names in os.walk(folder):
        cancel.check()
        folders[:] = [name for name in folders if name not in _NEVER_WANTED]
        prefix = parent[len(folder) :].lstrip("/")
        yield from (os.path.join(prefix, name) for name in names if os.path.isfile(f"{parent}/{name}"))


def _known_to_git(folder: str) -> set[str]:
    # A repository's own config can name a program for fsmonitor, and listing files must run none.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "-co", "--exclude-standard"]
    with suppress(OSError):
        listed = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).stdout
        return set(os.fsdecode(listed).split("\0")) - {"", "./"}
    return set()


def glob_matcher(pattern: str) -> Callable[[str], bool]:
    """`*`, `?`, `[a-z]`, `{a,b}` and `**`. A pattern without a slash matches at any depth."""
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise ToolError(f"The pattern is over {MAX_PATTERN_CHARACTERS} characters. Use a shorter one.")
    alternatives = []
    for each in _expand_braces(unicodedata.normalize("NFC", pattern)):
        parts = [part for part in (each if "/" in each else f"**/{each}").split("/") if part not in ("", ".")]
        if each.endswith("/"):
            parts.append("**")
        if parts[-1:] == ["**"]:
            parts.append("*")
        alternatives.append([None if part == "**" else re.compile(translate(part)) for part in parts])

    def matches(path: str) -> bool:
        names = unicodedata.normalize("NFC", path).split("/")
        return any(_matches(parts, names) for parts in alternatives)

    return matches


def _expand_braces(pattern: str) -> list[str]:
    pending, expanded = [pattern], []
    while pending:
        each = pending.pop()
        if group := re.search(r"\{([^{}]*,[^{}]*)\}", each):
            pending += [each[: group.start()] + one + each[group.end() :] for one in group[1].split(",")]
        else:
            expanded.append(each)
        if len(pending) + len(expanded) > MAX_ALTERNATIVES:
            raise ToolError(f"The pattern has over {MAX_ALTERNATIVES} alternatives. Use a simpler one.")
    return expanded


def _matches(parts: list[re.Pattern[str] | None], names: list[str]) -> bool:
    """Tracks every depth reached at once, so that many `**` cost no backtracking."""
    reached = {0}
    for part in parts:
        if part is None:
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(names) and part.match(names[at])}):
            return False
    return len(names) in reached
