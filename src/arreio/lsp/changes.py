"""The errors that a change brought in, in the changed files and in those that use them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from arreio.lsp.client import LanguageClient, Problem

MAX_FILE_BYTES = 1_000_000
MAX_USERS = 8
MAX_FILES_SEARCHED = 3000


class TextChange(Struct, frozen=True):
    """A file's text before and after. It is empty where there was no file."""

    old: str
    new: str


class NewError(Struct, frozen=True):
    """An error, with the text of the file in which it was seen."""

    path: Path
    line: int
    message: str
    text: str


def source_text(path: Path) -> str:
    """Empty for what is missing, or too large for a server."""
    try:
        is_fit = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
        return path.read_text("utf-8-sig", "replace") if is_fit else ""
    except OSError:
        return ""


def mentioning(words: Iterable[str], files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, words))})(?!\w)")
    texts = ((each, source_text(each)) for each in islice(files, MAX_FILES_SEARCHED))
    return ((path, text) for path, text in texts if pattern.search(text))


def open_only(client: "LanguageClient", texts: Mapping[Path, str]) -> None:
    """Any other copy that the server holds may be older than the disk's."""
    for path in client.texts.keys() - texts.keys():
        client.forget(path)
    for path, text in texts.items():
        client.show(path, text)


def new_errors(
    client: "LanguageClient", changes: Mapping[Path, TextChange], files: Callable[[], Sequence[Path]]
) -> list[NewError]:
    modules = [
        each.parent.name if each.stem in ("__init__", "index", "mod") else each.stem for each in changes
    ]
    users = dict(islice(mentioning(modules, (each for each in files() if each not in changes)), MAX_USERS))
    old = {path: each.old for path, each in changes.items()} | users
    new = {path: each.new for path, each in changes.items()} | users
    client.tell_of_changes(list(changes))
    open_only(client, old)
    before = {path: client.problems(path) for path in old}
    open_only(client, new)
    return [
        NewError(path, each.line, each.message, new[path])
        for path, known in before.items()
        if known is not None  # Otherwise every old error would seem new.
        for each in introduced(known, old[path], client.problems(path) or [], new[path])
    ]


def introduced(
    before: Sequence["Problem"], old: str, after: Sequence["Problem"], new: str
) -> list["Problem"]:
    """Lines move, so errors are told apart by their message, and then by the text of their line."""

    def mark(problem: "Problem", lines: list[str]) -> tuple[str, str]:
        return problem.message, "".join(lines[problem.line - 1 : problem.line]).strip()

    old_lines, new_lines = old.split("\n"), new.split("\n")
    unmatched = Counter(mark(each, old_lines) for each in before)
    moved = []
    for each in after:
        unmatched[mark(each, new_lines)] -= 1
        moved += [each] if unmatched[mark(each, new_lines)] < 0 else []
    # An old error on a line that was edited is still the old error.
    left = Counter(message for message, _ in unmatched.elements())
    found = []
    for each in moved:
        left[each.message] -= 1
        found += [each] if left[each.message] < 0 else []
    return found
