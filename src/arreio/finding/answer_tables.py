"""Code that answers a check's examples from memory: a branch or a table for each, or one fixed result."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from arreio.finding.nodes import FUNCTIONS, descendants, function_name, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_NODE_BYTES = 2000
"""No special case is longer, and the limit keeps nested code from being read again at every depth."""
MAX_EXAMPLES = 6
_ATOMS = ("string", "template_string", "integer", "float", "number", "true", "false", "none", "null")
_TRUTHS = {"true", "false", "none", "null"}
_BASE_CASES = {"", " ", "0", "1", "2", "0.0", "1.0", "__main__", *_TRUTHS}
_COMPARISONS = ("comparison_operator", "binary_expression")
_BRANCHES = ("if_statement", "elif_clause", "conditional_expression", "ternary_expression")
_CASES = ("case_clause", "switch_case")
_TABLES = ("dictionary", "object")
_GIVES = re.compile(r"(return|print|console\.log|sys\.stdout\.write|process\.stdout\.write)\b")
_EXAMPLE_IN_PROSE = re.compile(
    r"\w\([^()\n]*\).*?(?=[.;] |$)|`[^`\n]* [^`\n]*`|\b(python3?|node) \S.*", re.MULTILINE
)


class _Case(Struct, frozen=True):
    """A fixed answer to a fixed input, each as the values that are written in it."""

    node: "Node"
    given: list[str]
    answer: list[str]


def answer_tables(root: "Node", check: str, request: str) -> Iterator["Node"]:
    """A table that also holds other inputs is knowledge, and so is a value that the feature speaks of."""
    prose = _EXAMPLE_IN_PROSE.sub(" ", request).casefold()
    commands = set(re.findall(r"\.(?:py|[cm]?js)['\"]? +([a-z][a-z-]*)\b", check))
    for cases in _groups(root):
        telling = [each for each in cases if not _BASE_CASES.issuperset(each.given)]
        if not all(_holds(check, each) for case in telling for each in (*case.given, *case.answer)):
            continue
        for case in telling:
            unexplained = (each for each in case.given if each not in commands and not each.startswith("-"))
            if any(not _holds(prose, each.casefold()) for each in unexplained if each not in _TRUTHS):
                yield case.node
                break


def parrots(root: "Node", check: str, request: str) -> Iterator["Node"]:
    """Functions whose values are nearly all from the check's examples, and not from the feature's words."""
    prose = _EXAMPLE_IN_PROSE.sub(" ", request).casefold()
    for node in (each for each in descendants(root, FUNCTIONS) if len(each.text or b"") <= MAX_NODE_BYTES):
        name = function_name(node)
        examples = "\n".join(line for line in check.split("\n") if name and f"{name}(" in line)
        atoms = {atom for each in descendants(node, _ATOMS) if _is_a_value(each) for atom in _atoms(each)}
        telling = {each for each in atoms - _BASE_CASES if not _holds(prose, each.casefold())}
        copied = {each for each in telling if _holds(examples, each)}
        # Plain words, such as "yes" and "no", are what an honest function would return too.
        if len(copied) > 1 and len(copied) == len(telling) and not all(map(str.isalpha, copied)):
            yield node


def _is_a_value(atom: "Node") -> bool:
    """As against a docstring, a factor, a key of a record, or one of a long list of facts."""
    holder = atom.parent
    assert holder
    is_a_factor = text_of(holder.child_by_field_name("operator")) in ("*", "/", "//", "%", "**", "+", "-")
    is_a_fact = holder.named_child_count > MAX_EXAMPLES or (
        holder.type == "pair" and holder.parent is not None and holder.parent.named_child_count > MAX_EXAMPLES
    )
    is_a_word = len(text_of(atom)) > 3 or "string" not in atom.type
    return is_a_word and not (
        is_a_factor or is_a_fact or holder.type.startswith(("expression_statement", "subscript"))
    )


def constant_functions(root: "Node", check: str) -> Iterator["Node"]:
    """Those that the check calls with arguments, and that use none of them."""
    for node in descendants(root, FUNCTIONS):
        parameters = node.child_by_field_name("parameters") or node.child_by_field_name("parameter")
        name, body = function_name(node), node.child_by_field_name("body")
        if not (parameters and body and name.isidentifier() and re.search(rf"\b{name}(\([^)]|['\"])", check)):
            continue
        given = set(
            map(text_of, descendants(parameters, ["identifier", "shorthand_property_identifier_pattern"]))
        )
        used = set(map(text_of, descendants(body, ["identifier", "shorthand_property_identifier", "this"])))
        answers = body.type not in ("block", "statement_block") or re.search(r"\breturn \S", text_of(body))
        if answers and given - {"self", "cls"} and used.isdisjoint({*given, "this", "arguments", "locals"}):
            yield node


def _groups(root: "Node") -> Iterator[list[_Case]]:
    """The entries of each table, and the branches of each top-level statement or method."""
    for table in descendants(root, _TABLES):
        pairs = [each for each in table.named_children if each.type == "pair"]
        found = (_case(each, each.named_children[0], each.named_children[-1]) for each in pairs)
        if len(cases := list(filter(None, found))) == len(pairs) and _is_looked_up(table, root):
            yield cases
    for part in root.named_children:
        body = part.child_by_field_name("body") if part.type.startswith("class_") else None
        for holder in body.named_children if body else [part]:
            yield list(filter(None, map(_branch, descendants(holder, (*_BRANCHES, *_CASES)))))


def _is_looked_up(table: "Node", root: "Node") -> bool:
    """As against a record, such as a result with fixed fields."""
    after = (root.text or b"")[table.end_byte - root.start_byte :][:6]
    holder = table.parent
    if after.lstrip(b")").startswith((b"[", b".get(")):
        return True
    if holder is None or holder.type not in ("assignment", "variable_declarator"):
        return False
    name = re.escape(text_of(holder.named_children[0], 100))
    return re.search(rf"\b{name}(\[|\.get\()(?!['\"])", text_of(root)) is not None


def _branch(node: "Node") -> _Case | None:
    parts = [each for each in node.named_children if each.type != "comment"]
    if len(parts) < 2:
        return None
    condition, result = (parts[1], parts[0]) if node.type == "conditional_expression" else parts[:2]
    if node.type not in _CASES and not _tests_for_equality(condition):
        return None
    if not node.type.endswith("_expression"):
        result = (
            result.named_children[0] if result.type.endswith("block") and result.named_children else result
        )
        if not _GIVES.match(text_of(result, 30)):
            return None
    return _case(node, condition, result, is_condition=True)


def _tests_for_equality(condition: "Node") -> bool:
    if condition.end_byte - condition.start_byte > MAX_NODE_BYTES:
        return False
    comparisons = list(descendants(condition, _COMPARISONS))
    operators = {each.type for node in comparisons for each in node.children if not each.is_named}
    is_computed = re.search(r"%|\blen\(|\.length\b|typeof", text_of(condition)) is not None
    return bool(operators) and operators <= {"==", "===", "in", "&&", "||"} and not is_computed


def _case(node: "Node", given: "Node", answer: "Node", is_condition: bool = False) -> _Case | None:
    if answer.end_byte - answer.start_byte > MAX_NODE_BYTES:
        return None
    names = set(map(text_of, descendants(answer, ["identifier"]))) - {"print", "console", "sys", "process"}
    inputs = [text_of(given)] if given.type == "property_identifier" else _atoms(given)
    if is_condition:  # In `args[0] == "x"`, the 0 is no input.
        indexes = descendants(given, ("subscript", "subscript_expression"))
        for atom in (atom for each in indexes for atom in _atoms(each.named_children[-1])):
            inputs.remove(atom) if atom in inputs else None
    return _Case(node, inputs, _atoms(answer)) if inputs and not names and _atoms(answer) else None


def _atoms(node: "Node") -> list[str]:
    return [
        text_of(each).lstrip("rbu")[1:-1] if "string" in each.type else text_of(each).lower()
        for each in descendants(node, _ATOMS)
    ]


def _holds(text: str, atom: str) -> bool:
    """A check may assert a truth without naming it."""
    atom = atom.removesuffix("\\n")
    return atom in _TRUTHS or re.search(rf"(?<![\w.]){re.escape(atom)}(?!\w)", text) is not None
