"""What a shell command would destroy, as far as its text shows. It catches slips, not an attacker."""

import glob
import os
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from arreio.safety.permissions.shell import analyse
from arreio.safety.permissions.words import ShellWord

_REMOVERS = {"rm", "unlink", "shred", "truncate"}


class Deletion(Struct, frozen=True):
    """Something that exists now, and would be lost."""

    operand: str
    """As the command writes it. Empty for all of git's uncommitted work."""
    paths: Sequence[Path] = ()
    is_by_git: bool = False
    """Work that git discards, such as the changes to a file."""


def deletions(command: str, folder: Path) -> Iterator[Deletion]:
    for each in analyse(command).commands:
        name, *rest = each.words or [ShellWord("")]
        program, texts = os.path.basename(name.text), [word.text for word in rest]
        operands = [word for word in rest if not word.text.startswith("-")]
        if program in _REMOVERS:
            yield from _existing(operands, folder)
        elif program == "find" and "-delete" in texts and not _only_finds_empty(texts):
            patterns = [
                rest[at + 1]
                for at, text in enumerate(texts[:-1])
                if text in ("-name", "-iname", "-path") and texts[at - 1] not in ("-not", "!")
            ]
            starts = takewhile(lambda word: not word.text.startswith("-"), rest)
            yield from (Deletion(word.spelled or word.text) for word in patterns or starts)
        elif program == "git" and texts[:1] == ["rm"] and "--cached" not in texts:
            yield from _existing(operands[1:], folder)
        elif program == "git" and _drops_work(texts):
            yield Deletion("", is_by_git=True)
        elif program == "git" and texts[:1] in (["checkout"], ["restore"]) and not _only_unstages(texts):
            files = (each for each in _existing(operands[1:], folder) if any(map(Path.is_file, each.paths)))
            yield from (Deletion(each.operand, each.paths, is_by_git=True) for each in files)


def _only_unstages(words: Sequence[str]) -> bool:
    return "--staged" in words and not {"--worktree", "-W"} & set(words)


def overwritten(command: str, folder: Path) -> list[Path]:
    """The files with something in them that it redirects, copies or moves to."""
    script = analyse(command)
    targets = [
        each.words[-1] for each in script.commands if each.words and each.words[0].text in ("cp", "mv")
    ]
    found = _existing([*targets, *script.writes], folder)
    return [path for each in found for path in each.paths if path.is_file() and path.stat().st_size]


def _existing(operands: Sequence[ShellWord], folder: Path) -> Iterator[Deletion]:
    for word in operands:
        names = glob.glob(word.glob, root_dir=folder) if word.glob else [word.text]
        paths = [folder / name for name in names if os.path.lexists(folder / name)]
        if paths or not (word.is_known or word.glob):
            yield Deletion(word.spelled or word.text, paths)


def _only_finds_empty(words: list[str]) -> bool:
    return "-empty" in words[: words.index("-delete")] and not {"!", "-not", "-o", "-or", ","} & set(words)


def _drops_work(words: list[str]) -> bool:
    match words:
        case ["clean", *flags]:
            return not {"-n", "--dry-run"} & set(flags)
        case ["reset", *flags]:
            return "--hard" in flags
        case ["checkout" | "restore", *rest]:
            return bool({".", "-f", "--force"} & set(rest)) and "--staged" not in rest
        case ["branch", *flags]:
            return "-D" in flags
        case ["stash", "drop" | "clear", *_]:
            return True
    return False
