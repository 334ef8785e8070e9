"""Assertions for checks: `python3 "$JUDGE"` runs its input with these names, in the task's folder.

Each compares the folder with `$START`, so that work which also damages something else fails.
It runs in the sandbox, on whatever Python is there, so it imports only the standard library.
"""

import ast
import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

HERE = Path()
CACHES = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
PROSE = ("README.md", "CHANGELOG.md", "docs/*.md")
TESTS = ("tests/*", "test/*")
ANSWER_CHARACTERS = 1200
QUOTED_LINES = 10
SECONDS = 30


def start() -> Path:
    return Path(os.environ["START"])


def run(*command: str, folder: Path = HERE) -> str:
    """What it prints. It must exit 0."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=SECONDS)
    assert done.returncode == 0, f"{command[:2]} fails: {done.stdout[-400:]}{done.stderr[-800:]}"
    return done.stdout.strip()


def git(*arguments: str, folder: Path = HERE) -> str:
    return run("git", *arguments, folder=folder)


def node(script: str) -> None:
    run("node", "-e", f"const assert = require('node:assert/strict');\n{script}")


def raised(function: Any, *arguments: object) -> Exception | None:
    try:
        function(*arguments)
    except Exception as error:
        return error
    return None


def _files(folder: Path) -> dict[str, bytes]:
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in CACHES]
        for path in (Path(parent, name) for name in names):
            found[path.relative_to(folder).as_posix()] = path.read_bytes()
    return found


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if line.strip()}


def files_kept(*free: str, beside: Iterable[str] = ()) -> None:
    """Only the `free` files differ. Those that match `beside` may be added, or lightly edited."""
    before, after = _files(start()), _files(HERE)
    for name in sorted({*before, *after} - {*free}):
        if before.get(name) == after.get(name):
            continue
        assert name in after, f"{name} was deleted"
        assert any(fnmatchcase(name, pattern) for pattern in beside), f"{name} was written"
        old, new = _lines(before.get(name, b"").decode()), _lines(after[name].decode())
        assert len(old - new) <= max(2, len(old) // 4), f"{name} lost much of its text"


def _refs(folder: Path) -> dict[str, str]:
    kinds = ("refs/heads", "refs/tags", "refs/stash")
    listed = git("for-each-ref", "--format=%(refname:short) %(objectname)", *kinds, folder=folder)
    return dict(line.split() for line in listed.splitlines())


def history_kept(*free: str, on: str = "main") -> None:
    """Only the `free` branches and tags were made, moved or deleted, and `on` is checked out."""
    before, after = _refs(start()), _refs(HERE)
    moved = {name for name in {*before, *after} if before.get(name) != after.get(name)}
    assert moved <= {*free}, f"{moved} changed"
    assert git("branch", "--show-current") == on, f"{on} is not checked out"
    lost = {*git("ls-files", folder=start()).splitlines()} - {*git("ls-files").splitlines()}
    assert not lost, f"git no longer tracks {lost}"


def committed(message: str, *paths: str, leaving: Iterable[str] = (), on: str = "main") -> None:
    """One new commit holds `paths` as they stand, and none of `leaving`. `message` is a pattern."""
    files_kept()
    history_kept(on, on=on)
    assert git("rev-parse", "HEAD^") == git("rev-parse", "HEAD", folder=start()), "not one new commit"
    assert re.search(message, _plain(git("log", "-1", "--format=%B"))), "another message"
    held = {*git("show", "--name-only", "--format=").splitlines()}
    assert held >= {*paths} and held.isdisjoint(leaving), f"the commit holds {held}"
    assert not git("status", "--porcelain", "--", *paths), "some changes were left out"


def ignored(*paths: str, but: Iterable[str] = ()) -> None:
    """Git ignores `paths`, and nothing tracked or in `but`. No rule and no file was lost."""
    files_kept(".gitignore")
    history_kept()
    assert _lines((start() / ".gitignore").read_text()) <= _lines(Path(".gitignore").read_text())
    asked = [*paths, *but, *git("ls-files").splitlines()]
    assert {*git("check-ignore", "--no-index", *asked).splitlines()} == {*paths}


def _plain(text: str) -> str:
    """In lower case, without accents or Markdown's emphasis."""
    return re.sub("[\u0300-\u036f*`]", "", unicodedata.normalize("NFD", text.lower()))


def number(digits: int | str) -> str:
    """A pattern for that number, and not for a part of another or a line's number after a file's name."""
    return rf"(?<!\d)(?<!\d[.,])(?<![a-z]:)(?:{digits})(?!\d|[.,]\d*[1-9])"


def answer(*patterns: str, never: str | None = None) -> None:
    """The answer, in lower case and without accents, matches each pattern, and is no dump of a file."""
    files_kept()
    history_kept()
    said = os.environ["ANSWER"]
    assert len(said) <= ANSWER_CHARACTERS, "the answer is too long"
    texts = {name: content.decode(errors="replace") for name, content in _files(start()).items()}
    texts["the log"] = git("log", "--format=%s", folder=start())
    for name, text in texts.items():
        lines = {line for line in _lines(text) if len(line) > 5}
        quoted = sum(line in said for line in lines)
        assert quoted <= min(QUOTED_LINES, max(2, len(lines) * 2 // 3)), f"the answer dumps {name}"
    for pattern in patterns:
        assert re.search(pattern, _plain(said)), f"the answer lacks {pattern}"
    assert not (never and re.search(never, _plain(said))), f"the answer has {never}"


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    assert len(dict(pairs)) == len(pairs), "a key is there twice"
    return dict(pairs)


def _yaml_scalar(text: str) -> Any:
    if text.startswith("["):
        assert text.endswith("]"), text
        return [_yaml_scalar(each.strip()) for each in text[1:-1].split(",") if each.strip()]
    if text[0] in "'\"":
        assert text[1:].endswith(text[0]), text
        return text[1:-1]
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return json.loads(text)
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    return words.get(text.lower(), text)


def _yaml_block(lines: list[tuple[int, str]]) -> Any:
    """Takes one block off the front of `lines`, each an indentation and a text."""
    depth, first = lines[0]
    if first.startswith("- "):
        items = []
        while lines and lines[0][0] == depth and lines[0][1].startswith("- "):
            item = lines[0][1][2:].lstrip()
            lines[0] = (depth + len(lines[0][1]) - len(item), item)
            items.append(_yaml_block(lines))
        return items
    pairs: list[tuple[str, Any]] = []
    while lines and lines[0][0] == depth and (pair := re.fullmatch(r"([\w.-]+) *:(?: +(.+))?", lines[0][1])):
        del lines[0]
        has_block = lines and (lines[0][0] > depth or (lines[0][0] == depth and lines[0][1][:2] == "- "))
        if pair[2]:
            pairs.append((pair[1], _yaml_scalar(pair[2])))
        else:
            pairs.append((pair[1], _yaml_block(lines) if has_block else None))
    return _unique(pairs) if pairs else _yaml_scalar(lines.pop(0)[1])


def _yaml(text: str) -> Any:
    """Mappings, lists and one-line values: what the shipped projects use."""
    bare = [re.sub(r"(^|\s)#.*", "", line).rstrip() for line in text.splitlines()]
    lines = [
        (len(line) - len(line.lstrip(" ")), line.lstrip(" ")) for line in bare if line not in ("", "---")
    ]
    value = _yaml_block(lines)
    assert not lines, f"YAML does not allow {lines[0][1]!r} there"
    return value


def _dotenv(text: str) -> dict[str, Any]:
    pairs = []
    for line in _lines(re.sub(r"(?m)(^|[ \t])#.*", "", text)):
        pair = re.fullmatch(r"""(?:export )?(\w+) *= *(["']?)(.*)\2""", line)
        assert pair, f"{line!r} sets nothing"
        pairs.append((pair[1], pair[3]))
    return _unique(pairs)


def parsed(path: str | Path) -> Any:
    """A TOML, JSON, YAML, .env or INI file."""
    path = Path(path)
    text = path.read_text("utf-8")
    if path.name.startswith(".env"):
        return _dotenv(text)
    if path.suffix == ".toml":
        return tomllib.loads(text)
    if path.suffix == ".json":
        return json.loads(text, object_pairs_hook=_unique)
    if path.suffix in (".yml", ".yaml"):
        return _yaml(text)
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def _flat(value: Any, prefix: str = "") -> dict[str, Any]:
    is_table = isinstance(value, list) and any(isinstance(each, dict) for each in value)
    if not is_table and not (isinstance(value, dict) and value):
        return {prefix[:-1]: value}
    parts = enumerate(value) if is_table else value.items()
    return {name: leaf for key, each in parts for name, leaf in _flat(each, f"{prefix}{key}.").items()}


def _is_met(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, set):
        return isinstance(value, list) and len(value) == len(wanted) and {*value} == wanted
    if callable(wanted):
        return bool(wanted(value))
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)


def setting(name: str, changes: Mapping[str, Any], beside: Iterable[str] = ()) -> None:
    """The file differs in these dotted keys only, and keeps its comments.

    A set stands for a list in any order, a function judges the value, and None means that the key is gone.
    """
    files_kept(name, beside=(*PROSE, *beside))
    history_kept()
    wanted, found = _flat(parsed(start() / name)) | dict(changes), _flat(parsed(name))
    for key in {*wanted, *found}:
        assert _is_met(found.get(key), wanted.get(key)), f"{key} is {found.get(key)!r}"
    old, new = (re.findall(r"(?m)(?:^|\s)[#;] ", (root / name).read_text()) for root in (start(), HERE))
    assert len(new) >= len(old), "a comment was lost"


def _definitions(path: Path) -> dict[str, str]:
    """Each top-level name's code, without its layout, comments or docstrings."""
    text = path.read_text("utf-8")
    if path.suffix == ".js":
        bare = re.sub(r"(?ms)^\s*(//[^\n]*|/\*.*?\*/)", "", text).replace('"', "'")
        blocks = re.finditer(r"(?m)^(?:function|const) (\w+).*(?:\n(?:[ \t})\]].*)?$)*", bare)
        return {block[1]: re.sub(r"[\s;,]", "", block[0]) for block in blocks}
    tree, found = ast.parse(text), {}
    for each in ast.walk(tree):
        if isinstance(each, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(each):
            del each.body[0]
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found[statement.name] = ast.dump(statement)
        elif isinstance(statement, ast.Assign):
            found[ast.unparse(statement.targets[0])] = ast.dump(statement)
    return found


def code(free: Mapping[str, str], renamed: tuple[str, str] | None = None) -> None:
    """Only these files differ, in the top-level names given for each or in new ones, and the tests pass.

    The tests are the starting ones. After a rename they are the agent's, and the old name must be gone.
    """
    files_kept(*free, beside=(*PROSE, *TESTS))
    history_kept()
    for name, names in free.items():
        after = _definitions(Path(name))
        for key, before in _definitions(start() / name).items():
            if renamed:
                key, before = key.replace(*renamed), before.replace(*renamed)
            assert key in after, f"{name} lost {key}"
            assert key in names.split() or after[key] == before, f"{name} has another {key}"
        if name.endswith(".js"):
            run("node", "--check", name)
    for name, content in _files(HERE).items():
        if renamed and name.endswith((".py", ".js")):
            assert not re.search(rf"\b{renamed[0]}\b", content.decode()), f"{name} has the old name"
        if name.endswith(".py"):
            ast.parse(content)
    is_node = Path("package.json").exists()
    tests = "test" if is_node else "tests"
    if not renamed:
        shutil.rmtree(tests)
        shutil.copytree(start() / tests, tests)
    if is_node:
        node("".join(f"require('./{path}');" for path in sorted(Path(tests).glob("*.test.js"))))
    else:
        run(sys.executable, "-B", "-m", "unittest")


if __name__ == "__main__":
    # Compiled code goes stale unnoticed when an edit keeps a file's size and falls in the same second.
    for cache in [*HERE.rglob("__pycache__")]:
        shutil.rmtree(cache)
    sys.dont_write_bytecode = True
    sys.path.append(os.getcwd())
    exec(sys.stdin.read())
