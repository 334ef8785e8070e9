"""Taking from a rewritten passage only the changes that the request accounts for.

A small model drops lines, adds remarks and alters neighbours as it copies, or writes just the one line.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from arreio.finding.words import (
    ROOT_LETTERS,
    asks_for_addition,
    asks_for_removal,
    quoted_texts,
    stems,
    telling_stems,
    without_quotations,
)
from arreio.rewriting.functions import indent_of

ALIKE = 0.6
_PROOFREADS = re.compile(r"(?i)\b(typos?|spelling|grammar|accents|proofread|acent\w+|ortogr\w+|digitação)\b")
_FORMATS = re.compile(r"(?i)format|indent|pretty")
_ADDS = re.compile(r"(?i)\b(add|put|replace|instead|adicion|coloc|coloq|inclu|tro[cq]|p[oõ]e|bot[ae])")
_GOES_ON = re.compile(r"(?i)\b(and|also|e|também)\b")
_ITEM = re.compile(r"""\s*(- \S+|"[^"\s]+",?)""")
_KEY = re.compile(r"""\s*(?:export |const |let |var )?["']?([\w.-]+)["']?\s*[:=]""")


def merged_lines(old: str, new: str, request: str) -> str:
    """A line's own words come first. Only if they explain nothing do those of its section count."""
    if _FORMATS.search(request) and "".join(old.split()) == "".join(new.split()):
        return new
    before, after = old.split("\n"), new.split("\n")
    judge = _Judge(request)
    aligned = SequenceMatcher(None, list(map(_bare, before)), list(map(_bare, after)), autojunk=False)
    for sections in ([""] * len(before), _sections(before)):
        lines: list[str] = []
        for kind, old_start, old_end, new_start, new_end in aligned.get_opcodes():
            were, are = before[old_start:old_end], after[new_start:new_end]
            lines += were if kind == "equal" else judge.settle(were, are, sections[old_start:old_end])
        if lines != before:
            break
    return "\n".join(_with_one_change(before, lines, request))


def _with_one_change(before: list[str], after: list[str], request: str) -> list[str]:
    """Where the request dictates one text, only the lines that have it change."""
    texts = [each for each in quoted_texts(request) if each not in "\n".join(before)]
    if len(before) != len(after) or len(texts) != 1 or not any(texts[0] in line for line in after):
        return after
    is_one_wish = not _GOES_ON.search(without_quotations(request))
    return [
        old if is_one_wish and texts[0] not in new else new for old, new in zip(before, after, strict=True)
    ]


def _sections(lines: list[str]) -> list[str]:
    """For each line, the heading or the less indented line that it stands under."""
    heading, parents, found = "", [""], []
    for line in lines:
        while len(parents) > 1 and line.strip() and len(indent_of(parents[-1])) >= len(indent_of(line)):
            parents.pop()
        found.append(parents[-1] or heading)
        heading = line if line.startswith("[") else heading
        parents += [line] if line.strip() else []
    return found


def with_commas(text: str) -> str:
    """JSON with a comma between each two lines of values, and none before a closing bracket."""
    lines = text.split("\n")
    filled = [at for at, line in enumerate(lines) if line.strip()]
    for at, following in pairwise(filled):
        bare = lines[at].rstrip().removesuffix(",")
        needs_one = bare[-1:] not in "{[:" and lines[following].lstrip()[0] not in "}],"
        lines[at] = f"{bare}," if needs_one else bare
    return "\n".join(lines)


def _bare(line: str) -> str:
    return line.strip().removesuffix(",")


class _Judge:
    """Decides, for lines that differ, which the request is about."""

    def __init__(self, request: str) -> None:
        self._roots = {each[:ROOT_LETTERS] for each in telling_stems(request)}
        self._request = request
        self._is_about_any_line = _PROOFREADS.search(request) is not None
        self._may_remove = asks_for_removal(request)
        self._only_adds = asks_for_addition(request)
        self._only_removes = self._may_remove and not self._only_adds and not _ADDS.search(request)

    def settle(self, were: list[str], are: list[str], sections: list[str]) -> Iterator[str]:
        unused = list(are)
        if self._only_removes:  # A model writes a remark where the line stood.
            unused = [line for line in are if any(len(line) <= len(each) or _key(line) for each in were)]
        for line, section in zip(were, sections, strict=True):
            twin = _twin(line, unused)
            if (
                twin is not None
                and self._only_adds
                and stems(line) - stems(twin)
                and not self._concerns(_key(line) or line)
            ):
                # The model wrote the new item over a neighbour.
                unused = [each for each in unused if each != twin or not _key(line)]
                twin = None
            elif twin is not None and self._only_removes and _ITEM.fullmatch(line):
                twin = None
            if twin is None:
                if not (self._may_remove and self._concerns(line)):
                    yield line
                continue
            unused.remove(twin)
            is_wanted = self._is_about_any_line or self._concerns(f"{section} {line} {twin}")
            yield _in_place_of(line, twin) if is_wanted else line
        yield from (line for line in unused if self._concerns(line) and not self._only_removes)

    def _concerns(self, line: str) -> bool:
        return any(each[:ROOT_LETTERS] in self._roots for each in stems(line))


def _twin(line: str, others: list[str]) -> str | None:
    """The line that stands for this one: it has the same key or, without keys, reads much the same."""
    key = _key(line)
    scored = [
        (SequenceMatcher(None, line.strip(), other.strip()).ratio(), other)
        for other in others
        if _key(other) == key and other.strip()
    ]
    likeness, best = max(scored, key=lambda each: each[0], default=(0, None))
    return best if key or likeness >= ALIKE else None


def _key(line: str) -> str:
    found = _KEY.match(line)
    return found[1] if found else ""


def _in_place_of(old: str, new: str) -> str:
    comma = "," if old.rstrip().endswith(",") and not new.rstrip().endswith((",", "{", "[", "(")) else ""
    return indent_of(old) + new.strip() + comma
