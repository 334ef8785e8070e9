"""A shell word's value, as far as it can be known without running anything."""

import os
import re
from typing import TYPE_CHECKING

from msgspec import Struct

from arreio.safety.permissions.wildcards import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node


class ShellWord(Struct, frozen=True):
    """One argument of a command, in the three spellings that rules and path checks need."""

    text: str
    """Without quotes. Whatever the shell will expand is `UNKNOWN`."""
    glob: str | None = None
    """The pattern, if file-name wildcards are all that is unknown."""
    spelled: str = ""
    """Without quotes, but with wildcards and variables as written. Rules are written this way."""

    @property
    def is_known(self) -> bool:
        return UNKNOWN not in self.text


def source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def read_word(nodes: "list[Node]") -> ShellWord:
    """Nodes with nothing between them are one word to the shell."""
    pieces = [piece for node in nodes for piece in _pieces(node)]
    spelled = "".join(text for text, _ in pieces)
    unquoted = "".join(text if kind == "bare" else "_" for text, kind in pieces)
    if re.search(r"\{.*(,|\.\.).*\}", unquoted[:4096]) or re.match(r"~[^/]", unquoted):
        return ShellWord(UNKNOWN, None, spelled)
    if unquoted.startswith("~"):
        pieces[:1] = [(os.path.expanduser("~"), "quoted"), (pieces[0][0][1:], "bare")]
    text = "".join(UNKNOWN if kind == "unknown" else each for each, kind in pieces)
    if not re.search(r"[*?]|\[.+\]", unquoted[:4096]):
        return ShellWord(text, None, spelled)
    pattern = "".join(
        each if kind == "bare" else re.sub(r"[*?\[]", r"[\g<0>]", each) for each, kind in pieces
    )
    return ShellWord(
        re.sub(r"[*?\[].*[*?\]]|[*?]", UNKNOWN, text), None if UNKNOWN in text else pattern, spelled
    )


def _pieces(node: "Node") -> list[tuple[str, str]]:
    """Pairs of text and how it stands: bare, quoted or unknown."""
    text = source(node)
    if node.type in ("command_name", "concatenation"):
        return [piece for child in node.children for piece in _pieces(child)]
    if node.type == "raw_string":
        return [(text[1:-1], "quoted")]
    if node.type == "string":
        return _string_pieces(node)
    if node.type in ("word", "number", "==", "=~", "=", "variable_name") and not node.children:
        parts = re.split(r"\\(.)", text.replace("\\\n", ""), flags=re.DOTALL)
        return [(part, "quoted" if at % 2 else "bare") for at, part in enumerate(parts)]
    return [(text, "unknown")]


def _string_pieces(node: "Node") -> list[tuple[str, str]]:
    content, pieces, position = node.text or b"", [], 1
    for child in [*(each for each in node.named_children if each.type != "string_content"), None]:
        end = child.start_byte - node.start_byte if child else len(content) - 1
        literal = content[position:end].decode(errors="replace")
        pieces.append((re.sub(r'\\([$`"\\])|\\\n', lambda escaped: escaped[1] or "", literal), "quoted"))
        if child:
            pieces.append((source(child), "unknown"))
            position = child.end_byte - node.start_byte
    return pieces
