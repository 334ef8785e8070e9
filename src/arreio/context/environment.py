"""Where the agent is. It travels with the first request, after everything that stays the same."""

import os
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

from arreio.core.errors import ArreioError
from arreio.core.messages import Section
from arreio.core.text import shorten, well_formed
from arreio.storage.programs import Git

SOURCE = "environment"
LISTING_CHARACTERS = 40


def environment_section(project: Path, names: list[str], in_repository: bool) -> Section:
    lines = [f"Folder: {project}", f"Date: {time.strftime('%Y-%m-%d')}"]
    if in_repository:
        lines += _git_state(project)
    shown, room = [], LISTING_CHARACTERS
    entries = [shorten(name, 30) + ("/" if (project / name).is_dir() else "") for name in names]
    # Folders first: they say most about a project.
    for entry in sorted(entries, key=lambda each: (not each.endswith("/"), each.casefold())):
        if (room := room - len(entry) - 2) >= 0:
            shown.append(entry)
    more = [f"{len(names) - len(shown)} more"] if len(names) > len(shown) else []
    lines.append(f"Files: {', '.join([*shown, *more]) or 'none'}")
    return Section(SOURCE, well_formed("\n".join(lines)))


def visible_names(project: Path) -> list[str]:
    with suppress(OSError), os.scandir(project) as entries:
        return [entry.name for entry in islice(entries, 10_000) if not entry.name.startswith(".")]
    return []


def _git_state(project: Path) -> list[str]:
    git = Git([project])
    no_filters: list[str] = []
    with suppress(ArreioError):  # `git status` would run a repository's filter programs on changed files.
        keys = git.names("config", "-z", "--name-only", "--get-regexp", r"^filter\.", cwd=project)
        no_filters = [word for key in keys for word in ("-c", f"{key}=")]
    with suppress(ArreioError):
        status = ("status", "-z", "--porcelain", "--branch", "--no-renames", "--ignore-submodules")
        head, *changed = git.names(*no_filters, *status, cwd=project)
        branch = shorten(head.removeprefix("## ").partition("...")[0], 60)
        return [f"Git: {branch}, {f'{len(changed)} uncommitted' if changed else 'clean'}"]
    return []
