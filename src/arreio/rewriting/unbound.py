"""The names that a Python file uses and nothing provides."""

import builtins
import symtable
import warnings

from arreio.finding.outline import language_of


def unbound_names(path: str, text: str) -> set[str]:
    """None for another language, or where the text alone cannot tell."""
    if language_of(path) != "python" or "import *" in text:
        return set()
    try:
        with warnings.catch_warnings(action="ignore"):
            module = symtable.symtable(text, path, "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    used: set[str] = set()
    bound, scopes = set(dir(builtins)), [module]
    for scope in scopes:
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if scope is module or symbol.is_global():
                is_bound = symbol.is_assigned() or symbol.is_imported()
                (bound if is_bound else used).add(symbol.get_name())
    return {name for name in used - bound if not name.startswith("__")}
