"""A web page as Markdown. Any page gives text or a `ToolError`, in bounded time and memory."""

from collections.abc import Callable
from typing import Any

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.element import PageElement, PreformattedString
from markdownify import ATX, STRIP_ONE, MarkdownConverter

from arreio.core.errors import ToolError

MAX_TAGS = 200_000
MAX_CHARACTERS = 10_000_000
MAX_DEPTH = 100
"""markdownify recurses, at four frames for each level."""

_UNSEEN = {"script", "style", "svg", "template", "noscript"}
_BLOCKS = {
    *("address", "aside", "button", "center", "details", "fieldset", "figure", "footer", "form"),
    *("header", "label", "legend", "main", "nav", "option", "summary", "title"),
}
"""markdownify would run their text into its neighbours'."""
_CLOSED_BY = {
    "li": {"li", "p"},
    "dt": {"dt", "dd", "p"},
    "dd": {"dt", "dd", "p"},
    "tr": {"tr", "td", "th", "p"},
    "td": {"td", "th", "p"},
    "th": {"td", "th", "p"},
    "tbody": {"thead", "tbody", "tr", "td", "th"},
    "option": {"option"},
    "p": {"p"},
}
"""From a start tag to the end tags that HTML lets a page leave out before it."""


def as_markdown(html: str, check: Callable[[], None]) -> str:
    """`check` is called at each tag, and may raise to stop the work."""
    if html.count("<") > MAX_TAGS:
        raise ToolError(f"The page has over {MAX_TAGS:,} tags. Download it with Bash.")
    try:
        # The added root keeps Beautiful Soup from warning of a page that looks like XML or a URL.
        return _Converter(check).convert_soup(_Page(f"<html>{html}", check)).strip()
    except (ParserRejectedMarkup, TypeError, ValueError) as error:
        raise ToolError("Its HTML is too broken to read. Download it with Bash.") from error


class _Page(BeautifulSoup):
    """A tree of bounded depth, with only the attributes that are worth their tokens."""

    def __init__(self, html: str, check: Callable[[], None]) -> None:
        self._check = check
        super().__init__(html, "html.parser")

    def endData(self, *details: Any, **more: Any) -> None:
        """The parser calls this at every tag and comment."""
        self._check()
        super().endData(*details, **more)

    def handle_starttag(self, name: str, *details: Any, **more: Any) -> Tag | None:
        self.endData()
        while len(self.tagStack) > MAX_DEPTH or self.tagStack[-1].name in _CLOSED_BY.get(name, ()):
            self.popTag()
        tag = super().handle_starttag(name, *details, **more)
        if tag is not None:
            tag.attrs = {key: tag[key] for key in ("href", "alt", "start") if key in tag.attrs}
            if str(tag.get("href")).strip().lower().startswith(("#", "javascript:", "data:")):
                del tag["href"]
        return tag


class _Converter(MarkdownConverter):
    """Markdown for a model to read: nothing is escaped, and an image is only its description."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        # With the defaults for `wrap` and `strip_pre`, a run of spaces takes quadratic time.
        super().__init__(
            heading_style=ATX,
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            table_infer_header=True,
            wrap=True,
            wrap_width=None,
            strip_pre=STRIP_ONE,
        )

    def process_element(self, node: PageElement, parent_tags: set[str]) -> str:
        self._check()
        if isinstance(node, PreformattedString):  # A comment, a declaration or the like.
            return ""
        if isinstance(node, Tag):
            if node.name in _UNSEEN:
                return ""
            if node.name == "img":
                return str(node.get("alt", ""))
            _mark_blocks(node)
        text: str = super().process_element(node, parent_tags)  # type: ignore[misc]  # Not in its stubs.
        # Each level of a list or a quotation indents every line inside it.
        if len(text) > MAX_CHARACTERS:
            raise ToolError("The page is too long as text. Download it with Bash.")
        return text


def _mark_blocks(tag: Tag) -> None:
    if tag.name in _BLOCKS:
        tag.name = "div"
    elif tag.name == "table" and tag.find(["pre", "table"]):
        # It only lays the page out, and a cell in Markdown would put all its content on one line.
        for part in [tag, *tag.find_all(["tr", "td", "th"])]:
            part.name = "div"
