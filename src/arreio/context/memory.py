"""Markdown notes for each project. The index loads at the start, and the model reads topics as needed."""

import os
import re
from pathlib import Path

from arreio.context.markdown import read_text
from arreio.context.sources import Sources
from arreio.core.errors import ArreioError
from arreio.core.messages import Section
from arreio.storage.folders import claude_folder, data_folder, key_for

MAX_INDEX_LINES = 200
MAX_INDEX_CHARACTERS = 25_000


def memory_folders(root: Path, claudes: str | None) -> tuple[Path, Path]:
    """Ours, which the agent writes, and Claude Code's, which it only reads."""
    default = claude_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root)) / "memory"
    theirs = root / os.path.expanduser(claudes) if claudes else default
    return (data_folder() / "memory1" / key_for(root)[:10]).resolve(), theirs.resolve()


def memory_sections(
    sources: Sources, folders: tuple[Path, Path], window: int, invites_notes: bool
) -> list[Section]:
    ours, theirs = (folder / "MEMORY.md" for folder in folders)
    sections = []
    if invites_notes:
        sections.append(Section("memory", f"Keep notes in {sources.name(ours)}."))
    for index in (each for each in (theirs, ours) if each.is_file()):
        try:
            text = read_text(index).strip()
        except ArreioError as error:
            sources.inventory.unsupported("memory", "MEMORY.md", index, str(error))
            continue
        shown = "\n".join(text.split("\n")[:MAX_INDEX_LINES])[: min(MAX_INDEX_CHARACTERS, window // 3)]
        more = "" if shown == text else "\n[Cut. Read the file for the rest.]"
        name = sources.name(index)
        heading = f"Your notes, from {name} (keep it short; topic files go beside it):"
        if text:
            sections.append(Section(name, f"{heading}\n{shown}{more}"))
    return sections
