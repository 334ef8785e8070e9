"""The functions in a source file, from its syntax tree. A file with errors still has an outline."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from arreio.finding.passages import Passage

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LANGUAGES = {
    ".py": "python",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
_FUNCTIONS = {
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
}
_CLASSES = {"class_definition", "class_declaration", "abstract_class_declaration", "class"}
_ANONYMOUS = {"arrow_function", "function_expression", "generator_function"}
_NAMING = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}
"""The nodes that give a name to an anonymous function, with the fields of the two."""


def language_of(path: str) -> str | None:
    return LANGUAGES.get(os.path.splitext(path)[1].lower())


@lru_cache(maxsize=1)  # A search asks twice in a row: for the settings of a file, and for its passages.
def syntax_tree(path: str, text: str) -> "Node | None":
    from tree_sitter import Parser

    language = language_of(path)
    return Parser(_grammar(language)).parse(text.encode(errors="replace")).root_node if language else None


def functions(path: str, text: str) -> list[Passage]:
    """In the file's order, from `def` or its like to the last line. A nested one is part of its holder."""
    root, lines = syntax_tree(path, text), text.split("\n")
    found: list[Passage] = []
    for node, name in _named_functions(root) if root else ():
        first, last = node.start_point.row + 1, node.end_point.row + 1
        if not found or found[-1].last < first:  # Minified code has many on one line.
            found.append(Passage(path, first, last, "\n".join(lines[first - 1 : last]), name))
    return found


def classes(path: str, text: str) -> list[Passage]:
    """Those at the top level."""
    root, lines = syntax_tree(path, text), text.split("\n")
    found = []
    for outer in root.named_children if root else ():
        for node in (each for each in (outer, *outer.named_children) if each.type in _CLASSES):
            first, last = outer.start_point.row + 1, outer.end_point.row + 1
            found.append(
                Passage(path, first, last, "\n".join(lines[first - 1 : last]), _field_text(node, "name"))
            )
    return found


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def _named_functions(root: "Node") -> Iterator[tuple["Node", str]]:
    waiting = [(root, "")]
    while waiting:
        node, prefix = waiting.pop()
        if name := _function_name(node):
            yield node, prefix + name
            continue
        if node.type in _CLASSES and (name := _field_text(node, "name")):
            prefix = f"{prefix}{name}."
        waiting += [(child, prefix) for child in reversed(node.named_children)]


def _function_name(node: "Node") -> str:
    if node.type in _FUNCTIONS:
        return _field_text(node, "name")
    if node.type in _NAMING:
        name_field, value_field = _NAMING[node.type]
        value = node.child_by_field_name(value_field)
        if value and value.type in _ANONYMOUS:
            return _field_text(node, name_field).rpartition(".")[2]
    return ""


def _field_text(node: "Node", field: str) -> str:
    child = node.child_by_field_name(field)
    return child.text.decode(errors="replace") if child and child.text else ""
