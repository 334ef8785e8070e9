"""What the auditor remembers about a folder's files: the stored format, version 1."""

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError

VERSION = 1


class FileRecord(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One file's words that the user chose to keep, and those that still await a decision."""

    kept: dict[str, str] = {}
    """From an entry's id to the words around it, for people who read this file."""
    open: dict[str, str] = {}
    """From an id to its word. The fixes remove the evidence that raised these, so it is kept here."""


class AccentDecisions(Struct, forbid_unknown_fields=True):
    """The whole stored file, which keeps a settled word from being raised again."""

    version: int = VERSION
    files: dict[str, FileRecord] = {}

    def encode(self) -> bytes:
        """Empty when there is nothing to remember."""
        files = {name: record for name, record in self.files.items() if record.kept or record.open}
        content = msgspec.json.encode(AccentDecisions(files=files), order="deterministic")
        return msgspec.json.format(content) + b"\n" if files else b""


class _Versioned(Struct):
    """Only the version, so that a newer format is told apart from a damaged file."""

    version: int


def read_ledger(text: str, name: str) -> AccentDecisions:
    if not text.strip():
        return AccentDecisions()
    try:
        if msgspec.json.decode(text, type=_Versioned).version > VERSION:
            raise ArreioError(f"{name} was written by a newer Arreio. Upgrade.")
        return msgspec.json.decode(text, type=AccentDecisions)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ArreioError(f"{name} is damaged ({error}). Mend it, or delete it to decide again.") from error
