"""Which characters of a Markdown document are prose.

The result is a mask as long as the document, so that an offset means the same in both.
"""

import re
from collections.abc import Iterator
from typing import Any

import pyromark
from pyromark import Options

OPAQUE = "\x01"
"""Stands for code and the like: part of a sentence, but not a word."""
BREAK = "\x02"
"""Stands for what parts two blocks."""
MARKUP = "\x03"
"""Stands for inline markup, which a reader does not see."""

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_GFM
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_WIKILINKS
)
_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_LINKS_WITH_OWN_TEXT = ("Inline", "Reference", "ReferenceUnknown", {"WikiLink": {"has_pothole": True}})
_CODE_TAG = re.compile(r"<(/?)(?:code|kbd|samp|var|tt|pre|script|style)\b", re.IGNORECASE)
# The parser would also take any two rules in mid-document for front matter.
_FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)\s*\n(?=\s*+(?:[#\[]|[^\n:=]{1,80}[:=])).*?\n(?:\1|\.\.\.)[ \t]*(?=\r?\n|\Z)", re.DOTALL
)
_SENTENCE_WITH_OPENER = re.compile(r"^[^`$\n]*+[`$].*[^.\n][.?!]\r?\n(?=[A-ZÀ-Ú`])", re.MULTILINE)
# Other values are slugs, tags and layouts, which programs match letter for letter.
_PROSE_VALUE = re.compile(
    r"^(?:(?:sub)?(?:title|t[ií]tulo)|description|descri[cç][aã]o|summary|excerpt|abstract|resumo)[ \t]*[:=]"
    r"(.*(?:\n[ \t].*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_SIGN_OF_CODE = re.compile(r"[={}_$<>|\\`]|\(\)")
_SENTENCE_ENDS = tuple('.!?…"”')

Span = tuple[int, int, str | None]
"""Bytes from, bytes to, and what stands for them. None keeps them."""


def mask(text: str, indent_is_code: bool = True) -> str:
    """`indent_is_code` is false for plain text, where people indent their paragraphs."""
    # The parser knows neither a BOM nor a lone CR. Both stand-ins keep the length.
    start = int(text.startswith("\ufeff"))
    source = re.sub("\r(?!\n)", "\n", text[start:])
    # Nor is a stray backtick or dollar sign left to pair with one many sentences later.
    source = _SENTENCE_WITH_OPENER.sub(lambda line: re.sub(r".(?=\r?\n)(?<!\r)", "\n", line[0]), source)
    encoded = source.encode()
    pieces, done, gap = [BREAK * start], 0, BREAK
    for begin, end, filler in _spans(source, encoded, indent_is_code):
        if begin == end:
            gap = BREAK
        elif begin >= done:
            if begin > done:
                pieces.append(gap * len(encoded[done:begin].decode()))
            piece = encoded[begin:end].decode()
            pieces.append(piece if filler is None else filler * len(piece))
            done, gap = end, MARKUP
    pieces.append(BREAK * len(encoded[done:].decode()))
    return "".join(pieces)


def _spans(source: str, encoded: bytes, indent_is_code: bool) -> Iterator[Span]:
    """In order. An empty span marks the edge of a block."""
    hidden_until, in_code_tag = 0, False
    if front := _FRONT_MATTER.match(source):
        yield from _front_matter(front[0])
        source = "\n" * len(front[0].encode()) + source[front.end() :]
    events: Any = pyromark.events_with_range(source, options=_OPTIONS)
    for event, place in events:
        begin, end = place["start"], place["end"]
        kind, value = _tagged(event)
        if begin < hidden_until and kind != "End":
            continue
        if kind == "Text":
            is_entity = encoded[begin:end] != value.encode() and encoded[begin : begin + 1] == b"&"
            yield begin, end, OPAQUE if in_code_tag or is_entity else None
        elif kind in ("SoftBreak", "HardBreak"):
            yield begin, end, "\n"
        elif kind in ("Code", "InlineMath", "DisplayMath"):
            yield begin, end, OPAQUE
        elif kind == "InlineHtml":
            if tag := _CODE_TAG.match(value):
                in_code_tag = not tag[1]
            elif value[:3].lower() == "<br":
                yield begin, end, BREAK
        elif kind in ("Start", "End"):
            name, details = _tagged(value)
            if name not in _INLINE:
                in_code_tag = False
                yield begin, begin, None
            if kind == "End":
                continue
            if name in ("Link", "Image") and details["link_type"] not in _LINKS_WITH_OWN_TEXT:
                hidden_until = end  # The text is also the address, or the label that finds it.
                yield begin, end, OPAQUE
            elif name == "CodeBlock":
                hidden_until = end
                if (
                    details == "Indented"
                    and not indent_is_code
                    and _is_sentences(encoded[begin:end].decode())
                ):
                    yield begin, end, None


def _tagged(item: Any) -> tuple[str, Any]:
    return (item, None) if isinstance(item, str) else next(iter(item.items()))


def _front_matter(block: str) -> Iterator[Span]:
    offset = done = 0
    for found in _PROSE_VALUE.finditer(block):
        begin = offset + len(block[done : found.start(1)].encode())
        offset, done = begin + len(found[1].encode()), found.end(1)
        yield begin, begin, None
        if not re.search(r"\n\s+[\w-]+:", found[1]):  # Those would be keys.
            yield begin, offset, None


def _is_sentences(block: str) -> bool:
    return block.rstrip().endswith(_SENTENCE_ENDS) and not _SIGN_OF_CODE.search(block)
