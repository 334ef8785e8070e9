"""The parts of a function: what says what it should do, and what does it."""

import re
from itertools import takewhile

from msgspec import Struct

from arreio.finding.outline import language_of, syntax_tree
from arreio.finding.passages import Passage
from arreio.rewriting.functions import reindented

MAX_COMMENT_LINES = 40


class Anatomy(Struct, frozen=True):
    """All moved to the left margin."""

    comment: str
    """Just above it."""
    head: str
    """The signature, with any docstring."""
    body: list[str]
    is_described: bool


def anatomy(text: str, function: Passage) -> Anatomy:
    own = reindented(function.text, "")
    lines = own.split("\n")
    comment = _comment_above(text.split("\n")[: function.first - 1][-MAX_COMMENT_LINES:])
    if language_of(function.path) == "python":
        size, has_docstring = _python_head(function.path, own)
    else:
        size, has_docstring = (
            next((at for at, line in enumerate(lines, 1) if line.rstrip().endswith("{")), 0),
            False,
        )
    return Anatomy(comment, "\n".join(lines[:size]), lines[size:], has_docstring or bool(comment))


def _python_head(path: str, text: str) -> tuple[int, bool]:
    root = syntax_tree(path, text)
    function = root.named_children[0] if root and root.named_children else None
    body = function.child_by_field_name("body") if function else None
    if body is None or not body.named_children:
        return 0, False
    first, *rest = body.named_children
    if (
        rest
        and [each.type for each in first.named_children] == ["string"]
        and first.type == "expression_statement"
    ):
        return first.end_point.row + 1, True
    return first.start_point.row, False


def _comment_above(lines: list[str]) -> str:
    if lines and lines[-1].rstrip().endswith("*/"):
        start = next((at for at in reversed(range(len(lines))) if "/*" in lines[at]), len(lines))
        found = lines[start:]
    else:
        found = list(takewhile(re.compile(r"\s*(#(?!!)|//)").match, reversed(lines)))[::-1]
    return reindented("\n".join(found), "")
