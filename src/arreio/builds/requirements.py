"""A specification's requirements, and which of them the features cite."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from arreio.finding.words import telling_stems, words

_MARKER = re.compile(r"^\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_NOT_PROSE = re.compile(r"\s*(#{1,6} .*|```.*|~~~.*|[-=*_|: ]*|</?[\w-]+>)\s*")
_SPAN_OR_END = re.compile(
    r"""`[^`]*`|"[^"]*"|(?<!\w)'[^']*'"""
    r"""|(?P<end>(?<!\be\.g)(?<!\bex)(?<!\d)[.!?]|(?<=\d)\.) +(?=[A-ZÀ-Ú`])"""
)
_HOW_IT_IS_MADE = re.compile(
    r"(?i)standard library|stdlib|biblioteca padr|dependenc|depend[eê]ncia"
    r"|no (npm )?packages|(single|one) file"
)
WRAPPED_CHARACTERS = range(70, 101)


class Requirement(Struct, frozen=True):
    """A sentence, or a `$` command with the lines that it prints."""

    text: str
    line: int


def requirements(spec: str) -> list[Requirement]:
    found = []
    for number, text in _lines(spec):
        sentences = [text] if text.startswith("$ ") else _sentences(text)
        found += [Requirement(each, number) for each in sentences if each]
    return found


def is_background(requirement: Requirement, among: Sequence[Requirement]) -> bool:
    """It says what the project is, or how it is made, or leads in to what follows. No check can hold it."""
    is_opening = requirement.line == among[0].line != among[-1].line or (
        requirement == among[0] and len(among) > 1
    )
    text = requirement.text
    return is_opening or text.endswith(":") or len(words(text)) < 3 or bool(_HOW_IT_IS_MADE.search(text))


class Citations:
    """Finds the words of a specification that a feature comes from."""

    def __init__(self, spec: str) -> None:
        self._spec = spec
        self._all = requirements(spec)

    def source(self, quoted: str, description: str) -> str | None:
        """With no quotation, the requirement that has most of the description's words."""
        if quoted.strip():
            return quoted.strip() if self.holds(quoted) else None
        wanted = telling_stems(description)
        shared, text = max(
            ((len(wanted & stems), text) for text, stems in self._stems.items()), default=(0, "")
        )
        return text if shared and 3 * shared >= len(wanted) else None

    def holds(self, text: str) -> bool:
        return bool(words(text)) and _joined(text) in self._whole

    def uncited(self, sources: Iterable[str]) -> list[str]:
        waiting = {each.text: _joined(each.text) for each in self._all if not is_background(each, self._all)}
        quotations = {
            _joined(each.text) for source in sources for each in requirements(source) if words(each.text)
        }
        whole = "\n".join(quotations)
        return [
            text
            for text, own in waiting.items()
            if own not in quotations and own not in whole and not any(each in own for each in quotations)
        ]

    @cached_property
    def _whole(self) -> str:
        return _joined("\n".join(each.text for each in self._all)) + "\n" + _joined(self._spec)

    @cached_property
    def _stems(self) -> dict[str, set[str]]:
        return {each.text: telling_stems(each.text) for each in self._all}


def _joined(text: str) -> str:
    """So that a quotation fits whatever its case, accents and punctuation."""
    return f" {' '.join(words(text))} "


def _lines(spec: str) -> Iterator[tuple[int, str]]:
    """Without markers. A wrapped line, and a command's output, join the line that they go on from."""
    number, pieces = 0, list[str]()
    for at, line in enumerate([*spec.split("\n"), ""]):
        text = line.strip()
        is_output = bool(pieces) and pieces[0].startswith("$ ")
        is_prose = not _NOT_PROSE.fullmatch(line)
        if is_output and text and not text.startswith(("$ ", "```")) and not _reads_as_prose(line):
            pieces.append(f"\n{text}")
        elif pieces and is_prose and not is_output and _goes_on(pieces[-1], line):
            pieces.append(f" {text}")
        else:
            yield from [(number, "".join(pieces))] if pieces else []
            number, pieces = at, [_MARKER.sub("", text)] if is_prose else []


def _reads_as_prose(line: str) -> bool:
    return len(line.split()) > 5 and line.rstrip().endswith((".", ":"))


def _goes_on(previous: str, line: str) -> bool:
    if _MARKER.match(line) or line.lstrip().startswith(("$ ", "<")) or previous.endswith((".", ":", ">")):
        return False
    is_wrapped = len(previous) in WRAPPED_CHARACTERS and line[:1].islower() and not re.search(r"\.\w+ ", line)
    return is_wrapped or (
        line[0].isspace() and line.lstrip()[:1].islower() and not re.search(r"\.\w+ ", line)
    )


def _sentences(text: str) -> list[str]:
    cuts = [found.end() for found in _SPAN_OR_END.finditer(text) if found["end"]]
    return [text[start:end].strip() for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
