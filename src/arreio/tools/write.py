"""The Write tool. It never replaces content that the model has not seen."""

import re
from functools import partial
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.patterns import lazy_pattern
from arreio.core.text import counted
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools import textfile
from arreio.tools.notebook import is_notebook
from arreio.tools.typed import typed_tool
from arreio.tools.workspace import Workspace

_COMMENT = lazy_pattern(r"\s*(#|//|/\*|\{/\*|<!--|--|;|%|\[|\(|\.\.\.|…)")
_STANDS_FOR_CODE = lazy_pattern(
    r"\b(rest|remainder|remaining|existing|previous|original|other|resto|restante|demais)\b.{0,60}"
    r"\b(unchanged|the same|omitted|as before|as is|goes here|inalterad[oa]s?|igual|omitid[oa]s?)\b"
    r"|\b(rest of (the )?|existing |resto d[oa] |restante d[oa] )(code|file|class|código|arquivo|classe)"
    r"|(\.\.\.|…).{0,40}\b(rest|unchanged|omitted|existing|same as|resto|restante|existente|inalterad)",
    re.IGNORECASE,
)


class WriteArguments(Struct):
    """A file and all that it is to hold."""

    file_path: str
    content: str


def write_tool(workspace: Workspace) -> Tool:
    return typed_tool(
        "Write",
        "Write a file.",
        WriteArguments,
        partial(_write, workspace),
        target=workspace.target_of,
        preview=lambda arguments: textfile.diff(arguments.file_path, *_planned(workspace, arguments)[1:]),
    )


def _planned(workspace: Workspace, arguments: WriteArguments) -> tuple[Path, bytes, bytes]:
    """The file, its bytes now, and its bytes afterwards."""
    if arguments.file_path.endswith("/"):
        raise ToolError("file_path must name a file. Make a folder with mkdir.")
    path = workspace.resolve(arguments.file_path, may_be_new=True)
    name = workspace.name(path)
    old, new = b"", arguments.content.encode()
    if path.exists():
        workspace.require_regular(path)
        old = workspace.load_for_change(path)
        seen = workspace.seen_version(path)
        if old and seen is None:
            raise ToolError(f"Not written: {name} exists and you have not read it. Read it first.")
        if old and seen != textfile.version_of_bytes(old):
            raise ToolError(f"Not written: {name} changed since you read it. Read it again.")
        if not textfile.is_utf8(old):
            raise ToolError(f"Not written: {name} is not UTF-8, so its accents would be lost. Use Edit.")
        if old and (lines := workspace.seen_lines(path)) is not None:
            way = "" if is_notebook(path) else f", or first Read the rest with offset={lines + 1}"
            raise ToolError(f"Not written: you have read only part of {name}. Use Edit{way}.")
        textfile.refuse_copied_view(old, arguments.content)
        _refuse_placeholder(old.decode(), arguments.content)
        new = textfile.in_the_style_of(old, new)
    return path, old, new


def _write(workspace: Workspace, arguments: WriteArguments, _: ToolContext) -> ToolOutput:
    path, old, new = _planned(workspace, arguments)
    name, existed = workspace.name(path), path.exists()
    textfile.save(path, new)
    return ToolOutput(
        f"{'Replaced' if existed else 'Created'} {name} ({counted(len(new.splitlines()), 'line')}).",
        diff=textfile.diff(name, old, new),
        details=workspace.mark_seen(path, textfile.version_of_bytes(new)) | workspace.mark_changed(path),
    )


def _refuse_placeholder(old: str, new: str) -> None:
    """A new comment that stands for code, in a rewrite that is shorter than the file."""
    if len(new) >= len(old):
        return
    known = {line.strip() for line in old.splitlines()}
    for line in new.splitlines():
        if _COMMENT.match(line) and line.strip() not in known and _STANDS_FOR_CODE.search(line[:200]):
            raise ToolError(
                f"Not written: {line.strip()[:80]!r} would replace real content. "
                "Use Edit to change part of a file."
            )
