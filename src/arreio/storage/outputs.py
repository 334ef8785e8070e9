"""Long tool output: the model gets its head and tail, and the path of the whole."""

import zlib
from pathlib import Path

from arreio.core.text import byte_size
from arreio.storage.files import write_atomically
from arreio.storage.folders import make_private, remove_older_than

KEEP_DAYS = 14
NOTE_CHARACTERS = 100


class OutputStore:
    """One conversation's saved output."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        if not self.folder.exists():
            remove_older_than(self.folder.parent, "*", KEEP_DAYS)
        return make_private(self.folder) / name

    def path_for(self, checksum: int, size: int) -> Path:
        """Named by content, so that a repeated call gives an identical result and is seen as one."""
        return self.path(f"{checksum:08x}{size:x}.txt")

    def save(self, text: str) -> Path:
        content = text.encode()
        path = self.path_for(zlib.crc32(content), len(content))
        write_atomically(path, content, new_mode=0o600)
        return path

    def clip(self, text: str, limit: int) -> str:
        if len(text) <= limit:
            return text
        return head_and_tail(text, text, len(text.encode()), self.save(text), limit)


def head_and_tail(head: str, tail: str, size: int, saved: Path, limit: int) -> str:
    """The start of `head` and the end of `tail`, cut at line ends where one is near."""
    half = max(limit - NOTE_CHARACTERS - len(str(saved)), 40) // 2
    head, tail = head[:half], tail[-half:]
    if (end := head.rfind("\n")) > half // 2:
        head = head[:end]
    if 0 <= (start := tail.find("\n")) < half // 2:
        tail = tail[start + 1 :]
    return f"{head}\n[… cut. All {byte_size(size)} are saved in {saved}; Read or grep that file.]\n{tail}"
