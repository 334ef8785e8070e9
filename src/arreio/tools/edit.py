"""The Edit tool. It works on the file's bytes, and those outside the edit never change."""

import re
import unicodedata
from functools import partial
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.text import counted
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools import textfile
from arreio.tools.nearest import nearest_passage
from arreio.tools.typed import typed_tool
from arreio.tools.workspace import Workspace

MAX_LINES_TO_ALIGN = 2000


class EditArguments(Struct):
    """The text to replace, which must match exactly once unless `replace_all` is set."""

    file_path: str
    old_string: str
    new_string: str
    replace_all: bool = False


def edit_tool(workspace: Workspace) -> Tool:
    return typed_tool(
        "Edit",
        "Replace exact text in a file.",
        EditArguments,
        partial(_edit, workspace),
        target=workspace.target_of,
        unlisted=("replace_all",),
        preview=lambda arguments: textfile.diff(arguments.file_path, *_planned(workspace, arguments)[1:3]),
    )


def _planned(workspace: Workspace, arguments: EditArguments) -> tuple[Path, bytes, bytes, int]:
    """The file, its bytes now and afterwards, and the number of places changed."""
    path = workspace.existing_file(arguments.file_path)
    old = textfile.load_for_change(path, workspace.name(path))
    return path, old, *replace_text(old, arguments.old_string, arguments.new_string, arguments.replace_all)


def _edit(workspace: Workspace, arguments: EditArguments, _: ToolContext) -> ToolOutput:
    path, old, new, count = _planned(workspace, arguments)
    name = workspace.name(path)
    textfile.save(path, new)
    # An exact match is proof enough for an edit, but it does not count as having read the file.
    was_current = workspace.seen_version(path) == textfile.version_of_bytes(old)
    line = old.count(b"\n", 0, textfile.common_ends(old, new)[0]) + 1
    return ToolOutput(
        f"Edited {name} at line {line}." if count == 1 else f"Edited {name} in {count} places.",
        diff=textfile.diff(name, old, new),
        details=workspace.mark_changed(path)
        | (workspace.mark_seen(path, textfile.version_of_bytes(new)) if was_current else {}),
    )


def replace_text(content: bytes, old: str, new: str, everywhere: bool) -> tuple[bytes, int]:
    """The new content and the number of places changed. LF in `old` matches either line ending."""
    if old == new:
        raise ToolError("old_string and new_string are the same. Nothing was changed.")
    if not old:
        if content:
            raise ToolError("old_string is empty. To add text, repeat a nearby line in both strings.")
        return new.encode(), 1
    if not new.isascii() and not textfile.is_utf8(content):
        raise ToolError("The file is not UTF-8, so new_string must be ASCII. Or convert it first with iconv.")
    for form in (None, "NFC", "NFD"):  # The same accent may be stored as one character or two.
        wanted, replacement = (unicodedata.normalize(form, each) if form else each for each in (old, new))
        pattern = _pattern(wanted)
        if first := pattern.search(content):
            break
    else:
        raise ToolError(_not_found(content, old))
    # An overlapping match makes it ambiguous too. A CRLF that opens the match is not a second one.
    second_from = first.start() + (2 if first[0].startswith(b"\r\n") else 1)
    if not everywhere and pattern.search(content, second_from):
        places = counted(max(sum(1 for _ in pattern.finditer(content)), 2), "place")
        raise ToolError(
            f"old_string matches {places}. Include more surrounding lines, or set replace_all=true."
        )
    usual = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"
    lines = replacement.encode()
    if "\r\n" in new or old.replace("\r\n", "\n") == new:  # The model chose the endings itself.
        return pattern.subn(lambda _: lines, content)
    return pattern.subn(lambda match: _with_endings(match, lines, usual), content)


def _pattern(old: str) -> re.Pattern[bytes]:
    if "\r\n" in old:
        return re.compile(re.escape(old.encode()))
    return re.compile(rb"\r?\n".join(map(re.escape, old.encode().split(b"\n"))))


def _with_endings(match: re.Match[bytes], replacement: bytes, usual: bytes) -> bytes:
    """Each surviving or changed line keeps its own ending. An added line takes its neighbour's."""
    if b"\n" not in replacement:
        return replacement
    endings = re.findall(rb"\r?\n", match[0])
    if not endings:
        line_end = match.string.find(b"\n", match.end(), match.end() + 10_000)
        if line_end < 0:
            endings = [usual]
        else:
            has_cr = match.string[line_end - 1 : line_end] == b"\r"
            endings = [b"\r\n" if has_cr else b"\n"]
    *new_lines, last = replacement.split(b"\n")
    chosen = [endings[min(at, len(endings) - 1)] for at in range(len(new_lines))]
    if len(set(endings)) > 1 and len(endings) <= MAX_LINES_TO_ALIGN:
        from difflib import SequenceMatcher

        aligned = SequenceMatcher(None, re.split(rb"\r?\n", match[0])[:-1], new_lines, autojunk=False)
        for _, old_start, old_end, new_start, new_end in aligned.get_opcodes():
            for at in range(new_start, new_end):
                chosen[at] = endings[max(min(old_start + at - new_start, old_end - 1), 0)]
    return b"".join(line + ending for line, ending in zip(new_lines, chosen, strict=True)) + last


def _not_found(content: bytes, old: str) -> str:
    if re.match(r"\d+\t", old):
        return "old_string was not found. Leave out the line numbers that Read shows."
    nearest = nearest_passage(content.decode("utf-8-sig", "replace"), old)
    if nearest is None:
        return "old_string was not found, and nothing is close. Read the file, then copy the text exactly."
    line, passage = nearest
    return f"old_string was not found. The nearest match is at line {line}; copy it exactly:\n{passage}"
