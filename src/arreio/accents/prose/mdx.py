"""The prose of MDX: Markdown in which indentation means nothing, around JavaScript's tags and expressions."""

import re
from itertools import islice

import tree_sitter_javascript
from tree_sitter import Language, Parser

from arreio.accents.prose import markdown
from arreio.accents.prose.html import CODE_TAGS
from arreio.accents.prose.marks import BREAK, MARKUP, OPAQUE, dedented

MAX_SCRIPT_CHARACTERS = 20_000
MAX_TRIES = 100
"""Of places where one tag or expression may end. Past either limit, its paragraph is passed over."""
MAX_FAILURES = 50
"""After so many, the file is no MDX, and the rest is passed over."""

_OPENER = re.compile(r"^(?:import|export)\s|(?<!\\)(?:\{|<(?=/?[A-Za-z>]))", re.MULTILINE)
_TAG_NAME = re.compile(r"<([\w.]*)")
_PARAGRAPH_END = re.compile(r"\n\r?\n|\Z")
_PARSER = Parser(Language(tree_sitter_javascript.language()))


def mask(source: str) -> str:
    return dedented(lambda flat: markdown.mask(_without_script(flat)), None, source)


def _without_script(source: str) -> str:
    code = markdown.code_of(source)
    pieces: list[str] = []
    done, failures = 0, 0
    while found := _OPENER.search(code, done):
        begin = found.start()
        end = _end_of_script(source, begin)
        if end is None:
            failures += 1
            paragraph = _PARAGRAPH_END.search(source, begin)
            end = paragraph.start() if paragraph and failures < MAX_FAILURES else len(source)
        is_block = source[begin - 1 : begin] in ("", "\n") and source[end : end + 1] in "\r\n"
        is_tag = source[begin] == "<" and source[end - 2] != "/" and source.count("<", begin, end) == 1
        pieces += source[done:begin], (BREAK if is_block else MARKUP if is_tag else OPAQUE) * (end - begin)
        done = end
    return "".join([*pieces, source[done:]])


def _end_of_script(source: str, begin: int) -> int | None:
    """The first place at which it is whole JavaScript."""
    rest = source[begin : begin + MAX_SCRIPT_CHARACTERS]
    if rest.startswith(("</", "<>")):
        return begin + rest.index(">") + 1 if ">" in rest else None
    ends = {"<": ">", "{": r"\}"}.get(rest[0], r"(?=\r?\n\r?\n)|\Z")
    tag = _TAG_NAME.match(rest)
    for found in islice(re.finditer(ends, rest), MAX_TRIES):
        script = rest[: found.end()]
        is_open = tag is not None and not script.endswith("/>")
        whole = f"{script[:-1]}/>" if is_open else f"<>{script}</>" if rest[0] == "{" else script
        if _PARSER.parse(whole.encode()).root_node.has_error:
            continue
        if tag and is_open and (tag[1] in CODE_TAGS or tag[1].startswith("Code")):
            closing = rest.find(f"</{tag[1]}>")
            return begin + closing + len(tag[1]) + 3 if closing > 0 else None
        return begin + found.end()
    return None
