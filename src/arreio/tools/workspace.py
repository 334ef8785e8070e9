"""What the tools share: the current folder, and which version of each file the model has seen."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from unicodedata import normalize

from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject, Message, ToolResult
from arreio.core.text import well_formed
from arreio.storage.entries import Entries
from arreio.tools import textfile
from arreio.tools.names import find_as_typed
from arreio.tools.notebook import is_notebook

MAX_PATH_CHARACTERS = 4096


class Workspace:
    """Resolves the paths that the model writes, and remembers what it read, which Write checks."""

    def __init__(self, project: Path, searchable: Callable[[Path | Entries, list[str]], list[str]]) -> None:
        self.project = project
        self.folder = project
        """Where the shell is. Relative paths start here, for every tool."""
        self.searchable = searchable
        """Picks the files under a folder that a search may show."""
        self.as_commands_see: Callable[[Path], Path] = lambda path: path
        self.buffer: Callable[[Path], str | None] = lambda _: None
        self._seen: dict[str, str] = {}
        self._seen_lines: dict[str, int | None] = {}
        """How far from its start a file was read without a gap. `None` is to its end."""

    def resolve(self, written: str, may_be_new: bool = False) -> Path:
        """An absolute path, with symlinks and `..` resolved."""
        return Path(os.path.realpath(self.locate(written, may_be_new)))

    def target_of(self, arguments: JsonObject) -> Path:
        return self.locate(arguments["file_path"], may_be_new="content" in arguments)

    def locate(self, written: str, may_be_new: bool = False) -> Path:
        """An absolute path, with its links still unresolved."""
        if not written.strip() or "\0" in written or len(written) > MAX_PATH_CHARACTERS:
            raise ToolError("That is not a path. Give a file name, such as src/main.py.")
        return self.as_commands_see(find_as_typed(self.folder, written, may_be_new))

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

    def unsaved(self, path: Path) -> bytes | None:
        """What the user's editor would save, if that is not what the file holds."""
        if not path.is_file() or path.stat().st_size > textfile.MAX_EDITABLE_BYTES or is_notebook(path):
            return None
        if (text := self.buffer(path)) is None:
            return None
        saved = path.read_bytes()
        is_the_same = (
            text.removeprefix("\ufeff").splitlines() == saved.decode("utf-8-sig", "replace").splitlines()
        )
        # An editor decodes other encodings in ways that cannot be undone here.
        if is_the_same or not textfile.is_utf8(saved) or b"\0" in saved:
            return None
        return textfile.in_the_style_of(saved, text.removeprefix("\ufeff").encode())

    def load_for_change(self, path: Path) -> bytes:
        saved = textfile.load_for_change(path, self.name(path))
        unsaved = self.unsaved(path)
        return saved if unsaved is None else unsaved

    def mark_seen(self, path: Path, version: str, lines: int | None = None) -> JsonObject:
        """Returns the details that let a resumed conversation remember this."""
        name = well_formed(str(path))
        self._seen[name], self._seen_lines[name] = version, lines
        return {"file_path": name, "seen_version": version} | ({} if lines is None else {"seen_lines": lines})

    def mark_read(self, path: Path, version: str, first: int, last: int, is_the_end: bool) -> JsonObject:
        """The lines from `first` to `last` were shown whole."""
        lines = self.seen_lines(path) if self.seen_version(path) == version else 0
        if lines is not None and first <= lines + 1:
            lines = None if is_the_end else max(lines, last)
        return self.mark_seen(path, version, lines)

    def seen_lines(self, path: Path) -> int | None:
        return self._seen_lines.get(well_formed(str(path)), 0)

    def correction(self, written: str, path: Path) -> str:
        """A line to add, if the file was found under another name than the one written."""
        is_other = normalize("NFC", path.name) != normalize("NFC", os.path.basename(written))
        is_other = is_other and not os.path.lexists(self.folder / written)
        return f"\n[The file's name is {self.name(path)}]" if is_other else ""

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
                self._seen_lines[details["file_path"]] = details.get("seen_lines")
        self.folder = Path(folder) if os.path.isdir(folder) else self.project

    def _hint(self, missing: Path) -> str:
        from difflib import get_close_matches

        neighbours = os.listdir(missing.parent)[:2000] if missing.parent.is_dir() else []
        by_lower_case = {name.lower(): name for name in neighbours}
        if close := get_close_matches(missing.name.lower(), by_lower_case, 1, 0.75):
            return f"Did you mean {self.name(missing.with_name(by_lower_case[close[0]]))}?"
        return f"The current folder is {well_formed(str(self.folder))}; find the file with Glob."
