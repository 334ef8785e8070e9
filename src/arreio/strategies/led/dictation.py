"""A command that the user spells out runs as it is. Asked to copy it, a small model may write another."""

import os
import re
import shutil

from arreio.finding.words import FILLERS

RUN = r"(?i)(please |por favor,? )?(run|rod[ae]|execut[ae])"
_ORDER = re.compile(rf"{RUN}:? (?P<rest>[^\n]+?)((?<![ ./])[.!])?")
"""A last dot ends the sentence, unless it is a folder."""
_IN_BACKTICKS = re.compile(r"`([^`]+)`")
_PLACEHOLDER = re.compile(r"<\w[\w -]*>")
_PROGRAMS_THAT_ARE_WORDS = {"test", "time", "file", "script", "last", "install"}
_NO_SUBCOMMANDS = FILLERS | {"script", "program", "programa", "file", "module", "tests", "testes"}


def is_a_command(span: str, search_path: str | None) -> bool:
    """Whether text that is marked as code is a whole command, and not only a name."""
    program, *rest = span.split() or [""]
    is_a_program = program.startswith("./") or (
        os.sep not in program and shutil.which(program, path=search_path)
    )
    return bool(is_a_program and (rest or os.sep in program) and not _PLACEHOLDER.search(span))


def dictated_command(request: str, folder: os.PathLike[str], search_path: str | None = None) -> str | None:
    """If the request is only an order to run it. Without backticks, no word of it may read as prose."""
    order = _ORDER.fullmatch(request)
    if not order:
        return None
    if marked := _IN_BACKTICKS.fullmatch(order["rest"]):
        return marked[1] if is_a_command(marked[1], search_path) else None
    program, *arguments = order["rest"].split() or [""]
    if arguments[1:] and re.fullmatch(r"[a-z-]+", arguments[0]) and arguments[0] not in _NO_SUBCOMMANDS:
        del arguments[0]  # A subcommand.
    are_plain = all(
        re.fullmatch(r"[\w./=-]+", each) and (each[0] == "-" or os.path.lexists(os.path.join(folder, each)))
        for each in arguments
    )
    is_dictated = (
        are_plain and program not in _PROGRAMS_THAT_ARE_WORDS and is_a_command(order["rest"], search_path)
    )
    return order["rest"] if is_dictated else None
