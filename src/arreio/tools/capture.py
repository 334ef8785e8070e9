"""A command's output, in constant memory: the head and tail are kept, and the whole goes to a file."""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

from arreio.core.patterns import lazy_pattern
from arreio.storage.files import open_private, write_all
from arreio.storage.outputs import OutputStore, head_and_tail

MAX_SAVED_BYTES = 2_000_000_000

_REPORT_MARK = lazy_pattern(rb'"verdict\\?/1"')
_MARK_BYTES = 12
_ESCAPES = lazy_pattern(r"\x1b\[[0-?]*[ -/]*[@-~]")


def readable(output: bytes) -> str:
    """Without colour codes, which only cost tokens."""
    return _ESCAPES.sub("", output.decode(errors="replace")).replace("\r\n", "\n").replace("\0", "\ufffd")


def _has_mark(block: bytes) -> bool:
    return b'"verdict' in block and _REPORT_MARK.search(block) is not None  # `in` is the faster by far.


class Capture:
    """Takes output block by block, and gives back as much as the model's limit allows."""

    def __init__(self, store: OutputStore, limit: int) -> None:
        self.size = 0
        self.may_hold_report = False
        self._store = store
        self._limit = limit
        self._kept = 4 * limit
        """Enough bytes for `limit` characters."""
        self._head = b""
        self._tail = b""
        self._checksum = 0
        self._file: BinaryIO | None = None
        self._path = Path()

    def blank(self) -> "Capture":
        return Capture(self._store, self._limit)

    @property
    def is_full(self) -> bool:
        return self.size > MAX_SAVED_BYTES

    def add(self, block: bytes) -> None:
        if self.size + len(block) > self._kept:
            self.to_file()
        if self._file:
            write_all(self._file, block)
        if not self.may_hold_report:
            seam = self._tail[-_MARK_BYTES:] + block[:_MARK_BYTES]
            self.may_hold_report = _has_mark(seam) or _has_mark(block)
        self._head += block[: self._kept - len(self._head)]
        self._tail = (self._tail + block[-self._kept :])[-self._kept :]
        self._checksum = zlib.crc32(block, self._checksum)
        self.size += len(block)

    def to_file(self) -> Path:
        """Save what has come and all that follows."""
        if self._file is None:
            self._path = self._store.path(f"job-{os.urandom(3).hex()}.txt")
            self._file = open_private(self._path)
            write_all(self._file, self._head)
        return self._path

    def whole(self) -> str:
        """Unbounded, so look at `size` first, and call it before `text` renames the file."""
        return readable(self._path.read_bytes() if self._file else self._head)

    def text(self, is_final: bool) -> str:
        """At most the limit. A final text names the saved file by its content."""
        head = readable(self._head).rstrip()
        if self.size <= self._kept and len(head) <= self._limit:
            return head
        saved = self.to_file()
        if is_final:
            saved = saved.replace(self._store.path_for(self._checksum, self.size))
        return head_and_tail(head, readable(self._tail).rstrip(), self.size, saved, self._limit)

    def close(self) -> None:
        if self._file:
            self._file.close()
