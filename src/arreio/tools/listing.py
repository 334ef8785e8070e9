"""The files under a folder that a search should see."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, ToolError
from arreio.storage.entries import Entries
from arreio.storage.programs import Git
from arreio.tools.workspace import Workspace

MAX_FILES = 200_000

_NEVER_WANTED = {".git", "node_modules", "__pycache__", ".venv", ".mypy_cache", ".ruff_cache", ".tox"}


def files_under(workspace: Workspace, folder: Path, cancel: Cancel) -> list[str]:
    """Sorted relative paths, without what git ignores or a rule denies.

    An ignored folder that is named is listed.
    """
    entries = Entries(str(folder))
    files = sorted(islice(_files(entries, Git([workspace.project]), cancel), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise ToolError(f"{folder} holds over {MAX_FILES} files. Give a narrower path.")
    return workspace.searchable(entries, files)


def _files(entries: Entries, git: Git, cancel: Cancel) -> Iterator[str]:
    folder = entries.folder
    known = _known_to_git(folder, git)
    for name in known:
        # git still lists a tracked file whose folder has since become a link to somewhere else.
        if entries.is_through_a_link(name.rpartition("/")[0]):
            continue
        if entries.is_file(name):
            yield name
            continue
        path = os.path.join(folder, name)
        if os.path.isdir(path) and not os.path.islink(path):  # A nested repository.
            yield from (os.path.join(name, inner) for inner in _files(Entries(path), git, cancel))
    if known:
        return
    for parent, folders, names in os.walk(folder):
        cancel.check()
        folders[:] = [name for name in folders if name not in _NEVER_WANTED]
        prefix = parent[len(folder) :].lstrip("/")
        yield from (os.path.join(prefix, name) for name in names if os.path.isfile(f"{parent}/{name}"))


def _known_to_git(folder: str, git: Git) -> set[str]:
    with suppress(ArreioError, OSError):
        return set(git.names("ls-files", "-z", "-co", "--exclude-standard", cwd=folder)) - {"./"}
    return set()
