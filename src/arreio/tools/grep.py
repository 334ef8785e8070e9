"""The Grep tool. The search runs in a child process, because a runaway regex cannot be interrupted.

The `regex` package, which takes a timeout, is no substitute: it overruns that on a long line, needs
gigabytes to compile `(a{9999}){9999}`, and reads `{id}` as a request for a fuzzy match.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from arreio.core.errors import ToolError
from arreio.core.globs import glob_matcher
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools.listing import files_under
from arreio.tools.typed import typed_tool
from arreio.tools.workspace import Workspace

SEARCH_SECONDS = 30

_ENDINGS = {
    "c": "c,h",
    "cpp": "cpp,cc,cxx,hpp,hh,h",
    "csharp": "cs",
    "html": "html,htm",
    "js": "js,jsx,mjs,cjs",
    "kotlin": "kt,kts",
    "markdown": "md",
    "py": "py,pyi",
    "python": "py,pyi",
    "ruby": "rb",
    "rust": "rs",
    "sh": "sh,bash",
    "ts": "ts,tsx,mts,cts",
    "yaml": "yaml,yml",
}


class GrepArguments(Struct):
    """A search, with the field names that models know from Claude Code and ripgrep."""

    pattern: str
    path: str = "."
    glob: str = ""
    output_mode: Literal["content", "files_with_matches", "count"] = "files_with_matches"
    type: str = ""
    ignore_case: bool = field(default=False, name="-i")
    line_numbers: bool = field(default=True, name="-n")
    after: int = field(default=0, name="-A")
    before: int = field(default=0, name="-B")
    around: int = field(default=0, name="-C")
    head_limit: int = 0
    offset: int = 0
    multiline: bool = False


def grep_tool(workspace: Workspace) -> Tool:
    return typed_tool(
        "Grep",
        "Search by regex.",
        GrepArguments,
        partial(_grep, workspace),
        read_only=True,
        target=lambda arguments: workspace.locate(arguments.get("path") or "."),
        unlisted=("glob", "type", "-i", "-n", "-A", "-B", "-C", "head_limit", "offset", "multiline"),
    )


def _candidates(workspace: Workspace, arguments: GrepArguments, context: ToolContext) -> list[str]:
    root = workspace.resolve(arguments.path or ".")
    if not root.is_dir():
        return [str(workspace.existing_file(arguments.path))]
    files = files_under(workspace, root, context.cancel)
    if arguments.glob:
        matches, is_negated = glob_matcher(arguments.glob.removeprefix("!")), arguments.glob.startswith("!")
        files = [file for file in files if matches(file) != is_negated]
    if arguments.type:
        endings = tuple(f".{each}" for each in _ENDINGS.get(arguments.type, arguments.type).split(","))
        files = [file for file in files if file.lower().endswith(endings)]
    return [os.path.join(root, file) for file in files]


def _grep(workspace: Workspace, arguments: GrepArguments, context: ToolContext) -> ToolOutput:
    if min(arguments.after, arguments.before, arguments.around, arguments.head_limit, arguments.offset) < 0:
        raise ToolError("-A, -B, -C, head_limit and offset cannot be negative.")
    job = {
        "files": _candidates(workspace, arguments, context),
        "here": os.path.join(workspace.folder, ""),
        "pattern": arguments.pattern,
        "mode": arguments.output_mode,
        "ignore_case": arguments.ignore_case,
        "multiline": arguments.multiline,
        "line_numbers": arguments.line_numbers,
        "before": arguments.before or arguments.around,
        "after": arguments.after or arguments.around,
        "offset": arguments.offset,
        "limit": arguments.head_limit,
        "seconds": SEARCH_SECONDS,
    }
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("grep_worker.py"))]
    with (
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as worker,
        context.cancel.waking(worker.kill),
    ):
        found, complaint = worker.communicate(json.dumps(job).encode())
    context.cancel.check()
    if worker.returncode:
        too_slow = f"The search passed {SEARCH_SECONDS} s. Use a simpler pattern or a narrower path."
        raise ToolError(complaint.decode(errors="replace").strip().rpartition("\n")[2] or too_slow)
    return ToolOutput(found.decode(errors="replace"))
