"""The Glob tool."""

import re
from functools import partial

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools.listing import files_under, glob_matcher
from arreio.tools.typed import typed_tool
from arreio.tools.workspace import Workspace


class GlobArguments(Struct):
    pattern: str
    path: str = "."


def glob_tool(workspace: Workspace) -> Tool:
    description = "Find files by name, as in **/*.py."
    return typed_tool("Glob", description, GlobArguments, partial(_glob, workspace), read_only=True)


def split_pattern(pattern: str) -> tuple[str, str]:
    """The folders that a pattern names outright, and the rest. They may be absolute, or ignored by git."""
    fixed = re.match(r"[^*?\[{]*/", pattern)
    return (fixed[0], "./" + pattern[fixed.end() :]) if fixed else ("", pattern)


def _glob(workspace: Workspace, arguments: GlobArguments, context: ToolContext) -> ToolOutput:
    folder = workspace.resolve(arguments.path or ".")
    if not folder.is_dir():
        raise ToolError(f"{arguments.path} is not a folder. Leave path out to search the current one.")
    fixed, pattern = split_pattern(arguments.pattern)
    matches = glob_matcher(pattern)
    if fixed and not (folder / fixed).is_dir() and not fixed.startswith("~"):
        fixed, matches = "", glob_matcher(arguments.pattern)  # Its accents may be stored the other way.
    folder = workspace.resolve(fixed if fixed.startswith("~") else str(folder / fixed))
    found = [workspace.name(folder / file) for file in files_under(folder, context.cancel) if matches(file)]
    return ToolOutput("\n".join(found) or "No files match. Files that git ignores are left out.")
