"""The prose of Markdown, with its front matter, admonitions and HTML blocks."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyromark
from pyromark import Options

from arreio.accents.prose.marks import BREAK, MAX_NESTING, OPAQUE, Span, assemble, dedented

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
_SENTENCE_ENDS = tuple('.!?…:"”')
_ADMONITION = re.compile(rb'^[ \t]*(?:!!!|\?\?\?\+?|===\+? ")', re.MULTILINE)
_FENCED_ADMONITION = re.compile(
    r"\{(?:note|tip|hint|warning|caution|attention|danger|error|important|seealso|admonition)\}|ad-\w"
)


def mask(source: str, indent_is_code: bool = True, depth: int = 0) -> str:
    """`indent_is_code` is false for plain text, where people indent their paragraphs."""
    # A stray backtick or dollar sign is not left to pair with one many sentences later.
    source = _SENTENCE_WITH_OPENER.sub(lambda line: re.sub(r".(?=\r?\n)(?<!\r)", "\n", line[0]), source)
    encoded = source.encode()
    return assemble(encoded, _spans(source, encoded, indent_is_code, depth))


def code_of(source: str) -> str:
    """The source with its code and front matter blanked out. Tags are taken for text."""
    front = _FRONT_MATTER.match(source)
    start = front.end() if front else 0
    body = source[start:]
    events: Any = pyromark.events_with_range(body.replace("<", "x"), options=_OPTIONS)
    spans: list[Span] = []
    done = 0
    for event, place in events:
        kind, value = _tagged(event)
        if kind in ("Code", "InlineMath", "DisplayMath") or (kind == "Start" and "CodeBlock" in value):
            spans += (done, place["start"], None), (place["start"], place["end"], OPAQUE)
            done = place["end"]
    encoded = body.encode()
    return OPAQUE * start + assemble(encoded, [*spans, (done, len(encoded), None)])


def _spans(source: str, encoded: bytes, indent_is_code: bool, depth: int) -> Iterator[Span]:
    nested = partial(mask, depth=depth + 1) if depth < MAX_NESTING else None
    follows_admonition = False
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
            elif name == "HtmlBlock":
                from arreio.accents.prose import html

                hidden_until = end
                yield begin, end, html.mask
            elif name == "CodeBlock":
                hidden_until = end
                if details != "Indented":
                    if nested and _FENCED_ADMONITION.match(details["Fenced"]):
                        yield *_inside_fence(encoded, begin, end), nested
                elif follows_admonition and nested:
                    width = begin - encoded.rfind(b"\n", 0, begin) - 1
                    yield begin, end, partial(dedented, nested, width)
                elif not indent_is_code:
                    yield begin, end, _indented_sentences
            if name not in _INLINE:
                follows_admonition = name == "Paragraph" and bool(_ADMONITION.search(encoded[begin:end]))


def _inside_fence(encoded: bytes, begin: int, end: int) -> tuple[int, int]:
    first, last = encoded.find(b"\n", begin, end), encoded.rfind(b"\n", begin, end)
    return (first, last) if first > 0 else (begin, begin)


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


def _indented_sentences(block: str) -> str:
    """Each paragraph that ends as a sentence does, and has no sign of code."""
    return "".join(
        part
        if part.rstrip().endswith(_SENTENCE_ENDS) and not _SIGN_OF_CODE.search(part)
        else BREAK * len(part)
        for part in re.split(r"(\n[ \t\r]*\n)", block)
    )
