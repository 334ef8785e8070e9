"""Renaming a function, class or constant wherever it stands. Code does this better than any model."""

import re

from arreio.core.text import counted
from arreio.finding.index import files_with
from arreio.finding.outline import language_of
from arreio.finding.words import stems
from arreio.rewriting.functions import mentions
from arreio.strategies.led.workbench import Workbench

_NAME = r"[`'\"]?([^\W\d]\w*)(?:\(\))?[`'\"]?(?![\w/-]|\.\w)"
_REQUEST = re.compile(rf"(?is)\b(?:rename|renome\w+) (.*) (?:to|as|para|pra) {_NAME}")
_SECOND_STEP = re.compile(
    r"(?i)\b(then|also|depois|também)\b|\b(and|e) (?!update|atualiz|all|every|its|the|tod)"
)


def rename(bench: Workbench) -> str | None:
    """`None` unless the request is one renaming, of one name that the project defines, to a free one."""
    asked = _REQUEST.search(bench.request)
    if not asked or _SECOND_STEP.search(bench.request):
        return None
    new, names = asked[2], re.findall(rf"(?<![\w./-]){_NAME}", asked[1])
    holders = {name: texts_with(bench, name) for name in names}
    defined = [name for name, texts in holders.items() if any(defines(*each, name) for each in texts.items())]
    if len(defined) != 1:
        return None
    old, texts = defined[0], holders[defined[0]]
    if any(language_of(path) and mentions(text, new) for path, text in texts.items()):
        return None
    for path, text in texts.items():
        bench.change(path, text, re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", new, text))
    return f"Renamed {old} to {new} in {counted(len(texts), 'file')}: {', '.join(texts)}."


def texts_with(bench: Workbench, name: str) -> dict[str, str]:
    """A name that is also a plain word means something else in prose."""
    found = files_with(bench.project, bench.files, [f"{each} " for each in stems(name)], bench.turn.cancel)
    paths = sorted(set.intersection(*found.values())) if found else []
    is_a_word = name.isalpha() and (name.islower() or name.istitle())
    texts = {path: bench.read(path) for path in paths if language_of(path) or not is_a_word}
    return {path: text for path, text in texts.items() if mentions(text, name)}


def defines(path: str, text: str, name: str) -> bool:
    """At the top level. A method may share its name with those of other classes."""
    definition = rf"(?m)^(export )?((async )?(def|class|function) {name}\b|(const )?{name} =)"
    return bool(language_of(path) and re.search(definition, text))
