"""The translated strings of gettext and JSON locale files. Keys and source texts are never prose."""

import re
from collections.abc import Iterator

import msgspec
import polib
import tree_sitter_json
from tree_sitter import Language, Parser

from arreio.accents.prose import html
from arreio.accents.prose.marks import BREAK, MARKUP, OPAQUE, Malformed, PassedOver, Span, assemble

_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|.)|@[:.][\w.:]+|\$t\([^()]{0,200}\)", re.DOTALL)
_ESCAPED = {r"\n": " \n", r"\t": "  ", r"\r": "  ", r"\"": f'{MARKUP}"'}
_BETWEEN_LINES = re.compile(r'"[ \t\r]*\n\s*"')
_TRANSLATION = re.compile(r'^[ \t]*msgstr(?:\[\d+\])?[ \t]*"(.*(?:\n\s*".*)*)"', re.MULTILINE)
_KEYS_OF_CODE = re.compile(rb'"(?:@.*|id|key|slug|icon|url|href|path|route|type|value|content)"')


def mask_json(source: str) -> str:
    try:
        msgspec.json.decode(source)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Malformed(f"not valid JSON ({error})") from error
    encoded = source.encode()
    return assemble(encoded, _json_values(encoded))


def _json_values(encoded: bytes) -> Iterator[Span]:
    waiting = [Parser(Language(tree_sitter_json.language())).parse(encoded).root_node]
    while waiting:
        node = waiting.pop()
        children = node.named_children
        if node.type == "string":
            yield node.start_byte, node.start_byte, None
            yield node.start_byte + 1, node.end_byte - 1, _mask_string
        elif node.type != "pair":
            waiting += reversed(children)
        elif not _KEYS_OF_CODE.fullmatch(encoded, children[0].start_byte, children[0].end_byte):
            waiting.append(children[-1])


def mask_gettext(source: str) -> str:
    """polib says which entries are translated and on which line each starts, but not where its text is."""
    try:
        # With a line end it cannot be taken for a file's name.
        catalogue = polib.pofile(f"{source}\n", encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise Malformed(f"not a valid gettext file ({error})") from error
    header = {name.lower(): value.lower() for name, value in catalogue.metadata.items()}
    if header.get("language", "").replace("-", "_") not in ("", "pt", "pt_br"):
        raise PassedOver("a catalogue of another language")
    if not re.search("utf-?8|=charset", header.get("content-type", "utf-8")):
        raise PassedOver("a catalogue whose charset is not UTF-8")
    line_starts = [0, *(found.end() for found in re.finditer("\n", source)), len(source)]
    starts = [line_starts[min(max(entry.linenum or 1, 1), len(line_starts)) - 1] for entry in catalogue]
    pieces: list[str] = []
    done = 0
    for entry, begin, end in zip(catalogue, starts, [*starts[1:], len(source)], strict=False):
        if entry.obsolete or entry.msgstr == entry.msgid:
            continue
        for found in _TRANSLATION.finditer(source, max(begin, done), end):
            joined = _BETWEEN_LINES.sub(lambda gap: MARKUP * len(gap[0]), found[1])
            pieces += BREAK * (found.start(1) - done), _mask_string(joined)
            done = found.end(1)
    return "".join(pieces).ljust(len(source), BREAK)


def _mask_string(written: str) -> str:
    text = _ESCAPE.sub(lambda found: _ESCAPED.get(found[0]) or OPAQUE * len(found[0]), written)
    return html.mask(text) if "</" in text or "/>" in text or "`" in text else text
