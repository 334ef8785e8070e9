"""The auditor as a PostToolUse hook."""

import os
import sys

import msgspec
from msgspec import Struct

from arreio.core.errors import EXIT_OK, ArreioError
from arreio.core.verdicts import Report
from arreio.display.verdicts import describe


class _Input(Struct):
    """The one argument of a tool call that the auditor needs: which file was written."""

    file_path: str | None = None


class _Event(Struct):
    """The part of the hook's JSON on stdin that is read."""

    tool_input: _Input


def written_file() -> list[str]:
    """The file that the event on stdin names, if it names one."""
    try:
        path = msgspec.json.decode(sys.stdin.buffer.read(), type=_Event).tool_input.file_path
    except (ValueError, RecursionError) as error:
        raise ArreioError(f"--hook expects a PostToolUse event on stdin ({error}).") from error
    if not path or not os.path.isfile(path):
        return []
    relative = os.path.relpath(path)
    return [path if relative.startswith("..") else os.path.join(".", relative)]


def answer_hook(report: Report) -> int:
    """For a harness that knows no verdicts, such as Claude Code: the same facts as feedback."""
    feedback = "\n".join([describe(report), *report.errors])
    if report.exit_code != EXIT_OK:
        sys.stdout.buffer.write(msgspec.json.encode({"decision": "block", "reason": feedback}))
    elif report.counts.fix:
        context = {"hookEventName": "PostToolUse", "additionalContext": feedback}
        sys.stdout.buffer.write(msgspec.json.encode({"hookSpecificOutput": context}))
    return EXIT_OK
