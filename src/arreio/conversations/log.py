"""A conversation's file: append-only JSON lines, private to the user, with one writer at a time."""

import codecs
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from arreio.conversations.records import FORMAT_VERSION, Header, Line, Record
from arreio.core.errors import ArreioError
from arreio.core.text import well_formed
from arreio.storage.files import open_private, try_lock, write_all
from arreio.storage.folders import data_folder, key_for, make_private

_decode_line = msgspec.json.Decoder(Line).decode


def _conversations() -> Path:
    return data_folder() / "conversations"


def new_path(project: Path, chosen_id: str = "") -> Path:
    if chosen_id and any(path.stem == chosen_id for path in all_paths(None)):
        raise ArreioError(f"There is a conversation {chosen_id} already. To go on with it: -r {chosen_id}")
    return _conversations() / key_for(project) / f"{chosen_id or os.urandom(6).hex()}.jsonl"


def copy_log(old: Path, new: Path) -> None:
    header, lines = read_log(old)
    records = [msgspec.structs.replace(header, id=new.stem), *lines]
    make_private(new.parent)
    with open_private(new) as file:
        write_all(file, b"".join(msgspec.json.encode(each) + b"\n" for each in records))


def remove_log(path: Path) -> None:
    """With its subagents' logs."""
    path.unlink(missing_ok=True)
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)


def all_paths(project: Path | None) -> list[Path]:
    return list(_conversations().glob(f"{key_for(project) if project else '*'}/*.jsonl"))


def latest_path(project: Path, users_own: bool = False) -> Path:
    """With `users_own`, not one that a build held."""
    for path in sorted(all_paths(project), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        if not (users_own and _is_a_builds(path)):
            return path
    raise ArreioError(f"There is no conversation to continue in {project}. See: arreio sessions --all")


def _is_a_builds(path: Path) -> bool:
    with path.open("rb") as file, suppress(msgspec.DecodeError, UnicodeDecodeError):
        return bool(_decode_header(path, file.readline()).title)
    return False


def find_path(id_prefix: str) -> Path:
    prefix = id_prefix.strip().lower()
    paths = [path for path in all_paths(None) if prefix and path.stem.startswith(prefix)]
    if not paths:
        raise ArreioError(f"No conversation has the id {id_prefix!r}. See: arreio sessions --all")
    if len(paths) > 1:
        ids = ", ".join(sorted(path.stem for path in paths)[:5])
        raise ArreioError(f"Several conversations start with {id_prefix!r} ({ids}). Give more of the id.")
    return paths[0]


class Log:
    """Nothing is created until the first record, so a run that never starts leaves no file."""

    def __init__(self, path: Path, project: Path, title: str = "") -> None:
        self.path = path
        self.header = Header(FORMAT_VERSION, path.stem, well_formed(str(project)), time.time(), title)
        self._file: BinaryIO | None = None
        self._size = 0

    def load(self) -> list[Record]:
        """Lock the file and return its records. A torn last line moves to a `.torn` file."""
        file = self._open()
        try:
            return self._read(file)
        except BaseException:
            self.close()
            raise

    def append(self, record: Record) -> None:
        """The record is with the operating system, whole, when this returns."""
        content = msgspec.json.encode(Line(time.time(), record)) + b"\n"
        if self._size == 0:
            content = msgspec.json.encode(self.header) + b"\n" + content
        try:
            self._write(self._file or self._open(), content)
        except OSError as error:
            raise ArreioError(
                f"Cannot save the conversation in {self.path.parent}: {error.strerror}. "
                "Free some space, or set XDG_DATA_HOME to a writable folder."
            ) from error

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _open(self) -> BinaryIO:
        make_private(self.path.parent)
        file = open_private(self.path)
        if not try_lock(file):
            file.close()
            raise ArreioError(
                f"Conversation {self.path.stem} is open in another process. Close it, or start a new one."
            )
        self._file = file
        return file

    def _write(self, file: BinaryIO, content: bytes) -> None:
        try:
            write_all(file, content)
        except OSError:
            file.truncate(self._size)  # Half a line would damage the next one too.
            raise
        self._size += len(content)

    def _read(self, file: BinaryIO) -> list[Record]:
        header, lines, torn = _parse(self.path)
        self.header = header or self.header
        self._size = file.seek(0, os.SEEK_END) - len(torn) if header else 0
        if torn:
            with open_private(self.path.with_suffix(".torn")) as kept:
                write_all(kept, torn + b"\n")
        if self._size < file.seek(0, os.SEEK_END):
            file.truncate(self._size)
        if self._size and os.pread(file.fileno(), 1, self._size - 1) != b"\n":
            self._write(file, b"\n")
        return [line.record for line in lines]


def read_log(path: Path) -> tuple[Header, list[Line]]:
    """Without locking or changing the file, so that a running conversation can be read."""
    header, lines, _ = _parse(path)
    if header is None:
        raise ArreioError(f"{path} is empty.")
    return header, lines


def _parse(path: Path) -> tuple[Header | None, list[Line], bytes]:
    """Also returns the last line if it is torn."""
    header = None
    lines: list[Line] = []
    with path.open("rb") as reader:
        for number, line in enumerate(reader, 1):
            content = line.removeprefix(codecs.BOM_UTF8).strip()
            try:
                if content and header:
                    lines.append(_decode_line(content))
                elif content:
                    header = _decode_header(path, content)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if not line.endswith(b"\n"):
                    return header, lines, line
                raise ArreioError(
                    f"{path}, line {number}, is damaged ({error}). "
                    "Mend or delete that line, or start a new conversation."
                ) from error
    return header, lines, b""


def _decode_header(path: Path, content: bytes) -> Header:
    version = msgspec.json.decode(content, type=dict).get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ArreioError(f"{path} is in format {version}, from a newer Arreio. Upgrade to open it.")
    return msgspec.json.decode(content, type=Header)
