"""Finding a file by its name as people and models type it."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from arreio.core.text import PLAIN_MARKS


def _as_it_looks(name: str) -> str:
    return unicodedata.normalize("NFC", name).translate(PLAIN_MARKS).strip()


def _as_it_sounds(name: str) -> str:
    letters = unicodedata.normalize("NFKD", _as_it_looks(name))
    return "".join(each for each in letters if not unicodedata.combining(each)).casefold()


def find_as_typed(folder: Path, written: str, may_be_new: bool) -> Path:
    """The path as written, unless there is none and exactly one other fits.

    A new file may differ from an old one in case or accents alone, so for it only look-alikes count.
    """
    path = folder / os.path.expanduser(written)
    if os.path.lexists(path):
        return path
    bare = re.sub(r"""\A(["'`])(.+)\1\Z""", r"\2", written.strip())
    bare = unquote(bare.removeprefix("file://")) if bare.startswith("file:///") else bare
    spellings = [bare, re.sub(r"\\(\W)", r"\1", bare), bare.removeprefix("@"), bare.replace("\\", "/")]
    likenesses = [_as_it_looks] if may_be_new else [_as_it_looks, _as_it_sounds]
    for spelling in dict.fromkeys(spellings):
        if os.path.lexists(found := _step_by_step(folder / os.path.expanduser(spelling), likenesses)):
            return found
    return _step_by_step(folder / os.path.expanduser(bare), likenesses) if may_be_new else path


def _step_by_step(path: Path, likenesses: Sequence[Callable[[str], str]]) -> Path:
    found = Path(path.anchor)
    for part in path.parts[1:]:
        for likeness in likenesses:
            with suppress(OSError):
                if not os.path.lexists(found / part):
                    alike = [name for name in os.listdir(found) if likeness(name) == likeness(part)]
                    part = alike[0] if len(alike) == 1 else part
        found /= part
    return found
