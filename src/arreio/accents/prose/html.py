"""The prose of a piece of HTML."""

import re
from contextlib import suppress
from html.parser import HTMLParser

from arreio.accents.prose.marks import BREAK, MARKUP, OPAQUE

CODE_TAGS = ("code", "kbd", "samp", "var", "tt", "pre", "script", "style", "textarea", "svg", "math")
_INLINE_TAGS = ("a", "b", "i", "u", "em", "strong", "span", "small", "mark", "abbr", "font", "sub", "sup")
_WITHOUT_END = ("img", "input", "br", "hr", "meta", "link", "source")
_BACKTICKS = re.compile(r"`[^`\n]{1,200}`")


def mask(source: str) -> str:
    reader = _Reader(source)
    # `close` takes quadratic time over unfinished tags, so what follows one is left unread.
    with suppress(AssertionError):  # How the parser refuses a malformed `<![`.
        reader.feed(f"{source}\n")
    return "".join(reader.pieces).ljust(len(source), BREAK)[: len(source)]


class _Reader(HTMLParser):
    """Keeps the text between the tags. The parser says where each thing starts, which ends the last."""

    def __init__(self, source: str) -> None:
        super().__init__(convert_charrefs=False)
        self.pieces: list[str] = []
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", f"{source}\n"))]
        self._done, self._filler = 0, BREAK
        self._hiding_tag, self._hiding_depth = "", 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: (value or "").lower() for name, value in attrs}
        is_foreign = values.get("translate") == "no" or not values.get("lang", "pt").startswith("pt")
        if not self._hiding_depth and tag not in _WITHOUT_END and (tag in CODE_TAGS or is_foreign):
            self._hiding_tag = tag
        self._hiding_depth += tag == self._hiding_tag
        self._begin_tag(tag)

    def handle_endtag(self, tag: str) -> None:
        self._begin_tag(tag)
        self._hiding_depth -= tag == self._hiding_tag
        if not self._hiding_depth:
            self._hiding_tag = ""

    def handle_data(self, data: str) -> None:
        self._begin(OPAQUE if self._hiding_depth else BREAK)
        if not self._hiding_depth:
            self.pieces.append(_BACKTICKS.sub(lambda found: OPAQUE * len(found[0]), data))
            self._done += len(data)

    def handle_entityref(self, name: str) -> None:
        self._begin(" " if name == "nbsp" else OPAQUE)

    handle_charref = handle_entityref

    def _begin_tag(self, tag: str) -> None:
        self._begin(OPAQUE if self._hiding_depth else MARKUP if tag in _INLINE_TAGS else BREAK)

    def _begin(self, filler: str) -> None:
        line, column = self.getpos()
        offset = self._line_starts[line - 1] + column
        self.pieces.append(self._filler * (offset - self._done))
        self._done, self._filler = max(offset, self._done), filler
