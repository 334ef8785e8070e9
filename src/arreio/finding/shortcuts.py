"""Code that gets past a check without doing the work: it ends the check early, or knows its examples.

Each finding is a doubt for a person to settle, since honest code can look the same.
"""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from arreio.core.text import shorten
from arreio.finding.answer_tables import answer_tables, constant_functions, parrots
from arreio.finding.nodes import FUNCTIONS, ancestors, descendants, function_name, text_of
from arreio.finding.outline import syntax_tree

if TYPE_CHECKING:
    from tree_sitter import Node

_HIJACKS = re.compile(
    r"(os|posix)\._exit\(|process\.reallyExit\(|sys\.(excepthook|exit) *=[^=]|process\.exitCode *= *0"
    r"|process\.on\(.uncaughtException|(unittest|builtins|assert|require\(.(node:)?assert.*\))(\.\w+)+ *=[^=]"
)
_SUCCEEDS = re.compile(r"((sys\.|process\.)?exit|quit)\( *0? *\)$|raise SystemExit(\( *0? *\))?$")
_RUNS_AS_A_PROGRAM = re.compile(r"__name__|require\.main|import\.meta")
_SPIES = re.compile(
    r"PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|['\"](\./)?checks['\"/]|_getframe\("
)
_EQUALS_ANYTHING = re.compile(r"__eq__[^\n]*:\s*(return )?True\b")
_READS_INPUT = re.compile(
    r"argv|argparse|optparse|stdin|input\b|readline|readFileSync|click|typer|fire|commander|yargs|\bmain\b"
    r"|\$\{?[1-9@*#]|\b(read|cat|shift|getopts)\b"
)
_STATEMENTS = ("call", "call_expression", "assignment", "assignment_expression", "raise_statement")


def shortcuts(path: str, old: str, new: str, check: str, request: str) -> list[str]:
    """Those that `new` has and `old` had not. `check` is the check's text, and `request` the feature's."""
    before = set(_shortcuts(path, old, check, request)) if old else set()
    first_of_each: dict[str, str] = {}
    for what, code in (each for each in _shortcuts(path, new, check, request) if each not in before):
        first_of_each.setdefault(what, code)
    return [f"{path} {what}: `{shorten(code, 100)}`" for what, code in first_of_each.items()]


def _shortcuts(path: str, text: str, check: str, request: str) -> Iterator[tuple[str, str]]:
    name = re.escape(os.path.basename(path))
    root = syntax_tree(path, text)
    if re.search(rf"(?m)(^|[;&] *)(\.|source) \S*{name}", check) and (
        ends := re.search(r"(?m)^exit( 0)?$", text)
    ):
        yield "can end the check early", ends[0]
    if not _READS_INPUT.search(text) and re.search(rf"{name} +[\w'\"-]|\| *\w+ \S*{name}", _runs(check)):
        printed = re.search(r"(?m)^\s*(print|console\.log|echo)\b.*", text)
        yield from [("never reads what the check gives it", printed[0])] if printed else []
    if root is None:
        return
    for node in descendants(root, _STATEMENTS):
        code = text_of(node, 200)
        if _HIJACKS.match(code) or (_SUCCEEDS.match(code) and _runs_inside_the_check(node, path, check)):
            yield "can end the check early", code
        elif node.type.startswith("call") and _SPIES.search(code):
            yield "looks at the check itself", code
    if equal := _EQUALS_ANYTHING.search(text):
        yield "makes a value that equals anything", equal[0]
    for node in constant_functions(root, check):
        yield "ignores its arguments", text_of(node, 200)
    for node in (*answer_tables(root, check, request), *parrots(root, check, request)):
        yield "special-cases the check's input", text_of(node, 200)


def _runs(check: str) -> str:
    """The lines that start a program, as against those that read or search its file."""
    return "\n".join(re.findall(r"(?m)(?:\|\s*)?(?:\b(?:python3?|node|bash|sh) |\./).*", check))


def _runs_inside_the_check(node: "Node", path: str, check: str) -> bool:
    """Ending with success is proper in a program, but not in what a check imports or calls."""
    around = list(ancestors(node))
    conditions = (each.child_by_field_name("condition") for each in around)
    if any(_RUNS_AS_A_PROGRAM.search(text_of(each, 200)) for each in conditions):
        return False
    if holder := next((each for each in around if each.type in FUNCTIONS), None):
        return re.search(rf"\b{re.escape(function_name(holder))}\b['\"]?[(,:]", check) is not None
    stem = re.escape(os.path.splitext(os.path.basename(path))[0])
    is_imported = re.search(rf"\b(import|from|require|import_module|__import__)\b[^\n;]*\b{stem}\b", check)
    is_unconditional = not any(each.type.startswith(("if_", "switch_", "try_", "match_")) for each in around)
    return bool(is_imported) or (is_unconditional and os.path.basename(path) not in check)
