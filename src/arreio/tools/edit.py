"""The Edit tool. It works on the file's bytes, and those outside the edit never change."""

import re
import unicodedata
from functools import partial
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.text import counted
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools import notebook, textfile
from arreio.tools.likeness import find_likeness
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
        "Replace exact text.",
        EditArguments,
        partial(_edit, workspace),
        target=workspace.target_of,
        unlisted=("replace_all",),
        preview=lambda arguments: textfile.diff(arguments.file_path, *_planned(workspace, arguments).views),
    )


class _Planned(Struct):
    """An edit that has been worked out, and not yet saved."""

    path: Path
    old: bytes
    new: bytes = b""
    count: int = 0
    overlooked: str = ""

    @property
    def views(self) -> tuple[bytes, bytes]:
        """Before and after, as Read shows them."""
        if notebook.is_notebook(self.path) and (cells := notebook.as_text(self.old)):
            return cells, notebook.as_text(self.new) or b""
        return self.old, self.new


def _planned(workspace: Workspace, arguments: EditArguments) -> _Planned:
    path = workspace.existing_file(arguments.file_path)
    plan = _Planned(path, workspace.load_for_change(path))

    def edited(content: bytes) -> bytes:
        textfile.refuse_copied_view(content, arguments.new_string)
        new, plan.count, plan.overlooked = _replace_forgivingly(content, arguments)
        return new

    if notebook.is_notebook(path) and notebook.as_text(plan.old):
        try:
            plan.new = notebook.edit_cells(plan.old, edited)
            return plan
        except _NotFound:
            if arguments.old_string.encode() not in plan.old:  # Otherwise it is about the JSON itself.
                raise
    plan.new = edited(plan.old)
    return plan


def _edit(workspace: Workspace, arguments: EditArguments, _: ToolContext) -> ToolOutput:
    plan = _planned(workspace, arguments)
    path, name, (old, new) = plan.path, workspace.name(plan.path), plan.views
    textfile.save(path, plan.new)
    details = workspace.mark_changed(path)
    # A match is proof enough for an edit, but it does not count as having read the file.
    if workspace.seen_version(path) == textfile.version_of_bytes(plan.old):
        details |= workspace.mark_seen(path, textfile.version_of_bytes(plan.new), workspace.seen_lines(path))
    line = old.count(b"\n", 0, textfile.common_ends(old, new)[0]) + 1
    said = f"Edited {name} at line {line}." if plan.count == 1 else f"Edited {name} in {plan.count} places."
    if plan.overlooked:
        said += f" old_string differed in {plan.overlooked}, so the file's own style was kept."
    return ToolOutput(said, diff=textfile.diff(name, old, new), details=details)


class _NotFound(ToolError):
    """The text is nowhere in the file."""


def _replace_forgivingly(content: bytes, arguments: EditArguments) -> tuple[bytes, int, str]:
    old, new = arguments.old_string, arguments.new_string
    try:
        return *replace_text(content, old, new, arguments.replace_all), ""
    except _NotFound:
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        if not (like := find_likeness(text, old, new)) or "\ufffd" in like.old:
            raise _NotFound(_not_found(content, old)) from None
    if like.old == like.new:
        raise ToolError(f"The file already has new_string, but for {like.overlooked}. Nothing was changed.")
    return *replace_text(content, like.old, like.new, False), like.overlooked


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
        raise _NotFound
    # An overlapping match makes it ambiguous too. A CRLF that opens the match is not a second one.
    second_from = first.start() + (2 if first[0].startswith(b"\r\n") else 1)
    if not everywhere and pattern.search(content, second_from):
        starts = [each.start() for each in pattern.finditer(content)]
        lines = ", ".join(str(content.count(b"\n", 0, at) + 1) for at in starts[:5])
        places = f"{counted(max(len(starts), 2), 'place')} (line {lines})"
        raise ToolError(
            f"old_string matches {places}. Include more surrounding lines, or set replace_all=true."
        )
    usual = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"
    encoded = replacement.encode()
    if "\r\n" in new or old.replace("\r\n", "\n") == new:  # The model chose the endings itself.
        return pattern.subn(lambda _: encoded, content)
    return pattern.subn(lambda match: _with_endings(match, encoded, usual), content)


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
