"""Taking the change out of a source file that the model wrote again, in whole or in part."""

import re
from collections.abc import Sequence

from arreio.finding.outline import functions, syntax_tree
from arreio.finding.passages import Passage
from arreio.finding.words import asks_for_remarks, asks_for_removal, asks_for_replacement, stems
from arreio.rewriting.anatomy import anatomy
from arreio.rewriting.functions import (
    indent_of,
    mentions,
    reindented,
    replaced,
    short_name,
    with_functions,
    written_functions,
)

_CONSTANT = re.compile(r"(?:export )?(?:const |let |var )?(\w+)(?::[^=\n]+)? = (?!require\()")
_COLLECTION = re.compile(r"[^=]*= [\[{](?P<items>.*)(?P<close>[\]}];?)", re.DOTALL)
_VALUES = re.compile(r":[^,\n]*")
_REMARKS = re.compile(r'(?s:""".*?""")|(?m:^[ \t]*(#|//).*|[ \t](#|//) .*)')


def with_changes(text: str, path: str, code: str, request: str, likeliest: Sequence[str]) -> str:
    """A model also alters what it only meant to copy, so few of its functions are taken.

    They are those that the request names or, failing that, the first that changed of `likeliest`.
    """
    own = {short_name(each): each for each in functions(path, text)}
    written = {short_name(each): each for each in written_functions(path, code)}
    if asks_for_remarks(request):
        for name in own.keys() & written.keys():
            if mentions(request, name) and (commented := _with_comment(text, own[name], code, written[name])):
                return commented
    differ = str.__ne__ if asks_for_remarks(request) else _differ
    changed = [
        own[name] for name in own if name in written and differ(_flush(own[name]), _flush(written[name]))
    ]
    named = [each for each in changed if mentions(request, short_name(each))]
    likely = [each for name in likeliest for each in changed if each.name == name]
    new = _with_constants(text, path, code, request)
    if any(name not in own and mentions(request, name) for name in written) and not named:
        last = [Passage(path, 1, 0, ""), *functions(path, new)][-1]
        new = with_functions(new, last, code, request)
    else:
        for target in named or (likely[:1] if new == text else []):
            now = next(each for each in functions(path, new) if each.name == target.name)
            new = with_functions(new, now, code, request)
    return _with_needed_constants(new, path, code)


def _flush(function: Passage) -> str:
    return reindented(function.text, "")


def _with_comment(text: str, function: Passage, code: str, written: Passage) -> str | None:
    """One that the model wrote above a function which had none."""
    comment = anatomy(code, written).comment
    if not comment or anatomy(text, function).comment:
        return None
    return replaced(text, function, f"{reindented(comment, indent_of(function.text))}\n{function.text}")


def _differ(old: str, new: str) -> bool:
    before, after = (
        re.sub(r"\s|;|^export ", "", _REMARKS.sub("", each)).replace("'", '"') for each in (old, new)
    )
    return before != after


def _constants(path: str, text: str) -> dict[str, Passage]:
    root, lines = syntax_tree(path, text), text.split("\n")
    starts = {each.first for each in functions(path, text)}
    found = {}
    for node in root.named_children if root else ():
        first, last = node.start_point.row + 1, node.end_point.row + 1
        if first not in starts and (name := _CONSTANT.match(lines[first - 1])):
            found[name[1]] = Passage(path, first, last, "\n".join(lines[first - 1 : last]))
    return found


def _with_constants(text: str, path: str, code: str, request: str) -> str:
    """Those that gain a word of the request, or lose one where it asks for that."""
    written, wanted = _constants(path, code), stems(request)
    for name, old in reversed(_constants(path, text).items()):
        if name in written and _differ(old.text, written[name].text):
            before, after = stems(old.text), stems(written[name].text)
            lost = before - after if asks_for_removal(request) else set()
            if wanted & (after - before | lost) or mentions(request, name):
                is_added_to = not asks_for_removal(request) and not asks_for_replacement(request)
                joined = _with_items(old.text, written[name].text) if is_added_to else None
                text = replaced(text, old, joined or written[name].text)
    return text


def _with_items(old: str, new: str) -> str | None:
    """Asked to add to a list or a table, a model may write the new items alone."""
    before, after = _COLLECTION.fullmatch(old), _COLLECTION.fullmatch(new)
    if not before or not after or before["close"][0] != after["close"][0]:
        return None
    items, added = before["items"], after["items"].strip().removesuffix(",")
    keys = [stems(_VALUES.sub("", each)) for each in (items, added)]
    if not all(keys) or keys[0] & keys[1]:
        return None
    kept = items.rstrip()
    gap = "\n" + indent_of(kept.rpartition("\n")[2]) if "\n" in kept else " "
    joined = f"{kept}{gap}{added}," if kept.endswith(",") else f"{kept},{gap}{added}"
    return old[: before.start("items")] + joined + old[before.start("items") + len(kept) :]


def _with_needed_constants(text: str, path: str, code: str) -> str:
    for name, constant in _constants(path, code).items():
        is_set = re.search(rf"\b{name}\b[^\n=]*(?<![=!<>])=(?!=)|(import|def|function) .*\b{name}\b", text)
        if name.isupper() and mentions(text, name) and not is_set:
            starts = [each.start() for each in re.finditer(r"\n\n+(?=\S)", text[: text.index(name)])]
            at = starts[-1] if starts else 0
            text = f"{text[:at]}\n\n{constant.text}{text[at:]}" if at else f"{constant.text}\n\n{text}"
    return text
