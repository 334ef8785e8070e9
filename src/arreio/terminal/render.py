"""Turning text into styled lines. Everything passes through `printable` first, and no markup is read."""

import io
import os
import re
from collections.abc import Iterable

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from arreio.display.safe import printable

# HTML and link definitions would vanish from view, and an entity could spell a control character.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["entity", "reference", "image"])
_THEME = Theme({"markdown.code": "cyan", "markdown.link": "underline", "markdown.link_url": "dim"})
_STYLE_CODE = re.compile(r"\x1b\[[\d;]*m")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class _Heading(Heading):
    """A heading as plain bold text, which rich would otherwise centre or decorate."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text.assemble(self.text, style="bold")


class _Code(CodeBlock):
    """A code block that is coloured, and otherwise left as written."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Without padding or a background, so that it copies cleanly and suits any theme."""
        code = str(self.text).removesuffix("\n")
        coloured = Syntax(code, self.lexer_name, theme="ansi_dark", background_color="default").highlight(
            code
        )
        coloured.right_crop(len(coloured) - len(code.expandtabs(4)))
        coloured.justify, coloured.no_wrap, coloured.overflow = "default", False, "fold"
        yield coloured


class _Markdown(Markdown):
    """rich's Markdown, with our own headings and code blocks."""

    elements = Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code}


def markdown(text: str) -> Markdown:
    rendered = _Markdown("", hyperlinks=False, justify="default")
    rendered.parsed = _PARSER.parse(printable(text))
    return rendered


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style, overflow="fold")


def one_line(*parts: tuple[str, str]) -> Text:
    return Text.assemble(
        *((printable(text), style) for text, style in parts), no_wrap=True, overflow="ellipsis"
    )


class Gutter:
    """Every row starts with the bar, wrapped ones too, so the text cannot pass for the harness's own."""

    def __init__(self, lines: Iterable[Text], bar: str = "  │ ", hangs: bool = False) -> None:
        """With `hangs`, only the first row has the bar, and the others are indented."""
        self._hangs = hangs
        self._lines = list(lines)
        self._bar = bar

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        bar = self._bar
        for line in self._lines:
            for row in line.wrap(console, max(options.max_width - len(self._bar), 4), overflow="fold"):
                yield Text.assemble((bar, "dim"), row)
                bar = " " * len(bar) if self._hangs else bar


def remark(text: str, style: str = "dim") -> Gutter:
    """The harness's own word."""
    return Gutter([plain(text, style)], "· ", hangs=True)


def diff_lines(diff: str) -> list[Text]:
    return [
        plain(line, "dim" if line.startswith(("+++ ", "--- ")) else _DIFF_STYLES.get(line[:1], ""))
        for line in diff.split("\n")
    ]


def to_ansi(renderables: Iterable[RenderableType], width: int) -> str:
    console = Console(
        file=io.StringIO(),
        width=max(width, 8),
        height=100,
        force_terminal=True,
        color_system=None if os.environ.get("NO_COLOR") else "standard",
        theme=_THEME,
        markup=False,
        highlight=False,
        emoji=False,
    )
    pieces = []
    for each in renderables:
        is_one_line = getattr(each, "no_wrap", None)
        with console.capture() as captured:
            console.print(each, no_wrap=is_one_line, overflow="ellipsis" if is_one_line else "fold")
        # Padding would be copied with the text, and would wrap when the window narrows.
        text = "\n".join(_unpadded(line) for line in captured.get().split("\n"))
        pieces.append(text.strip("\n") + "\n" if isinstance(each, Markdown) else text)
    return "".join(pieces)


def _unpadded(line: str) -> str:
    return line.rstrip(" ") if _STYLE_CODE.sub("", line).strip() else ""
