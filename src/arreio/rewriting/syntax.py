"""Whether a file parses: Python, JavaScript, TypeScript, JSON, TOML and YAML."""

import ast
import json
import os
import re
import tomllib
import warnings

from arreio.core.text import shorten
from arreio.finding.outline import language_of, syntax_tree

_TAKES_COMMENTS = re.compile(r"(^|/)([tj]sconfig[^/]*|\.(vscode|devcontainer)/.*|\.eslintrc)\.json$")


def can_be_checked(path: str) -> bool:
    is_data = os.path.splitext(path)[1].lower() in (".json", ".toml", ".yaml", ".yml")
    return bool(language_of(path)) or (is_data and not _TAKES_COMMENTS.search(path))


def syntax_error(path: str, text: str) -> str | None:
    """In a few words, with the line. `None` also where nothing can be said."""
    if not can_be_checked(path):
        return None
    try:
        match os.path.splitext(path)[1].lower():
            case ".py":
                return _python_error(path, text)
            case ".json":
                json.loads(text)
            case ".toml":
                tomllib.loads(text)
            case ".yaml" | ".yml":
                return _yaml_error(text)
            case _:
                return _tree_error(path, text)
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg}"
    except tomllib.TOMLDecodeError as error:
        return shorten(str(error), 200)
    except (ValueError, RecursionError, MemoryError):
        pass  # Past the parser's limits, which says nothing about the file.
    return None


def _python_error(path: str, text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        # The project's Python may be newer than ours. The other parser knows its syntax, but is too lenient.
        line = (error.text or "").strip()
        may_be_newer = re.match(r"(type|def|async def|class) \w+(\[| =)|except .*,", line) or re.search(
            r"""\b(r?[ft]|[ft]r)["']""", line
        )
        if not may_be_newer or isinstance(error, IndentationError) or _tree_error(path, text):
            return f"line {error.lineno}: {error.msg}"
    return None


def _yaml_error(text: str) -> str | None:
    import yaml

    try:
        for _ in yaml.parse(text, yaml.SafeLoader):  # Events only: no tag is resolved and no alias grows.
            pass
    except yaml.MarkedYAMLError as error:
        return f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
    except yaml.YAMLError as error:
        return shorten(str(error), 200)
    return None


def _tree_error(path: str, text: str) -> str | None:
    node = syntax_tree(path, text)
    if node is None or not node.has_error:
        return None
    while inner := next((each for each in node.children if each.has_error), None):
        node = inner
    return (
        f"line {node.start_point.row + 1}: {f'missing {node.type}' if node.is_missing else 'invalid syntax'}"
    )
