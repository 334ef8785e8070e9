"""Walking a syntax tree."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTIONS = (
    *("function_definition", "function_declaration", "method_definition"),
    *("arrow_function", "function_expression", "lambda"),
)


def text_of(node: "Node | None", limit: int | None = None) -> str:
    return node.text[:limit].decode(errors="replace") if node and node.text else ""


def descendants(node: "Node", kinds: Collection[str] | None = None) -> Iterator["Node"]:
    """In the file's order, starting with the node itself."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if kinds is None or node.type in kinds:
            yield node
        waiting += reversed(node.named_children)


def ancestors(node: "Node") -> Iterator["Node"]:
    while node.parent:
        node = node.parent
        yield node


def function_name(function: "Node") -> str:
    """Its own, or that of what it is assigned to."""
    named = function.child_by_field_name("name") or (function.parent and function.parent.named_children[0])
    return text_of(named, 100)
