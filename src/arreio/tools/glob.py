"""The Glob tool."""

import os
import re
from functools import partial
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.globs import glob_matcher
from arreio.core.tools import NEED_FOR_ITS_ARGUMENT, Tool, ToolContext, ToolOutput
from arreio.tools.listing import files_under
from arreio.tools.typed import typed_tool
from arreio.tools.workspace import Workspace


class GlobArguments(Struct):
    """A pattern for file names, and the folder under which to look."""

    pattern: str
    path: str = "."


def glob_tool(workspace: Workspace) -> Tool:
    return typed_tool(
        "Glob",
        "Find files by glob.",
        GlobArguments,
        partial(_glob, workspace),
        read_only=True,
        unlisted=("path", NEED_FOR_ITS_ARGUMENT),
        target=lambda arguments: _start(workspace, GlobArguments(**arguments))[0],
    )


def _start(workspace: Workspace, arguments: GlobArguments) -> tuple[Path, str]:
    """The deepest folder that is named outright, which git may ignore, and the rest of the pattern."""
    folder = workspace.locate(arguments.path or ".")
    if not (fixed := re.match(r"[^*?\[{]*/", arguments.pattern)):
        return folder, arguments.pattern
    start = fixed[0] if fixed[0].startswith("~") else os.path.join(arguments.path or ".", fixed[0])
    return workspace.locate(start), "./" + arguments.pattern[fixed.end() :]


def _glob(workspace: Workspace, arguments: GlobArguments, context: ToolContext) -> ToolOutput:
    if not workspace.resolve(arguments.path or ".").is_dir():
        raise ToolError(f"{arguments.path} is not a folder. Leave path out to search the current one.")
    start, pattern = _start(workspace, arguments)
    folder, matches = workspace.resolve(str(start)), glob_matcher(pattern)
    found = [
        workspace.name(folder / file)
        for file in files_under(workspace, folder, context.cancel)
        if matches(file)
    ]
    return ToolOutput("\n".join(found) or "No files match. Files that git ignores are left out.")
