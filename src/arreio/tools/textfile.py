"""Text files as bytes, so that changing one part cannot disturb another."""

import codecs
import os
import re
from pathlib import Path

from arreio.core.errors import ToolError
from arreio.core.hashing import blake2b
from arreio.core.patterns import lazy_pattern
from arreio.core.text import byte_size
from arreio.storage.files import write_atomically
from arreio.tools.notebook import MAX_NOTEBOOK_BYTES

MAX_EDITABLE_BYTES = 10_000_000
MAX_DIFF_LINES = 2000
LINE_CUT = "[… line cut; see the rest with Bash]"
_ONLY_IN_A_VIEW = lazy_pattern(
    rf"{re.escape(LINE_CUT)}|^\[More follows\. Read with offset=\d+\.\]$|^\[\ufffd marks bytes.*|^\[… cut .*",
    re.MULTILINE,
)


def version_of(path: Path) -> str:
    """By content, so that a `touch` or a checkout of the same bytes is no change."""
    facts = path.stat()
    if facts.st_size > MAX_EDITABLE_BYTES:
        return f"{facts.st_size}:{facts.st_mtime_ns}"
    return version_of_bytes(path.read_bytes())


def version_of_bytes(content: bytes) -> str:
    return blake2b(content, digest_size=12).hexdigest()


def require_text(name: str, beginning: bytes) -> None:
    if beginning.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ToolError(f"{name} is UTF-16. Use Bash: iconv -f UTF-16 -t UTF-8")
    if b"\0" in beginning[:8192]:
        raise ToolError(f"{name} is binary. Use Bash, with a program that knows its format.")


def refuse_copied_view(old: bytes, new: str) -> None:
    """Read's notes and line numbers are not the file's, unless it already has such text."""
    if (note := _ONLY_IN_A_VIEW.search(new)) and note[0][:12].encode() not in old:
        raise ToolError(f"Not saved: {note[0][:60]!r} is Read's note, not the file's text. Leave it out.")
    numbered = [re.fullmatch(r" *(\d+)\t(.*)", line) for line in new.strip("\n").split("\n", 50)[:50]]
    if old and all(numbered) and not re.search(rb"(?m)^ *\d+\t", old):
        lines = old.decode("utf-8-sig", "replace").splitlines()
        if any(lines[int(each[1][:9]) - 1 :][:1] == [each[2]] for each in numbered if each):
            raise ToolError("Not saved: the lines begin with Read's line numbers. Leave those out.")


def is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def in_the_style_of(old: bytes, new: bytes) -> bytes:
    """Read shows neither a BOM nor CRLF, so the model cannot be expected to write them back."""
    if b"\r" not in new and old.count(b"\r\n") * 2 > old.count(b"\n"):
        new = new.replace(b"\n", b"\r\n")
    if old.startswith(codecs.BOM_UTF8) and not new.startswith(codecs.BOM_UTF8):
        new = codecs.BOM_UTF8 + new
    return new


def size_limit(path: Path) -> int:
    return MAX_NOTEBOOK_BYTES if path.suffix.lower() == ".ipynb" else MAX_EDITABLE_BYTES


def load_for_change(path: Path, name: str) -> bytes:
    if path.stat().st_size > size_limit(path):
        raise ToolError(f"{name} is over {byte_size(size_limit(path))}. Change it with Bash.")
    # Replacing a file needs only the folder's permission, so the file's own is checked here.
    if not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222:
        raise ToolError(f"{name} is read-only. Ask the user before you change its mode.")
    content = path.read_bytes()
    require_text(name, content)
    return content


def save(path: Path, content: bytes) -> None:
    if len(content) > size_limit(path):
        raise ToolError(f"The file would be over {byte_size(size_limit(path))}. Make it with Bash.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


def common_ends(old: bytes, new: bytes) -> tuple[int, int]:
    """How many bytes the two share at the start, and how many more at the end."""

    def shared(one: bytes, other: bytes) -> int:
        step = 4096
        at = next(
            (at for at in range(0, len(one), step) if one[at : at + step] != other[at : at + step]), None
        )
        if at is None:
            return len(one)
        pairs = zip(one[at : at + step], other[at : at + step], strict=False)
        return next((at + more for more, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))

    start = shared(old, new)
    return start, shared(old[start:][::-1], new[start:][::-1])


def diff(name: str, old: bytes, new: bytes) -> str | None:
    """A unified diff for display, or `None` when the change is too large to be worth showing."""
    from difflib import unified_diff

    start, end = common_ends(old, new)
    for _ in range(4):  # Keep three whole lines of context on each side.
        start = max(old.rfind(b"\n", 0, start), 0)
        newline = old.find(b"\n", len(old) - end)
        end = len(old) - newline - 1 if newline >= 0 else 0
    if start > 0:
        start += 1  # Past the newline.
    parts = [each[start : len(each) - end] for each in (old, new)]
    if max(part.count(b"\n") for part in parts) > MAX_DIFF_LINES or max(map(len, parts)) > 500_000:
        return None
    before, after = ([line.decode(errors="replace") for line in part.splitlines()] for part in parts)
    skipped = old.count(b"\n", 0, start)
    return "\n".join(
        re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), line)
        if line[0] == "@"
        else line
        for line in unified_diff(before, after, name, name, lineterm="")
    )
