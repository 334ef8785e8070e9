"""The Read tool: numbered lines, or an image."""

import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.images import fitted
from arreio.core.text import byte_size, counted
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools import notebook
from arreio.tools.textfile import LINE_CUT, require_text, version_of, version_of_bytes
from arreio.tools.typed import typed_tool
from arreio.tools.workspace import Workspace

MAX_IMAGE_BYTES = 100_000_000
MAX_LINE_CHARACTERS = 2000
ROOM_FOR_NOTES = 200

_IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class ReadArguments(Struct):
    """A file and a range of its lines. The first line is 1."""

    file_path: str
    offset: int = 1
    limit: int = 2000


def read_tool(workspace: Workspace) -> Tool:
    description = "Read a file or image."
    return typed_tool(
        "Read",
        description,
        ReadArguments,
        partial(_read, workspace),
        read_only=True,
        target=workspace.target_of,
        unlisted=("limit",),
    )


def _read(workspace: Workspace, arguments: ReadArguments, context: ToolContext) -> ToolOutput:
    if arguments.offset < 0 or arguments.limit < 1:
        raise ToolError("offset is the first line to show, from 1, and limit is at least 1.")
    path = workspace.existing_file(arguments.file_path)
    name = workspace.name(path)
    version = version_of(path)  # Before reading, so that a change in between counts as unseen.
    with path.open("rb") as file:
        beginning = file.peek(8192)
        for media_type, signature in _IMAGE_TYPES.items():
            if re.match(signature, beginning, re.DOTALL):
                return _image(path, name, media_type, context)
        require_text(name, beginning)
        cells = notebook.as_text(path.read_bytes()) if notebook.is_notebook(path) else None
        if (unsaved := workspace.unsaved(path)) is not None:
            version = version_of_bytes(unsaved)
        shown = cells or unsaved
        text, last, is_the_end = _numbered(
            file if shown is None else io.BytesIO(shown), name, arguments, context
        )
    seen = (1, 0, False) if cells else (max(arguments.offset, 1), last, is_the_end)
    details = workspace.mark_read(path, version, *seen)
    return ToolOutput(text + workspace.correction(arguments.file_path, path), details=details)


def _image(path: Path, name: str, media_type: str, context: ToolContext) -> ToolOutput:
    if not context.vision:
        raise ToolError(f"{name} is an image, and this model cannot see images.")
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise ToolError(f"{name} is over {byte_size(MAX_IMAGE_BYTES)}. Read a smaller copy.")
    image, note = fitted(name, media_type, path.read_bytes())
    return ToolOutput(f"Image {name}{note}", images=(image,))


def _line_beginnings(file: BinaryIO, context: ToolContext) -> Iterator[bytes]:
    """Each line, cut to a bounded length, so that one endless line costs no memory."""
    while line := file.readline(MAX_LINE_CHARACTERS * 4 + 8):
        yield line
        while line and not line.endswith(b"\n"):
            line = file.readline(1 << 20)
        context.cancel.check()


def _numbered(
    file: BinaryIO, name: str, arguments: ReadArguments, context: ToolContext
) -> tuple[str, int, bool]:
    """Also the last line of those that are shown whole from the first on, and whether the file ends there."""
    first = max(arguments.offset, 1)
    room = context.output_limit - ROOM_FOR_NOTES
    longest = max(min(MAX_LINE_CHARACTERS, room - 60), 40)
    shown: list[str] = []
    number, whole = 0, first - 1
    for number, content in enumerate(_line_beginnings(file, context), 1):
        if number < first:
            continue
        text = content.decode("utf-8-sig" if number == 1 else "utf-8", "replace").rstrip("\r\n")
        if is_cut := len(text) > longest:
            text = text[:longest] + LINE_CUT
        line = f"{number}\t{text}"
        room -= len(line) + 1
        if len(shown) == arguments.limit or (shown and room < 0):
            shown.append(f"[More follows. Read with offset={number}.]")
            break
        shown.append(line)
        whole += whole == number - 1 and not is_cut
    if number == 0:
        return f"{name} is empty.", 0, True
    if not shown:
        raise ToolError(f"{name} has only {counted(number, 'line')}. Use a smaller offset.")
    if any("\ufffd" in line for line in shown):
        shown.append("[\ufffd marks bytes that are not UTF-8. Edit keeps them.]")
    return "\n".join(shown), whole, whole == number
