"""Headings that links point to. An accent would change the anchor that GitHub and its like make of one."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import unquote

from arreio.accents.document import ProseDocument
from arreio.accents.letters import composed

MAX_HEADING_CHARACTERS = 500

Link = tuple[str, str]
"""The name of the file that it leads to, without a suffix, and its fragment. Both are in lower case."""

_LINK = re.compile(
    r"(?:\]\(<?|\]: *+<?|\[\[|(?:href|to)=[\"'])([^\s#()\[\]\"']{0,500}+)#([^()\[\]\"'>|\n]{1,500})"
)
_TITLE = re.compile(r"\s*+(?:#{1,6}\s|.*?<h[1-6]\b)")
_UNDERLINE = re.compile(r"([-=~^\"'*+#`])\1+\s*+$")
_MARKUP = re.compile(r"\]\([^()]*+\)|<[^<>]*+>")
_OWN_ANCHOR = re.compile(r"(?:\{[ :]*+#|\b(?:id|name)=[\"'])([^\"'}\s]{1,500})")
_END = re.compile(r"(?:</h[1-6]>.*|\s++#++)?\s*+$")
_NAMED_REFERENCE = re.compile(
    r"`([^`<>]{1,200})`_|<([^`<>]{1,200})_>|\b(\w++)(?<=_)|:ref:`[^`:]*+:([^`]{1,200})`"
)


class Anchor(NamedTuple):
    """The fragment that links use, and the offset at which a heading could be given it for good."""

    fragment: str
    offset: int


def links_in(text: str) -> Iterator[Link]:
    for path, fragment in _LINK.findall(text):
        yield PurePath(unquote(path)).stem.lower() or path, composed(unquote(fragment)).strip().lower()


def _letters(text: str) -> str:
    """Renderers differ in what they make of spaces and punctuation."""
    return "".join(filter(str.isalnum, composed(text).lower()))


class Headings:
    """`links_elsewhere` gives the links of other files, and is called only if a heading would change."""

    def __init__(self, document: ProseDocument, links_elsewhere: Callable[[], Collection[Link]]) -> None:
        self._document = document
        self._links_elsewhere = links_elsewhere
        self.anchor = cache(self._anchor)

    def _anchor(self, line: int) -> Anchor | None:
        document = self._document
        begin, end = document.line_span(line)
        if end - begin > MAX_HEADING_CHARACTERS or document.format not in ("markdown", "mdx", "rst"):
            return None
        heading = document.text[begin:end]
        below = document.text[slice(*document.line_span(line + 1))] if line < document.line_count else ""
        if not (_TITLE.match(heading) or _UNDERLINE.match(below)) or "{#" in heading:
            return None
        fragment, tail = self._targets.get(_letters(_MARKUP.sub("", heading))), _END.search(heading)
        return Anchor(fragment, begin + tail.start()) if fragment and tail else None

    @cached_property
    def _targets(self) -> dict[str, str]:
        document = self._document
        if document.format == "rst":
            names = ("".join(found) for found in _NAMED_REFERENCE.findall(document.text))
            return {_letters(name): name for name in names}
        own = PurePath(document.name).stem.lower()
        fragments = {fragment for file, fragment in links_in(document.text) if file in ("", own)}
        # A link to a folder, or to the project's page, opens its README.
        is_front_page = own in ("readme", "index", "leiame")
        fragments |= {
            each for file, each in self._links_elsewhere() if file == own or (file and is_front_page)
        }
        fragments -= {each.lower() for each in _OWN_ANCHOR.findall(document.text)}
        repeats = {_letters(re.sub(r"-\d+$", "", each)): each for each in sorted(fragments)}
        return repeats | {_letters(each): each for each in sorted(fragments)}
