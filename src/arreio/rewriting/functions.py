"""Putting the functions of a reply into a source file, by name. What surrounds them is dropped."""

import re
import sys

from arreio.finding.outline import functions, language_of
from arreio.finding.passages import Passage
from arreio.rewriting.unbound import unbound_names

_IMPORT = re.compile(r"(?m)^(?:import .+|from [\w.]+ import [^(\n]+|(?:const|let|var) .+ = require\(.+\);?)$")
_EXPORTS = re.compile(r"(?m)^module\.exports = \{\s*")
_USUAL_NAMES = {
    "collections": "Counter defaultdict deque OrderedDict",
    "datetime": "date datetime timedelta",
    "decimal": "Decimal",
    "functools": "reduce",
    "itertools": "accumulate chain groupby",
    "math": "ceil floor gcd sqrt",
    "typing": "Any Dict List Optional Tuple Union",
}
_END_MATTER = re.compile(r"(?m)^(if __name__ ==|module\.exports\b)")


def short_name(function: Passage) -> str:
    return function.name.rpartition(".")[2]


def mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def indent_of(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


def reindented(text: str, indent: str) -> str:
    """Moved as a whole, so that its first line starts with `indent`."""
    old = indent_of(text)
    return "\n".join(
        indent + line[len(old) :] if line.strip() and line.startswith(old) else line
        for line in text.split("\n")
    )


def replaced(text: str, passage: Passage, new: str) -> str:
    lines = text.split("\n")
    return "\n".join([*lines[: passage.first - 1], *([new] if new else []), *lines[passage.last :]])


def written_functions(path: str, code: str) -> list[Passage]:
    found = functions(path, reindented(code, ""))
    if found or language_of(path) in (None, "python"):
        return found
    return functions(path, f"class A {{\n{code}\n}}")  # A method is no function outside its class.


def with_functions(text: str, target: Passage, code: str, request: str) -> str:
    """The target is replaced by its namesake. A new function is added if that, or the request, needs it."""
    path, written = target.path, written_functions(target.path, code)
    known = {short_name(each) for each in functions(path, text)}
    rewrite = next((each for each in written if target.name and short_name(each) == short_name(target)), None)
    new = {short_name(each): each for each in written if short_name(each) not in known}
    needed = [
        each for name, each in new.items() if mentions(request + (rewrite.text if rewrite else ""), name)
    ]
    if not needed and not rewrite:
        needed = list(new.values())[:1]
    is_only_an_addition = any(mentions(request, short_name(each)) for each in needed) and not mentions(
        request, short_name(target) or "\0"
    )
    for function in needed:
        text = _with_new(text, target, function, is_public=mentions(request, short_name(function)))
    if rewrite and not is_only_an_addition:
        now = next(
            each for each in functions(path, text) if each.name == target.name and each.first >= target.first
        )
        text = replaced(text, now, _like(target, rewrite.text))
    text = _with_imports(text, code)
    # A reply that was begun for the model has no room for imports.
    return _with_imports(
        text, "\n".join(_usual_import(each, code) for each in sorted(unbound_names(path, text)))
    )


def _usual_import(name: str, code: str) -> str:
    is_a_module = name in sys.stdlib_module_names and f"{name}." in code
    if name == "datetime":
        is_a_module = re.search(r"datetime\.(date|time|timedelta|datetime)\b", code) is not None
    home = next((module for module, names in _USUAL_NAMES.items() if name in names.split()), None)
    if is_a_module:
        return f"import {name}"
    return f"from {home} import {name}" if home and mentions(code, name) else ""


def _like(old: Passage, new: str) -> str:
    """A model drops `export`, as it is no part of the function."""
    new = reindented(new, indent_of(old.text))
    export = re.match(r"export (default )?", old.text)
    return export[0] + new if export and not new.startswith("export ") else new


def _with_new(text: str, target: Passage, function: Passage, is_public: bool) -> str:
    is_python = language_of(target.path) == "python"
    is_method = bool(re.match(r"[^(]*\((self|cls)\b", function.text)) if is_python else "." in function.name
    if is_method and "." in target.name:
        return replaced(text, target, f"{target.text}\n\n{reindented(function.text, indent_of(target.text))}")
    new, gap = reindented(function.text, ""), "\n\n\n" if is_python else "\n\n"
    if is_public and not is_python and re.search(r"(?m)^export ", text) and not new.startswith("export "):
        new = f"export {new}"
    end = _END_MATTER.search(text)
    before, after = (text[: end.start()], gap + text[end.start() :]) if end else (text, "\n")
    if is_public:
        name = short_name(function)
        after = _EXPORTS.sub(lambda found: f"{found[0]}{name},{found[0].partition('{')[2]}", after, count=1)
    return (before.rstrip("\n") + gap + new).lstrip("\n") + after


def _with_imports(text: str, code: str) -> str:
    """Those of the reply that bind a name which the file now uses and nothing else provides."""
    for line in _IMPORT.findall(code):
        bound = (
            line.partition(" import ")[2] if line.startswith("from ") else re.split(r" = | from ", line)[0]
        )
        names = set(re.findall(r"\w+", bound)) - {"import", "as", "const", "let", "var"}
        present = "\n".join(
            re.findall(r"(?m)^(?:import|from|def|class|function|const|let|var|export) .*", text)
        )
        if any(mentions(text, name) and not mentions(re.sub(r"\(.*", "", present), name) for name in names):
            at = _place_for_imports(text)
            text = f"{text[:at]}{line}\n{text[at:]}"
    return text


def _place_for_imports(text: str) -> int:
    """After what must come first: a `#!` line, a docstring, `'use strict'` and `__future__`."""
    first = r'''(?>#.*\n|""".*?"""\n|"""(?:.*\n)+?.*"""\n|['"]use strict['"];?\n|from __future__ .*\n|\n)*+'''
    found = re.match(first, text)
    return found.end() if found else 0
