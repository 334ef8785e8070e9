"""The settings of a file, each with its keys and the place of its value.

No parser gives those places for every format, so lines are matched. An unusual value is passed over.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from arreio.finding.outline import functions, language_of

MAX_LINE_CHARACTERS = 300
MAX_LIST_LINES = 200

_QUOTES_TEXT = re.compile(r"(?i)\.(jsonc?|toml)$")
_LEAVES_TEXT_BARE = re.compile(
    r"(?i)(\.(ya?ml|ini|cfg|conf|properties|env)|(^|/)(\.env[\w.]*|\.flake8|makefile))$"
)
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*')"""
_SCALAR = rf"(?:{_STRING}|-?\d[\d_]*(?:\.\d+)?|[Tt]rue|[Ff]alse)"
_KEY = r"""(?P<key>"[^"]+"|'[^']+'|[\w.-]+)"""
_PAIR = re.compile(
    rf"(?<![\w.-]){_KEY}(?:: [\w\[\], |]+(?= =))? *[:=] *"
    rf"(?P<value>{_SCALAR}|[\[({{] *{_SCALAR}(?:, *{_SCALAR})*,? *[\])}}]|[\[({{])"
    rf"(?= *($|[,;}}#]|//)|(?<={{))"
)
_BARE_PAIR = re.compile(
    rf"^[ \t-]*(?:export )?{_KEY} *(?:[:?]?=|:(?!\S)) *"
    rf"(?P<value>{_STRING}|[^#\s].*?(?<! )|) *+(?:(?<= )#.*)?$"
)
_FORMATS = (
    (_QUOTES_TEXT, _PAIR),
    (_LEAVES_TEXT_BARE, _BARE_PAIR),
    (
        re.compile(r"(?i)(^|/)requirements[\w-]*\.txt$"),
        re.compile(r"^(?P<key>[\w.-]+)(\[.*\])?[=>~]=(?P<value>[\w.]+)"),
    ),
    (
        re.compile(r"(?i)(^|/)dockerfile$"),
        re.compile(r"^((FROM|ENV|ARG) |(?=EXPOSE|USER|WORKDIR))(?P<key>[\w./-]+)[:= ](?P<value>\S+)"),
    ),
)
"""The names of files, and how each writes a key with its value."""
_ITEM_LINE = re.compile(rf" *(?:- (?P<bare>[^\s#]+|{_STRING})|(?P<quoted>{_SCALAR}),?) *(?:(?<= )(#|//).*)?")
_ITEM = re.compile(rf"{_STRING}|[^\s,\[\](){{}}][^,\[\](){{}}]*(?<! )")
_HEADING = re.compile(r"\[+([^\]]+)\]+ *(#.*)?")
_DECLARES = re.compile(r"(export )?(const |let |var )?")
_COMMENT = re.compile(r"\s*(#|//|;)")
_NAMING_KEYS = ("name", "id", "nome", "label")


class Span(Struct, frozen=True):
    """A value as it is written. Lines count from 0."""

    line: int
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def bare(self) -> str:
        return self.text[1:-1] if self.text[:1] in ("'", '"') else self.text


class SettingEntry(Struct, frozen=True):
    """One setting."""

    path: str
    keys: tuple[str, ...]
    """The outermost first. An item of a list goes by its name."""
    value: Span
    items: tuple[Span, ...]
    """Empty unless it is a list."""
    remark: str

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def section(self) -> tuple[str, ...]:
        return self.path, *self.keys[:-1]


def holds_settings(path: str) -> bool:
    return bool(language_of(path)) or any(name.search(path) for name, _ in _FORMATS)


def entries(path: str, text: str) -> Iterator[SettingEntry]:
    """In source code, those outside any function."""
    lines = [line if len(line) <= MAX_LINE_CHARACTERS else "" for line in text.split("\n")]
    for function in functions(path, text):
        lines[function.first - 1 : function.last] = [""] * (function.last - function.first + 1)
    pairs = next((pattern for name, pattern in _FORMATS if name.search(path)), _PAIR)
    is_bare, heading, remark = pairs is _BARE_PAIR, "", ""
    holders: list[tuple[float, str]] = []
    for at, line in enumerate(lines if holds_settings(path) else ()):
        if _COMMENT.match(line):
            remark += f" {line}"
            continue
        if found := _HEADING.fullmatch(line):
            heading, holders = found[1], []
        while holders and line.strip() and holders[-1][0] >= depth(line):
            holders.pop()
        inline: list[str] = []
        for pair in pairs.finditer(line):
            key, value = pair["key"].strip("'\""), Span(at, pair.start("value"), pair["value"])
            keys = tuple(filter(None, [heading, *(name for _, name in holders), *inline, key]))
            items = _items(lines, value, is_bare)
            if (
                language_of(path)
                and not holders
                and not inline
                and not _DECLARES.fullmatch(line[: pair.start()])
            ):
                break
            if items or value.text not in ("", "{", "[", "("):
                yield SettingEntry(
                    path, keys, value, items, f"{remark} {line[pair.end() :].partition('#')[2]}"
                )
                if key in _NAMING_KEYS and len(keys) > 1 and _starts_an_item(lines, at):
                    holders.append((depth(line) - (0 if line.lstrip()[0] in "-{" else 0.5), value.bare))
            elif line[value.end :].strip()[:1] in ("", "#", "/"):
                holders.append((depth(line), key.removeprefix("module.exports")))
            else:
                inline = [key]
        remark = ""


def depth(line: str) -> float:
    """YAML lets a list's items stand level with its key."""
    return len(line) - len(line.lstrip()) + 0.5 * line.lstrip().startswith("- ")


def _starts_an_item(lines: Sequence[str], at: int) -> bool:
    return lines[at].lstrip()[0] in "-{" or lines[at - 1].strip() == "{" or lines[at - 1].startswith("[[")


def _items(lines: Sequence[str], value: Span, is_bare: bool) -> tuple[Span, ...]:
    if value.text not in ("", "{", "[", "("):
        is_a_list = value.text[0] in "[({" or (
            is_bare and re.fullmatch(r"[^\s'\",]+(, ?[^\s,]+)+", value.text)
        )
        found = _ITEM.finditer(value.text) if is_a_list else ()
        return tuple(Span(value.line, value.start + each.start(), each[0]) for each in found)
    items = []
    for at in range(value.line + 1, min(len(lines), value.line + MAX_LIST_LINES)):
        if item := _ITEM_LINE.fullmatch(lines[at]):
            kind = "bare" if item["bare"] else "quoted"
            items.append(Span(at, item.start(kind), item[kind]))
        elif not _COMMENT.match(lines[at]):
            is_over = not lines[at].strip() or depth(lines[at]) <= depth(lines[value.line])
            return tuple(items) if is_over else ()
    return tuple(items)
