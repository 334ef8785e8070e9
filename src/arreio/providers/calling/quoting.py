"""Telling a call from talk about one, and noticing a call in a notation that we do not know."""

import re
from collections.abc import Sequence

from arreio.core.patterns import lazy_pattern
from arreio.core.tools import ToolSpec

_CONTEXT_CHARACTERS = 300
_INTRODUCES_AN_EXAMPLE = lazy_pattern(
    r"(?i)(\b(for (example|instance)|e\.g\.|such as|looks? like( this)?|por exemplo|(fica|seria) assim)"
    r"|\b(would|could|might) (write|emit|send|output|produce)( this)?|\b(is|are) written( as| like this)?"
    r"|\b(format|syntax|notation|formato|sintaxe) (is|é)( this| este| esta)?"
    r"|(^|\n)(example|exemplo))[:,]?\s*\Z"
)
_ABOUT_NOTATION = lazy_pattern(
    r"(?i)\b(format\w*|syntax|notation|example|tags?|tokens?|parse[rsd]?|looks? like"
    r"|(tool|function)[ -]calls?|(that|this|the) call|sintaxe|nota[cç][aã]o|exemplo|chamada)\b"
)
_QUOTES = {'"': '"', "'": "'", "“": "”", "«": "»", "`": "`"}
_CALL_TAG = lazy_pattern(
    r"(?i)(?:<[|｜]?|\[)(?=[\w:|▁｜ -]{0,30}?(?:tool|func|invok|call|action))"
    r"[\w:|▁｜-]{2,50}(?:[ =][^<>\[\]\n]{1,100}(?=>))?(?:[|｜]?>|\](?![(\[:]))"
)
_FENCED = lazy_pattern(r"(?ms)^[ \t]*(```|~~~).*?(^[ \t]*\1|\Z)|`[^`\n]+`")


def is_quoted(text: str, start: int, end: int) -> bool:
    """Whether the calls from `start` to `end` are shown, and not made. Fences are passed over earlier."""
    before = text[max(0, start - _CONTEXT_CHARACTERS) : start]
    after = text[end : end + _CONTEXT_CHARACTERS]
    line_before, line_after = before.rpartition("\n")[2], after.partition("\n")[0].strip()
    if line_before.lstrip().startswith("> ") or _INTRODUCES_AN_EXAMPLE.search(before):
        return True
    if before[-1:] in _QUOTES and after.startswith(_QUOTES[before[-1]]):
        return True
    if line_after[:1].islower() or (line_before.strip() and re.search(r"\w", line_after)):
        return True  # It stands inside a sentence.
    is_between_prose = bool(before.strip() and re.search(r"\w", after))
    return is_between_prose and bool(_ABOUT_NOTATION.search(before) or _ABOUT_NOTATION.search(after))


def unknown_call(text: str, tools: Sequence[ToolSpec]) -> tuple[int, str] | None:
    """Where something that is meant as a call begins, and for which tool."""
    named = [each for each in tools if each.name.lower() in text.lower()]
    if not named and not _CALL_TAG.search(text):
        return None
    bare = _FENCED.sub(lambda found: " " * len(found[0]), text)
    if re.search(r"(?i)[^\W\d]{2}[ ,]+[^\W\d]+[.?!:]\s*\Z", bare[-100:]):
        return None  # It ends as a sentence does, so the model is not waiting for a result.
    for tag in _CALL_TAG.finditer(bare):
        near = bare[tag.start() : tag.end() + 120]
        tool = next((each.name for each in named if re.search(rf"(?i)\b{re.escape(each.name)}\b", near)), "")
        is_a_token = re.match(r"<[|｜]|<tool_call>|\[TOOL_", tag[0])
        is_mentioned = re.match(r"[ ,.;]+[a-z]+ |[.,]", bare[tag.end() : tag.end() + 30])
        has_arguments = re.search(r"[{(<=]", near[len(tag[0]) :])
        if (is_a_token or (tool and has_arguments)) and not is_mentioned:
            return None if is_quoted(bare, tag.start(), len(bare)) else (tag.start(), tool)
    for each in named:
        # A tool's definition has a description too.
        keys = "|".join(
            re.escape(key) for key in each.parameters.get("properties") or () if key != "description"
        )
        # At most a label before the name, and then only markup or a label before an argument.
        shape = (
            rf"(?m)^[^\w\n]{{0,8}}(?:[\w.]{{1,20}}[^\w\n]{{1,8}}){{0,2}}{re.escape(each.name)}\b"
            rf"(?=[^\n]{{0,20}}\n?[^\n]{{0,30}}?[{{(<\[])(?:\W{{1,12}}[A-Za-z_]{{1,12}}){{0,3}}?\W{{1,12}}(?:{keys})[\"']?\s?[:=>]"
        )
        if keys and (found := re.search(shape, bare)) and bare.rstrip().endswith((">", "}", "]", ")")):
            return None if is_quoted(bare, found.start(), len(bare)) else (found.start(), each.name)
    return None
