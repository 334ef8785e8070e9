"""The rule that an approval offers, so that the next call of the same kind need not ask."""

import os
from collections.abc import Sequence
from pathlib import Path

from arreio.core.patterns import lazy_pattern
from arreio.core.text import well_formed
from arreio.safety.permissions.rules import escaped_path
from arreio.safety.permissions.words import ShellWord

# Any other program is offered with its exact arguments, since they may be all that makes it harmless.
_ONE_JOB = (
    "pytest tox nox ruff mypy pyright black isort flake8 pylint eslint prettier tsc jest vitest mocha rspec "
    "phpunit ctest gofmt rustfmt gcc g++ clang javac shellcheck"
)
_WITH_SUBCOMMANDS = (
    "git npm pnpm yarn bun npx pip pip3 uv poetry cargo go make just mvn gradle dotnet bundle deno"
)
_RUNS_ANOTHER = {"run", "exec", "dlx", "x", "pip", "tool", "mod", "stash", "remote", "submodule", "worktree"}
_DESTRUCTIVE = {
    "push",
    "reset",
    "clean",
    "checkout",
    "restore",
    "rm",
    "branch",
    "config",
    "publish",
    "rebase",
}
_INTERPRETER = lazy_pattern(r"python[\d.]*|node|ruby|php|perl|bash|sh")
_PLAIN = lazy_pattern(r"[\w./@:+][\w./@:+-]*")


def command_prefix(words: Sequence[ShellWord]) -> str | None:
    texts = [word.text if word.is_known and word.text == word.spelled else "" for word in words]
    length = _prefix_length(texts)
    prefix = texts[:length]
    is_plain = all(each == "-m" or _PLAIN.fullmatch(each) for each in prefix)
    return " ".join(prefix) if 0 < length <= len(texts) and is_plain else None


def _prefix_length(texts: Sequence[str]) -> int:
    name, second = os.path.basename(texts[0]), "".join(texts[1:2])
    if _INTERPRETER.fullmatch(name):
        return 2 + (_prefix_length(texts[2:]) or 1) if second == "-m" and texts[2:] else 2
    if name in _WITH_SUBCOMMANDS.split():
        if second in _DESTRUCTIVE:
            return 0
        if second == "run" and name in ("uv", "poetry") and texts[2:]:
            return (inner := _prefix_length(texts[2:])) and 2 + inner
        return 3 if second in _RUNS_ANOTHER else 2
    return int(name in _ONE_JOB.split() or texts[0].startswith("./"))


def path_specifier(path: Path, project: Path) -> str:
    """Its folder, unless that holds far more than the work at hand."""
    folder, home = path if path.is_dir() else path.parent, Path(os.path.realpath(Path.home()))
    is_wide = home.is_relative_to(folder) or len(folder.parts) < 3 or folder in project.parents
    is_dotfolder = folder.parent == home and folder.name.startswith(".")
    return well_formed(escaped_path(path) if is_wide or is_dotfolder else f"{escaped_path(folder)}/**")
