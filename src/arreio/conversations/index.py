"""Listing and searching conversations."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.conversations.log import all_paths, read_log
from arreio.core.errors import ArreioError
from arreio.core.messages import AssistantMessage, ToolResult, UserMessage
from arreio.core.text import shorten


class Summary(Struct, frozen=True):
    """One conversation as a listing shows it, with the passage that a search matched."""

    id: str
    project: str
    updated: float
    steps: int
    title: str
    match: str = ""


def _folded(text: str) -> str:
    return (
        "".join(
            each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each)
        ).casefold()
        if not text.isascii()
        else text.lower()
    )


def summaries(project: Path | None, query: str = "", limit: int | None = None) -> list[Summary]:
    """Newest first. The search ignores case and accents. `None` means every project."""
    return list(islice(_matching(project, _folded(query)), limit))


def _matching(project: Path | None, query: str) -> Iterator[Summary]:
    for path in sorted(all_paths(project), key=lambda each: each.stat().st_mtime, reverse=True):
        with suppress(ArreioError):  # Opening a damaged one by its id says what is wrong with it.
            header, lines = read_log(path)
            records = [line.record for line in lines]
            texts = (each for record in records for each in _text(record).split("\n"))
            match = next((each for each in texts if query in _folded(each)), None) if query else ""
            title = next((each.text for each in records if isinstance(each, UserMessage)), None)
            if match is not None and title is not None:
                title = header.title or title
                steps = sum(isinstance(each, AssistantMessage) for each in records)
                yield Summary(
                    path.stem, header.project, lines[-1].time, steps, shorten(title, 200), shorten(match, 200)
                )


def _text(record: object) -> str:
    if isinstance(record, AssistantMessage):
        return "\n".join(
            [record.text, *(msgspec.json.encode(call.arguments).decode() for call in record.calls)]
        )
    if isinstance(record, UserMessage):
        return record.text
    return record.output if isinstance(record, ToolResult) else ""
