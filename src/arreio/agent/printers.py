"""Which programs of a command could have printed a report, and whether they are the tool that it names."""

import os
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from arreio.core.patterns import lazy_pattern
from arreio.core.verdicts import Held
from arreio.safety.checks.listing import read_small
from arreio.safety.checks.patterns import INTERPRETER
from arreio.safety.permissions.programs import is_read_only
from arreio.safety.permissions.shell import Script, analyse
from arreio.safety.permissions.words import ShellWord
from arreio.safety.permissions.wrappers import inner_commands
from arreio.verdicts.writing import stable_id

_FILTERS = {"sed", "jq", "tee", "less", "more", "base64", "zcat", "xargs"}
_SILENT = {
    "cd",
    "export",
    "set",
    "mkdir",
    "touch",
    "rm",
    "mv",
    "chmod",
    "sleep",
    "true",
    "exit",
    "ls",
    "test",
    "[",
}
_LAUNCHERS = {"uv", "uvx", "poetry", "pipx", "npx", "npm", "pnpm", "yarn", "make", "run", "exec"}
_COULD_BE_A_REPORT = lazy_pattern(r"[{\\]")


class Printer(Struct, frozen=True):
    """One program of a command."""

    name: str
    """Its file's name or module's, behind any interpreter. Code that is given inline has a digest."""
    is_a_program: bool = False
    changed: float = 0
    """When that file last changed, if it was given by a path."""


def only_prints(command: str) -> bool:
    """Whether no program in the command could have examined anything."""
    script = analyse(command)
    return not script.obstacle and all(map(_is_a_filter, _programs(script)))


def printers(command: str, folders: Sequence[str]) -> list[Printer]:
    """Without those that only pass on what they are piped. `folders` are where it may have run."""
    script, found = analyse(command), []
    programs = _programs(script)
    for words in programs:
        name, texts = os.path.basename(words[0].text), [each.text for each in words[1:]]
        is_in_place = name in ("sed", "perl") and any(re.match(r"-\w*i|--in-place", each) for each in texts)
        if name in _SILENT or is_in_place:
            continue
        if not _is_a_filter(words):
            found.append(_printer(words, folders))
        elif name != "tee" and any(_could_hold_a_report(each, name, folders) for each in words[1:]):
            found.append(Printer(name))
    is_fed = "<<" in command or any(_could_hold_a_report(each, "", folders) for each in script.reads)
    may_pass_it_on = is_fed and any(map(_is_a_filter, programs))
    return [*found, Printer(stable_id(command))] if may_pass_it_on or not found else found


def is_its_tool(held: Held, found: Iterable[Printer]) -> bool:
    """Each must be what opened the entry, or be named by its report, and be unchanged since."""
    entry = held.entry
    told = " ".join([entry.tool, *entry.decide[:3], entry.settle or ""])
    named = {_stem(each) for each in re.findall(r"[\w./-]*\w", told)}

    def fits(printer: Printer) -> bool:
        if printer.name in held.printers:
            return True
        # An entry from a saved report has no printer, so any program that was there may be its tool.
        return printer.is_a_program and (_stem(printer.name) in named or not held.printers)

    return all(fits(each) and each.changed <= (held.time or each.changed) for each in found)


def _programs(script: Script) -> list[Sequence[ShellWord]]:
    return [
        each.words
        for each in script.commands
        if not each.is_only_a_wrapper and not inner_commands(each.words).scripts  # Those are listed too.
    ]


def _is_a_filter(words: Sequence[ShellWord]) -> bool:
    name = os.path.basename(words[0].text)
    return is_read_only([replace(words[0], text=name), *words[1:]]) or name in _FILTERS


def _could_hold_a_report(word: ShellWord, program: str, folders: Sequence[str]) -> bool:
    if program in ("echo", "printf"):
        return bool(_COULD_BE_A_REPORT.search(word.spelled.replace("\\n", ""))) or "$(" in word.spelled
    files = (os.path.join(folder, word.text) for folder in folders)
    return not word.is_known or any(b"verdict" in (read_small(each) or b"") for each in files)


def _printer(words: Sequence[ShellWord], folders: Sequence[str]) -> Printer:
    texts = [each.text for each in words]
    for at, text in enumerate(texts):
        name = os.path.basename(text)
        if text in ("-c", "-e", "-", "--eval") or name in ("awk", "gawk"):
            return Printer(stable_id(*texts))
        if INTERPRETER.fullmatch(name) or name in _LAUNCHERS or (at and text.startswith("-")):
            continue
        paths = [os.path.join(folder, text) for folder in folders if at or "/" in text]
        times = [os.stat(each).st_ctime for each in paths if os.path.isfile(each)]
        return Printer(name, True, max(times, default=0))
    return Printer(stable_id(*texts))


def _stem(name: str) -> str:
    return re.sub(r"[\W_]", "", os.path.splitext(os.path.basename(name))[0]).lower()
