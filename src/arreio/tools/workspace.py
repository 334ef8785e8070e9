"""What the tools share: the current folder, and which version of each file the model has seen."""

import os
import stat
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject, Message, ToolResult
from arreio.core.text import well_formed
from arreio.storage.entries import Entries

MAX_PATH_CHARACTERS = 4096


class Workspace:
    """Resolves the paths that the model writes, and remembers what it read, which Write checks."""

    def __init__(self, project: Path, searchable: Callable[[Path | Entries, list[str]], list[str]]) -> None:
        self.project = project
        self.folder = project
        """Where the shell is. Relative paths start here, for every tool."""
        self.searchable = searchable
        """Picks the files under a folder that a search may show."""
        self._seen: dict[str, str] = {}

    def resolve(self, written: str) -> Path:
        """An absolute path, with symlinks and `..` resolved."""
        return Path(os.path.realpath(self.locate(written)))

    def target_of(self, arguments: JsonObject) -> Path:
        return self.locate(arguments["file_path"])

    def locate(self, written: str) -> Path:
        """An absolute path, still as written."""
        if not written.strip() or "\0" in written or len(written) > MAX_PATH_CHARACTERS:
            raise ToolError("That is not a path. Give a file name, such as src/main.py.")
        path = self.folder / os.path.expanduser(written)
        # A name with accents has two spellings, and a model always writes the composed one.
        decomposed = self.folder / unicodedata.normalize("NFD", os.path.expanduser(written))
        return decomposed if not os.path.lexists(path) and os.path.lexists(decomposed) else path

    def name(self, path: Path) -> str:
        """The short way to write `path` from here."""
        return well_formed(str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path))

    def existing_file(self, written: str) -> Path:
        path = self.resolve(written)
        if not path.exists():
            raise ToolError(f"{written} does not exist. {self._hint(path)}")
        self.require_regular(path)
        return path

    def require_regular(self, path: Path) -> None:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise ToolError(f"{self.name(path)} is a folder. List it with Glob or ls.")
        if not stat.S_ISREG(mode):
            raise ToolError(f"{self.name(path)} is a device, pipe or socket, not a file.")

    def mark_seen(self, path: Path, version: str) -> JsonObject:
        """Returns the details that let a resumed conversation remember this."""
        name = well_formed(str(path))
        self._seen[name] = version
        return {"file_path": name, "seen_version": version}

    def mark_changed(self, path: Path) -> JsonObject:
        """The details from which compaction lists the changed files."""
        return {
            "changed": well_formed(
                str(path.relative_to(self.project) if self.project in path.parents else path)
            )
        }

    def seen_version(self, path: Path) -> str | None:
        return self._seen.get(well_formed(str(path)))

    def restore(self, messages: Iterable[Message], folder: str) -> None:
        self._seen.clear()
        for details in (message.details for message in messages if isinstance(message, ToolResult)):
            if "seen_version" in details:
                self._seen[details["file_path"]] = details["seen_version"]
        self.folder = Path(folder) if os.path.isdir(folder) else self.project

    def _hint(self, missing: Path) -> str:
        from difflib import get_close_matches

        neighbours = os.listdir(missing.parent)[:2000] if missing.parent.is_dir() else []
        by_lower_case = {name.lower(): name for name in neighbours}
        if close := get_close_matches(missing.name.lower(), by_lower_case, 1, 0.75):
            return f"Did you mean {self.name(missing.with_name(by_lower_case[close[0]]))}?"
        return f"The current folder is {well_formed(str(self.folder))}; find the file with Glob."
