"""Finding and reading the files to audit."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from arreio.accents.prose import Format
from arreio.core.errors import ArreioError

STDIN = "-"
MAX_BYTES = 20_000_000
FORMATS: dict[str, Format] = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "text",
    ".mdx": "mdx",
    ".rst": "rst",
    ".po": "gettext",
    ".json": "json",
    ".arb": "json",
}
_PORTUGUESE_LOCALE = re.compile(r"(?:^|[/._-])pt(?:[-_]?br)?\.\w+$|(?:^|/)pt(?:[-_]?br)?/")
_READ_BY_PROGRAMS = ("requirements", "constraints", "cmakelists.txt", "robots.txt")
_OTHER_PEOPLES_FOLDERS = ("node_modules", "site-packages", "venv", "__pycache__")


class NotUtf8(ArreioError):
    """A file in another encoding, which a commit hook passes over."""


def format_of(path: Path) -> Format:
    return FORMATS.get(path.suffix.lower(), "markdown")


def is_prose(path: Path) -> bool:
    name = path.name.lower()
    if format_of(path) == "json":
        # The same answer from any working folder, and none from the name of a folder far above.
        located = "/".join(Path(os.path.abspath(path)).parts[-4:]).lower()
        return _PORTUGUESE_LOCALE.search(located) is not None and "pt-pt" not in located.replace("_", "-")
    return name.endswith(tuple(FORMATS)) and not (
        name.endswith(".txt") and name.startswith(_READ_BY_PROGRAMS)
    )


def may_be_prose(path: Path) -> bool:
    """For a file that the user named: LEIAME counts, and a Makefile does not."""
    name = path.name.lower()
    is_bare = "." not in name and not name.endswith("file")
    return is_prose(path) or (is_bare and not read_bytes(path).startswith(b"#!"))


def files_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Links are not followed, since they may lead out of the folder."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(each for each in folders if each[0] != "." and each not in _OTHER_PEOPLES_FOLDERS)
        paths = (Path(parent, name) for name in sorted(names) if name[0] != ".")
        yield from (path for path in paths if not path.is_symlink() and path.is_file())


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise ArreioError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}.")
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MAX_BYTES) + 1)


def read_text(path: Path | None) -> str:
    """None is stdin. The BOM and the line ends stay, so that writing the text back changes nothing."""
    name = path or "The piped input"
    content = read_bytes(path) if path else sys.stdin.buffer.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ArreioError(f"{name} is over {MAX_BYTES // 10**6} MB. Split it.")
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        raise NotUtf8(f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from error
    if "\0" in text:
        raise NotUtf8(f"{name} is not UTF-8 text: it holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    return text
