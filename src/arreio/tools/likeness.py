"""Finding the lines that an edit means, when it has the wrong indentation, quotes or trailing space."""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.text import PLAIN_MARKS

MAX_LISTED = 5
_QUOTES = {ord("'"): '"'}


class Likeness(Struct, frozen=True):
    """The file's own text, what to put there in the file's own style, and what had to be overlooked."""

    old: str
    new: str
    overlooked: str


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _plain(text: str) -> str:
    """As long as the text, so that a place in one is the same place in the other."""
    return text.translate(PLAIN_MARKS).translate(_QUOTES)


def find_likeness(text: str, old: str, new: str) -> Likeness | None:
    """`text` has LF line ends. Raises if it could be more than one place."""
    old, new = (each.replace("\r\n", "\n") for each in (old, new))
    if not old.strip():
        return None
    if text != unicodedata.normalize("NFC", text):
        old, new = (unicodedata.normalize("NFD", each) for each in (old, new))
    plain, wanted = _plain(text), [_plain(line).strip(" \t") for line in old.strip("\n").split("\n")]
    # One string search, in a copy without the spaces at each line's ends, keeps this linear.
    lines, bare = text.split("\n"), [line.strip(" \t") for line in plain.split("\n")]
    haystack, needle = "\n" + "\n".join(bare) + "\n", "\n".join(wanted)
    if starts := _line_numbers(haystack, f"\n{needle}\n", 0):
        _require_one(starts)
        found = lines[starts[0] : starts[0] + len(wanted)]
        return _whole_lines(found, old, new, lines)
    if starts := _line_numbers(plain, _plain(old), 0):
        _require_one(starts)
        at = plain.index(_plain(old))
        own = text[at : at + len(old)]
        return Likeness(own, _with_marks(own, old, new), "quotes")
    if len(wanted) > 1 and (starts := _line_numbers(haystack, needle, -1)):
        _require_one(starts)
        found = lines[starts[0] : starts[0] + len(wanted)]
        return _with_cut_ends(found, old.strip("\n"), new.strip("\n"), lines)
    return None


def _line_numbers(haystack: str, needle: str, shift: int) -> list[int]:
    found: list[int] = []
    at = haystack.find(needle)
    while at >= 0 and len(found) <= MAX_LISTED:
        found.append(haystack.count("\n", 0, at) + shift)
        at = haystack.find(needle, at + 1)
    return found


def _require_one(starts: list[int]) -> None:
    if len(starts) > 1:
        listed = ", ".join(str(each + 1) for each in starts[:MAX_LISTED]) + (
            "…" if starts[MAX_LISTED:] else ""
        )
        raise ToolError(
            f"old_string was not found exactly, and is like the text at lines {listed}. "
            "Include more surrounding lines."
        )


def _with_cut_ends(found: list[str], old: str, new: str, lines: list[str]) -> Likeness | None:
    """The edit begins or ends within a line. With the rest of those lines, it is one of whole lines."""
    first, *_, last = (line.strip(" \t") for line in old.split("\n"))
    before = found[0].rstrip(" \t")[: -len(first) or None]
    after = found[-1].lstrip(" \t")[len(last) :]
    if before.strip():
        old, new = (before + each.lstrip(" \t") for each in (old, new))
    return _whole_lines(
        found, old.rstrip(" \t") + after, new.rstrip(" \t") + after, lines, bool(before.strip())
    )


def _whole_lines(
    found: list[str], old: str, new: str, lines: list[str], is_cut: bool = False
) -> Likeness | None:
    leading, trailing = (len(old) - len(old.lstrip("\n")), len(old) - len(old.rstrip("\n")))
    written = old.strip("\n").split("\n")
    is_removal = not new
    new = re.sub(rf"\A\n{{0,{leading}}}|\n{{0,{trailing}}}\Z", "", new)
    pairs = [(_indent(a), _indent(b)) for a, b in zip(written, found, strict=True) if a.strip()]
    # A model often begins at the first word, and indents only the lines after it.
    begins_bare = len(pairs) > 1 and (is_cut or not pairs[0][0]) and not _keeps_its_shape(pairs)
    known = pairs[1:] if begins_bare or (is_cut and len(pairs) > 1) else pairs
    if not _keeps_its_shape(known):
        return None
    from difflib import SequenceMatcher

    replacing, result = new.split("\n"), []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, written, replacing).get_opcodes():
        if kind == "equal":
            result += found[start:end]
            continue
        for at in range(new_start, new_end):
            line, own = replacing[at], "\n".join(found[start:end])
            body = _with_marks(own, "\n".join(written[start:end]), line.lstrip(" \t"))
            is_first = at == 0 and known is not pairs and (is_cut or not _indent(line))
            indent = _indent(found[0]) if is_first else _reindented(_indent(line), known, lines)
            if indent is None and body:
                return None
            result.append(f"{indent}{body}" if body else "")
    own = "\n".join(found)
    ending = "\n" if is_removal and (trailing or leading) and found[-1] is not lines[-1] else ""
    return Likeness(own + ending, "\n".join(result), _differences(written, found))


def _width(indent: str) -> int:
    return len(indent.expandtabs(4))


def _keeps_its_shape(pairs: list[tuple[str, str]]) -> bool:
    """Lines that are deeper than others in the edit are so in the file, and no others."""
    levels = sorted({(_width(written), _width(own)) for written, own in pairs})
    return all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(levels))


def _reindented(indent: str, pairs: list[tuple[str, str]], lines: list[str]) -> str | None:
    """`None` if it would lie to the left of the margin."""
    levels = {_width(written): own for written, own in pairs}
    if _width(indent) in levels:
        return levels[_width(indent)]
    near = min(levels, key=lambda each: abs(each - _width(indent)))
    own, more = levels[near], _width(indent) - near
    uses_tabs = "\t" in "".join(levels.values()) or (not own and any(each[:1] == "\t" for each in lines))
    low, high = min(levels), max(levels)
    if low < high:
        scale = (_width(levels[high]) - _width(levels[low])) / (high - low)
    else:  # With tabs, one level shows how many spaces the model writes for each.
        scale = _width(own) / near if uses_tabs and own and near and near % len(own) == 0 else 1
    width = _width(own) + round(more * scale)
    if width < 0:
        return None
    return "\t" * -(-width // 4) if uses_tabs else " " * width


def _with_marks(own: str, written: str, new: str) -> str:
    """Where the new text repeats the old, it keeps the file's quotes."""
    own, written = own.strip(" \t"), written.strip(" \t")
    if own == written or _plain(own) != _plain(written):
        return new
    marks = [[each for each in text if _plain(each) == '"'] for text in (own, written, new)]
    if marks[1] == marks[2]:
        kept = iter(marks[0])
        new = "".join(next(kept) if _plain(each) == '"' else each for each in new)
    start = _shared(written, new)
    end = _shared(written[start:][::-1], new[start:][::-1])

    def respaced(theirs: str, ours: str) -> str:
        return "".join(b if _plain(a) == '"' else a for a, b in zip(theirs, ours, strict=True))

    head = respaced(own[:start], new[:start])
    return head + new[start : len(new) - end] + respaced(own[len(own) - end :], new[len(new) - end :])


def _shared(one: str, other: str) -> int:
    pairs = enumerate(zip(_plain(one), _plain(other), strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def _differences(written: list[str], found: list[str]) -> str:
    kinds: dict[str, Callable[[str], str]] = {
        "indentation": _indent,
        "quotes": lambda line: line.strip(" \t"),
        "trailing space": lambda line: line[len(line.rstrip(" \t")) :],
    }
    pairs = list(zip(written, found, strict=True))
    named = [name for name, part in kinds.items() if any(part(a) != part(b) for a, b in pairs)]
    return " and ".join(named) or "blank lines"
