"""The links to headings in a project's other documents."""

from contextlib import suppress
from pathlib import Path

from arreio.accents.headings import Link, links_in
from arreio.commands.accents.files import files_in, read_text
from arreio.core.errors import ArreioError

_SUFFIXES = (".md", ".markdown", ".mdx", ".html")


def links_under(folder: Path, is_project: bool) -> set[Link]:
    """A folder that is no project may be a home, so only its own files are read."""
    links: set[Link] = set()
    for path in files_in(folder, lambda _: None) if is_project else folder.glob("*"):
        if path.suffix.lower() in _SUFFIXES:
            with suppress(ArreioError, OSError):  # Its own audit reports that.
                links.update(links_in(read_text(path)))
    return links
