"""Fenced blocks: showing a passage in one, and taking the code out of a reply."""

import os
import re

from arreio.finding.outline import language_of

_LABELS = {".md": "markdown", ".yml": "yaml", ".sh": "bash", ".txt": "text", ".cfg": "ini", "": "text"}
_OPENING = re.compile(r"(?m)^[ \t]*(`{3,})[^`\n]*$")


def fence_for(text: str) -> str:
    """Longer than any in the text, which could otherwise close its own block."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])


def opening(path: str, text: str = "") -> str:
    suffix = os.path.splitext(path)[1].lower()
    return fence_for(text) + (language_of(path) or _LABELS.get(suffix, re.sub(r"\W", "", suffix)))


def fenced(path: str, text: str) -> str:
    return f"{opening(path, text)}\n{text}\n{fence_for(text)}"


def code_in(reply: str) -> str:
    """The first block, which a stop sequence may have left open. Empty if there is none."""
    found = _OPENING.search(reply)
    if not found:
        return ""
    rest = reply[found.end() :].replace("\r\n", "\n")
    # It may close on the last line of code.
    return re.split(rf"(?m)(?<!`){found[1]}`*[ \t]*$", rest, maxsplit=1)[0].strip("\n").rstrip()
