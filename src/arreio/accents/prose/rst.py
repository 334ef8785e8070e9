"""The prose of reStructuredText."""

import re
from collections.abc import Iterator
from functools import partial

import tree_sitter_rst
from tree_sitter import Language, Node, Parser

from arreio.accents.prose.marks import BREAK, MAX_NESTING, OPAQUE, PassedOver, Span, assemble, dedented

MAX_IN_A_ROW = 2000
"""Of markers that open in one block, and of blank characters. Each costs the parser a pass over the rest."""

_MARKER = re.compile(r"(?<![\w`*])[`*|\[]")
_ADMONITIONS = (
    *("attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"),
    *("admonition", "seealso", "todo", "topic", "sidebar", "rubric", "epigraph"),
)
"""Their first line is prose too."""
_CONTAINERS = re.compile(
    "figure|only|container|list-table|glossary|deprecated|version(added|changed)|tabs?(-item|-set)?|card"
    r"|dropdown|(\w+:)?(function|class|method|attribute|exception|data|option|envvar|describe)"
)
_LEFT_ALONE = ("comment", "target", "literal_block", "doctest_block", "substitution_definition", "field_name")
_RUNNING_TEXT = ("paragraph", "title", "term", "line", "attribution")
_LINK_WITH_TEXT = re.compile(rb"((?::\w+:)?`)([^`<]+)\s<[^`]+>`_{0,2}")
_TABLE_RULE = re.compile(r"^[ \t]*[-=+][-=+ ]{3,}\r?$|\||(?<=\S) {2,}", re.MULTILINE)
_TABLE_START = re.compile(rb"\+[-=]{2}|={2,} +=")
_PARSER = Parser(Language(tree_sitter_rst.language()))


def mask(source: str, depth: int = 0) -> str:
    markers = (len(_MARKER.findall(block)) for block in re.split(r"\n\s*\n", source))
    if max([*markers, *map(len, re.findall(r"\s{9,}", source))]) > MAX_IN_A_ROW:
        raise PassedOver(f"over {MAX_IN_A_ROW:,} inline markers or blanks in a row")
    encoded = source.encode()
    return assemble(encoded, _spans(encoded, depth))


def _spans(encoded: bytes, depth: int) -> Iterator[Span]:
    # The grammar needs a last line end, and reads CR as text.
    tidy = encoded.replace(b"\r\n", b" \n") + b"\n"
    waiting = [_PARSER.parse(tidy).root_node]
    while waiting:
        node = waiting.pop()
        yield node.start_byte, node.start_byte, None
        if node.type in _RUNNING_TEXT:
            yield from _running_text(node, encoded)
        elif node.type == "directive":
            yield from _directive(node, encoded, depth)
        elif node.type not in _LEFT_ALONE:
            waiting += reversed(node.named_children)


def _running_text(node: Node, encoded: bytes) -> Iterator[Span]:
    done = node.start_byte
    plain = _without_rules if _TABLE_START.match(encoded, done) else None
    for child in node.children:
        begin, end = child.start_byte, min(child.end_byte, len(encoded))
        if child.type == "text":
            continue
        if done < begin:
            yield done, begin, plain
        done = end
        if child.type in ("emphasis", "strong"):
            stars = 1 + (child.type == "strong")
            yield begin + stars, end - stars, None
        elif link := _LINK_WITH_TEXT.fullmatch(encoded, begin, end):
            yield *link.span(2), None
        else:
            yield begin, end, BREAK if child.type in ("::", "literal_block") else OPAQUE
    yield done, min(node.end_byte, len(encoded)), plain


def _without_rules(table: str) -> str:
    """The grammar reads a table as a paragraph."""
    return _TABLE_RULE.sub(lambda found: BREAK * len(found[0]), table)


def _directive(node: Node, encoded: bytes, depth: int) -> Iterator[Span]:
    name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
    if name is None or body is None or depth >= MAX_NESTING:
        return
    kind = encoded[name.start_byte : name.end_byte].decode().lower()
    if kind not in _ADMONITIONS and not _CONTAINERS.fullmatch(kind):
        return
    for part in body.named_children:
        if part.type == "content" or (part.type == "arguments" and kind in _ADMONITIONS):
            begin, end = part.start_byte, min(part.end_byte, len(encoded))
            width = begin - encoded.rfind(b"\n", 0, begin) - 1
            yield begin, begin, None
            yield begin, end, partial(dedented, partial(mask, depth=depth + 1), width)
