"""The statement at which a test failed, and the equality that it claims."""

from typing import TYPE_CHECKING

from msgspec import Struct

from arreio.finding.nodes import text_of
from arreio.finding.outline import syntax_tree
from arreio.finding.sources import ProjectCode
from arreio.finding.symptoms import Spot

if TYPE_CHECKING:
    from tree_sitter import Node

_CALLS = ("call", "call_expression")
_EQUALS = ("==", "===", "is")
_EQUALITY_METHODS = {
    *("assertEqual", "assertEquals", "assertIs", "assertAlmostEqual", "assertListEqual", "assertDictEqual"),
    *("assertTupleEqual", "assertSetEqual", "assertSequenceEqual", "assertMultiLineEqual"),
    *("equal", "strictEqual", "deepEqual", "deepStrictEqual"),
}
_MATCHERS = ("toBe", "toEqual", "toStrictEqual", "toBeCloseTo")
_TRUTH_METHODS = ("assert", "ok", "assertTrue")
_CONSTANT_METHODS = {"assertFalse": "False", "assertIsNone": "None"}
_BODIES = ("block", "module", "program", "statement_block")


class Operand(Struct, frozen=True):
    """One side of an equality, as the test wrote it."""

    text: str
    callee: str = ""
    """The last name of the function, if the whole side is a call."""
    is_literal: bool = False
    arguments: str | None = None
    """Of that call, if they are all literals."""


class Assertion(Struct, frozen=True):
    """Any statement of a test. It has `sides` if it claims that two things are equal."""

    text: str
    sides: tuple[Operand, Operand] | None = None


def assertion_at(spot: Spot, sources: ProjectCode) -> Assertion:
    line = sources.line(spot.path, spot.line)
    root = syntax_tree(spot.path, sources.text(spot.path))
    if root is None or not line.strip():
        return Assertion(line.strip())
    point = (spot.line - 1, len(line) - len(line.lstrip()))
    node = root.named_descendant_for_point_range(point, point)
    while node and node.parent and node.parent.type not in _BODIES:
        node = node.parent
    if node is None or node.type in _BODIES or node.has_error:
        return Assertion(line.strip())
    if node.type == "with_statement":  # What should have raised is in the body.
        return Assertion(text_of(node))
    if node.child_by_field_name("body") or node.child_by_field_name("consequence"):
        return Assertion(line.strip())
    return Assertion(text_of(node), _sides(node))


def enclosing_test(spot: Spot, sources: ProjectCode) -> str:
    """The innermost function at the spot. JavaScript's tests have no names, so no outline lists them."""
    root = syntax_tree(spot.path, sources.text(spot.path))
    line = sources.line(spot.path, spot.line)
    point = (spot.line - 1, len(line) - len(line.lstrip()))
    node = root.named_descendant_for_point_range(point, point) if root and line else None
    while node and "function" not in node.type:
        node = node.parent
    if node:
        return text_of(node)
    passage = sources.passage_at(spot.path, spot.line)
    return passage.text if passage else ""


def _sides(statement: "Node") -> tuple[Operand, Operand] | None:
    if not statement.named_children:
        return None
    first = statement.named_children[0]
    if statement.type == "assert_statement":
        return _condition_sides(first)
    callee, arguments = _callee(first), _arguments(first)
    if not arguments or ".not." in text_of(first.child_by_field_name("function")):
        return None
    if callee in _TRUTH_METHODS:
        return _condition_sides(arguments[0])
    if callee in _CONSTANT_METHODS:
        return _operand(arguments[0]), Operand(_CONSTANT_METHODS[callee], is_literal=True)
    if callee in _EQUALITY_METHODS and len(arguments) > 1:
        return _operand(arguments[0]), _operand(arguments[1])
    subject = first.named_children[0].child_by_field_name("object")
    if callee in _MATCHERS and subject and _arguments(subject):
        return _operand(_arguments(subject)[0]), _operand(arguments[0])
    return None


def _condition_sides(condition: "Node") -> tuple[Operand, Operand] | None:
    while condition.type == "parenthesized_expression" and condition.named_child_count == 1:
        condition = condition.named_children[0]
    parts = [each for each in condition.children if each.type != "comment"]
    if len(parts) == 3 and parts[1].type in _EQUALS:
        return _operand(parts[0]), _operand(parts[2])
    if condition.type == "call":
        return _operand(condition), Operand("True", is_literal=True)
    if condition.type == "not_operator" and parts[1].type == "call":
        return _operand(parts[1]), Operand("False", is_literal=True)
    return None


def _operand(node: "Node") -> Operand:
    if text_of(node.child_by_field_name("function")) == "JSON.stringify" and _arguments(node):
        node = _arguments(node)[0]
    callee, arguments = _callee(node), _arguments(node)
    spelt_out = ", ".join(map(text_of, arguments)) if callee and all(map(_is_literal, arguments)) else None
    return Operand(text_of(node), callee, _is_literal(node), spelt_out)


def _is_literal(node: "Node") -> bool:
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if part.type == "identifier":
            return False
        waiting += part.named_children[1:] if part.type == "keyword_argument" else part.named_children
    return True


def _callee(node: "Node") -> str:
    return text_of(node.child_by_field_name("function")).rpartition(".")[2] if node.type in _CALLS else ""


def _arguments(node: "Node") -> list["Node"]:
    arguments = node.child_by_field_name("arguments") if node.type in _CALLS else None
    return [each for each in arguments.named_children if each.type != "comment"] if arguments else []
