"""Removing a function that nothing uses. Shown a function, a small model writes it out again."""

import re

from arreio.finding.outline import functions
from arreio.finding.words import asks_for_removal, plain
from arreio.rewriting.functions import mentions, replaced
from arreio.strategies.led.renaming import defines, texts_with
from arreio.strategies.led.workbench import Workbench

_NAME = re.compile(r"(?<![\w./-])(?:[^\W\d]\w*(?=\(\))|\w+_\w+|[a-z]+[A-Z]\w*)(?![\w/-]|\.\w)")
_ONLY_A_PART = re.compile(
    r"\b(from|in|inside|of|d[aeo]|em|n[ao]) (the |a |o )?(function |funcao )?`?\w*(_|\(|[a-z][A-Z])"
    r"|\b(should|must|make|deve|faz|faca)\b"
)


def remove_function(bench: Workbench) -> str | None:
    """`None` unless the request is to remove one top-level function, which no other code mentions."""
    names = set(_NAME.findall(bench.request))
    if len(names) != 1 or not asks_for_removal(bench.request) or _ONLY_A_PART.search(plain(bench.request)):
        return None
    name = names.pop()
    texts = texts_with(bench, name)
    homes = [path for path, text in texts.items() if defines(path, text, name)]
    if len(homes) != 1 or len(texts) != 1:
        return None
    path, old = homes[0], texts[homes[0]]
    function = next((each for each in functions(path, old) if each.name == name), None)
    if function is None or old.split("\n")[function.first - 2].startswith("@"):
        return None
    before, _, after = replaced(old, function, "\0").partition("\0")
    new = before + after.lstrip("\n") if after.strip() else before.rstrip("\n") + "\n"
    if mentions(new, name):
        return None
    bench.change(path, old, new)
    return f"Removed {name} from {path}."
