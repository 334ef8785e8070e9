"""The two files that a project keeps for the auditor: its decisions and its own words.

They stand in the project, not in Arreio's folders, so that a sandboxed agent can decide and a team can share.
"""

import fcntl
import os
from contextlib import ExitStack
from pathlib import Path

from arreio.accents.ledger import read_ledger
from arreio.accents.letters import composed, strip_accents
from arreio.commands.accents.files import read_text
from arreio.core.errors import ArreioError
from arreio.storage.files import write_atomically

DECISIONS = ".accents.json"
WORDS = ".accents-words"


def nearest(name: str, folder: Path) -> Path | None:
    """In this folder or above it, inside the repository."""
    for parent in (folder, *folder.parents):
        if os.path.lexists(parent / name):
            return parent / name
        if os.path.lexists(parent / ".git"):
            break
    return None


def read_words(path: Path) -> set[str]:
    lines = (line.partition("#")[0] for line in read_text(path).removeprefix("\ufeff").splitlines())
    words = (word for line in lines for word in line.replace(",", " ").replace("-", " ").split())
    return {strip_accents(composed(word).lower()) for word in words}


class DecisionsFile:
    """One decisions file, locked against other runs until `held` closes."""

    def __init__(self, path: Path, held: ExitStack) -> None:
        self.path = path
        if path.is_symlink():  # The hook runs outside the sandbox, and would write wherever it leads.
            raise ArreioError(f"{path} is a link. Make it a file.")
        folder = os.open(path.parent, os.O_RDONLY)
        held.callback(os.close, folder)
        fcntl.flock(folder, fcntl.LOCK_EX)
        text = read_text(path).removeprefix("\ufeff") if path.exists() else ""
        self.ledger = read_ledger(text, str(path))
        self._saved = self.ledger.encode()

    def save(self) -> None:
        if (content := self.ledger.encode()) == self._saved:
            return
        if content:
            write_atomically(self.path, content)
        else:
            self.path.unlink()
        self._saved = content
