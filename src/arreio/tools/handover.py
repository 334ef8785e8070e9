"""The file through which a command reaches its shell, and the shell's folder and variables come back."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arreio.core.patterns import lazy_pattern
from arreio.storage.files import write_all

MAX_REPORT_BYTES = 2_000_000

# The command comes in a file, since an argument has a size limit. Variables are set by the shell itself,
# so that LD_PRELOAD or PATH never reaches the programs that start the sandbox.
WRAPPER = (
    'readonly _arreio_file="$1"; shift; '
    '{ IFS= read -r -d "" _arreio_exports; IFS= read -r -d "" _arreio_command; } <"$_arreio_file" || exit; '
    'eval "$_arreio_exports"; '
    "_arreio_report() { "
    '{ builtin pwd -P; printf "\\0"; builtin export -p; printf "\\0"; } >>"$_arreio_file"; }; '
    "_arreio_report 2>/dev/null; trap '{ _arreio_report; } 2>/dev/null' EXIT; "
    'eval "$_arreio_command"; '
    "{ set -- $?; _arreio_report; _arreio_report() { :; }; set +x; } 2>/dev/null; exit $1"
)
_EXPORT = lazy_pattern(
    rb"""^(?:declare -[a-z]+|export) (\w+)=("(?>[^"\\$`]|\\.)*+"|\$'(?>[^'\\]|\\.)*+')$""", re.M | re.S
)
_THE_SHELLS_OWN = lazy_pattern(rb"_|PWD|OLDPWD|SHLVL|SHELLOPTS|BASHOPTS|_arreio_.*")


class Exports:
    """What commands have exported or unset so far. Values stay as the shell quoted them."""

    def __init__(self) -> None:
        self.quoted: dict[bytes, bytes | None] = {}

    def script(self) -> bytes:
        return b"".join(
            b"unset %s\n" % name if value is None else b"export %s=%s\n" % (name, value)
            for name, value in self.quoted.items()
        )

    def learn(self, at_start: bytes, at_end: bytes) -> None:
        if at_start == at_end:
            return
        before, after = (dict(_EXPORT.findall(each)) for each in (at_start, at_end))
        for name in before | after:
            if before.get(name) != after.get(name) and not _THE_SHELLS_OWN.fullmatch(name):
                self.quoted[name] = after.get(name)


class Handover:
    """One command's file."""

    def __init__(self, path: str, descriptor: int, report_start: int) -> None:
        self.path = path
        self._descriptor = descriptor
        self._report_start = report_start

    def take_report(self, exports: Exports) -> Path | None:
        """The folder in which the command ended. There is no report if it replaced its shell."""
        size = min(os.fstat(self._descriptor).st_size, MAX_REPORT_BYTES)
        *parts, rest = os.pread(self._descriptor, size, self._report_start).split(b"\0")
        if len(parts) < 4 or len(parts) % 2 or rest:
            return None
        exports.learn(parts[1], parts[-1])
        return Path(os.fsdecode(parts[-2].removesuffix(b"\n")))


@contextmanager
def handed_over(folder: Path, exports: bytes, command: str) -> Iterator[Handover]:
    path = f"{folder}/.command-{os.getpid()}-{os.urandom(8).hex()}"
    content = exports + b"\0" + command.encode() + b"\0"
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb", buffering=0) as file:
            write_all(file, content)
            yield Handover(path, descriptor, len(content))
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)
