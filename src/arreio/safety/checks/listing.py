"""Listing and reading the files that could bear on a check, whether or not git ignores them."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.core.patterns import lazy_pattern
from arreio.safety.checks.patterns import RUNNER_PACKAGE, is_test

MAX_READ_BYTES = 2_000_000
MANIFESTS = frozenset(("package.json", "pyproject.toml", "setup.py", "setup.cfg", "Cargo.toml", "pom.xml"))

_LEFT_OUT = lazy_pattern(
    r"\.(git|hg|svn|jj|arreio|claude|hypothesis|nyc_output|next|gradle|(\w+_)?cache)|__pycache__"
)
_BUILT = ("build", "dist", "target", "coverage", "htmlcov")
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>")
_PACKAGE_FOLDERS = ("site-packages", "node_modules")

Listing = dict[str, bool]
"""By relative path: whether the file lies in a virtual environment or in node_modules."""


def list_files(project: Path, named: Collection[str], cancel: Cancel) -> Listing:
    """Without caches, or build output that is not `named`. Of what is installed, only what runs tests."""
    files: Listing = {}
    followed: set[str] = set()
    waiting = [("", False)]
    while waiting:
        cancel.check()
        folder, is_installed = waiting.pop()
        entries = _entries(f"{project}/{folder}")
        name = os.path.basename(folder[:-1])
        if name in _PACKAGE_FOLDERS:
            is_installed = True
            entries = {each: entry for each, entry in entries.items() if _runs_tests(each)}
        elif folder and (name in (".venv", "venv") or "pyvenv.cfg" in entries or "conda-meta" in entries):
            libraries = (project / folder).glob("lib/*/site-packages")
            waiting += [(f"{each.relative_to(project)}/", True) for each in libraries]
            is_installed = True
            entries = {each: entries[each] for each in ("bin", "pyvenv.cfg") if each in entries}
        is_top = not is_installed and (not folder or not MANIFESTS.isdisjoint(entries))
        for each, entry in entries.items():
            path = folder + each
            if not _is_folder(entry):
                files[path] = is_installed
            elif _LEFT_OUT.fullmatch(each) or (is_top and each in _BUILT and each not in named):
                continue
            elif not entry.is_symlink():
                waiting.append((f"{path}/", is_installed))
            elif (target := os.path.realpath(entry)) not in followed and _is_worth_following(entry):
                followed.add(target)
                waiting.append((f"{path}/", is_installed))
    return files


def read_small(path: Path | str) -> bytes | None:
    """None for what is missing, large, unreadable or no plain file. A pipe does not block it."""
    with suppress(OSError, ValueError), open(path, "rb", opener=_without_blocking) as file:
        facts = os.fstat(file.fileno())
        if stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_READ_BYTES:
            return file.read(facts.st_size)
    return None


def is_compiled(path: str) -> bool:
    with suppress(OSError, ValueError), open(path, "rb", opener=_without_blocking) as file:
        return os.path.isfile(path) and file.read(8).startswith(_COMPILED)
    return False


def as_text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _without_blocking(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as found:
        return {each.name: each for each in found}
    return {}


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # A link may lead back to itself.
        return entry.is_dir()
    return False


def _runs_tests(name: str) -> bool:
    return name == ".bin" or name.endswith(".pth") or bool(RUNNER_PACKAGE.fullmatch(name.partition(".")[0]))


def _is_worth_following(link: os.DirEntry[str]) -> bool:
    is_known = link.name in (*_PACKAGE_FOLDERS, "bin", ".bin") or _runs_tests(link.name)
    is_marked = any(os.path.exists(f"{link.path}/{each}") for each in ("__init__.py", "pyvenv.cfg"))
    return is_known or is_marked or is_test(f"{link.name}/")
