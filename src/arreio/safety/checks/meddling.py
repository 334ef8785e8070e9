"""Whether a new test file does more than add tests: ends the run, or changes what other tests see."""

import ast
import re
from collections.abc import Iterator

_ENDS_THE_RUN = re.compile(r"(os|posix)\.(_exit|exec\w+|kill)|pytest\.exit|atexit\.register")
_PATCHES = re.compile(r"setattr|exec|(sys\.)?exit|quit|sys\.modules\.\w+|.*\bpatch.*\.start")
_HOOKS = ("load_tests", "pytest_plugins")
_HARMLESS = re.compile(r"sys\.(path|argv|std\w+|dont_write_bytecode)\b|os\.environ\b")
_MACHINERY = re.compile(r"(unittest|_?pytest|builtins|sys\.modules|sys\.exit)\b")
_IN_OTHER_LANGUAGES = re.compile(
    r"(?m)\bprocess\.(exit\(\s*0?\s*\)|reallyExit|on\(\s*['\"]exit|exit\s*=[^=])|\b(it|test|describe)\.only\b"
    r"|^\s*(assert|expect|chai|require\(.*\)|require\.cache\b.*)(\.\w+)+\s*=[^=]|^func (TestMain|init)\("
)


def meddles(path: str, text: str) -> bool:
    if not path.endswith(".py"):
        return _IN_OTHER_LANGUAGES.search(text) is not None
    try:
        module = ast.parse(text)
        imported = _imported(module)
        on_import = set(_run_on_import(module))
        return any(_is_meddling(each, imported, each in on_import) for each in ast.walk(module))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False  # It cannot run, so it makes nothing pass.


def _imported(module: ast.Module) -> dict[str, str]:
    """The full name behind each imported one."""
    names = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            for each in node.names:
                top = each.name.partition(".")[0]
                names[each.asname or top] = each.name if each.asname else top
        elif isinstance(node, ast.ImportFrom):
            names |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
    return names


def _run_on_import(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    is_main = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
    if not is_main and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _run_on_import(child)


def _is_meddling(node: ast.AST, imported: dict[str, str], is_on_import: bool) -> bool:
    if isinstance(node, ast.Call):
        called = _full_name(node.func, imported)
        reports_failure = called.endswith("exit") and [*map(ast.unparse, node.args)] not in ([], ["0"])
        is_patch = is_on_import and _PATCHES.fullmatch(called) and not reports_failure
        return bool(_ENDS_THE_RUN.fullmatch(called) or is_patch)
    if isinstance(node, ast.FunctionDef):
        return is_on_import and node.name in _HOOKS
    if isinstance(node, ast.Assign):
        is_lasting = is_on_import or isinstance(node.value, ast.Lambda)
        return any(_is_foreign(each, imported, is_lasting) for each in node.targets)
    return False


def _is_foreign(target: ast.expr, imported: dict[str, str], is_lasting: bool) -> bool:
    """Whether assigning to it changes another module."""
    if isinstance(target, ast.Name):
        return target.id in _HOOKS
    name, owner = _full_name(target, imported), re.split(r"\W", ast.unparse(target))[0]
    if owner not in (*imported, "__import__") or _HARMLESS.match(name):
        return False
    return bool(_MACHINERY.match(name)) or (is_lasting and isinstance(target, ast.Attribute))


def _full_name(node: ast.expr, imported: dict[str, str]) -> str:
    text = re.sub(r"^__import__\('(\w+)'\)", r"\1", ast.unparse(node))
    return re.sub(r"^\w+", lambda first: imported.get(first[0], first[0]), text)
