"""A file that the examples make for the program to read."""

import re
import shlex
from contextlib import suppress

from msgspec import Struct

_MAKING = re.compile(
    r"""\b(?P<printer>(?:echo|printf)(?: +(?:"[^"]*"|'[^']*'|[^\s"'`>|&;]++))+)"""
    r""" *> *(?P<name>[\w-]+(?:\.\w+)?)"""
)
_THEN = re.compile(r" *(?:&&|;) *")


class InputFile(Struct, frozen=True):
    """Where the program finds its input, when that is not stdin."""

    name: str
    place: int | None
    """Among the arguments, with -1 for the last. None if the program knows the name by itself."""


def printed_by(words: list[str]) -> str:
    """What an `echo` or a `printf` prints."""
    text = " ".join(each for each in words[1:] if each not in ("-e", "-n")).replace("\\n", "\n")
    return f"{text}\n" if words[0] == "echo" else text


def with_its_file(command: str, spec: str) -> str:
    """Led by the command that makes the file which it reads, if the specification has one."""
    made = {found["name"]: found[0] for found in _MAKING.finditer(spec)}
    named = [name for name in made if name in command.split()]
    has_no_other = len(made) == 1 and not re.search(r"\||\w\.(?!py\b|[cm]?js\b|sh\b)[a-z]+\b", command)
    if _MAKING.match(command) or not (named or has_no_other):
        return command
    return " && ".join([*(made[name] for name in named or made), command])


def made_first(command: str) -> tuple[str, str, str] | None:
    """For `printf … > FILE && REST`: the file's name, its text, and the rest."""
    if (found := _MAKING.match(command)) and (then := _THEN.match(command, found.end())):
        with suppress(ValueError):
            return found["name"], printed_by(shlex.split(found["printer"])), command[then.end() :]
    return None
