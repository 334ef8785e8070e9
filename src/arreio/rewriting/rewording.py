"""Putting one quoted text in place of another. A small model alters the lines around it."""

import re

from arreio.finding.outline import language_of
from arreio.finding.passages import Passage
from arreio.finding.words import quoted_texts
from arreio.rewriting.functions import replaced
from arreio.rewriting.syntax import syntax_error

_BRINGS_THE_NEW_TEXT = re.compile(r"(?i)\b(say|read|to|with|para|pra|por|dizer|diga):? .$")
_IS_AN_ARGUMENT = re.compile(r"\w\([^)]*$")
_ASKS_FOR_MORE = re.compile(r"(?i)\b(and|if|when|unless|only|e|se|quando)\b")


def reworded(text: str, passage: Passage, request: str) -> str | None:
    """`None` unless the passage has the old text once. In code, it must be a whole string."""
    quoted = quoted_texts(request)
    if len(quoted) != 2:
        return None
    old, new = quoted
    is_a_swap = _BRINGS_THE_NEW_TEXT.search(request.rpartition(new)[0])
    is_an_example = _IS_AN_ARGUMENT.search(request.partition(old)[0])
    if not is_a_swap or is_an_example or _ASKS_FOR_MORE.search(request.replace(old, "").replace(new, "")):
        return None
    edge = r"(?<=['\"]){}(?=['\"])" if language_of(passage.path) else r"(?<!\w){}(?!\w)"
    swapped, count = re.subn(edge.format(re.escape(old)), lambda _: new, passage.text)
    changed = replaced(text, passage, swapped)
    return changed if count == 1 and not syntax_error(passage.path, changed) else None
