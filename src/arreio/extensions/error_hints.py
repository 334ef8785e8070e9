"""Naming the way forward after a command that got nowhere."""

import os
import re
from contextlib import suppress

from arreio.core.patterns import lazy_pattern
from arreio.core.text import shorten
from arreio.core.tools import ToolOutput
from arreio.extensions.listing import list_names
from arreio.extensions.survey import CommandAid, with_errors, with_notes
from arreio.tools.nearest import nearest_passage

_NOT_FOUND = lazy_pattern(r"([\w.+-]+): command not found")
_NO_FOLDER = lazy_pattern(r"[ '\u2018]([\w./-]{1,200})/[\w.-]*['\u2019]?: (?:No such file|Not a directory)")
_NO_FILE = lazy_pattern(r"No such file|cannot stat|can't read|can't open")


class MissedTargetHints(CommandAid):
    """Turns an edit that matched nothing, or a search that skipped the subfolders, into an error."""

    def applies(self) -> bool:
        return self.actor.profile.explains_errors

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        survey = self.survey
        if name := survey.rewritten_in_vain():
            return with_errors(output, _missed(command, name, survey.content(name) or ""))
        if _found_nothing_here(command, survey.printed) and any("/" in each for each in survey.after):
            return with_errors(output, "Nothing found. To search the subfolders too: grep -r PATTERN .")
        return output


class MissingThingHints(CommandAid):
    """Says what there is in place of a program, a folder or a file that does not exist."""

    def applies(self) -> bool:
        return self.actor.profile.explains_errors

    def after_command(self, command: str, output: ToolOutput) -> ToolOutput:
        printed = self.survey.printed.text
        program, folder = _NOT_FOUND.search(printed), _NO_FOLDER.search(printed)
        if program and (similar := _similar_program(program[1])):
            return with_notes(output, f"Use {similar} instead of {program[1]}.")
        if folder and not (self.actor.workspace.project / folder[1]).exists():
            return with_notes(
                output, f"The folder {folder[1]} does not exist. To make it: mkdir -p {folder[1]}"
            )
        if _NO_FILE.search(printed):
            room = self.actor.profile.listing_characters or 200
            return with_notes(output, list_names(list(self.survey.after), room))
        return output


def _similar_program(name: str) -> str | None:
    import difflib

    programs: set[str] = set()
    for folder in os.get_exec_path():
        with suppress(OSError):
            programs.update(each for each in os.listdir(folder) if each.startswith(name))
    return next(iter(difflib.get_close_matches(name, programs, 1, 0.8)), None)


def _found_nothing_here(command: str, output: ToolOutput) -> bool:
    is_shallow = re.fullmatch(r"grep (?!.*(?<!\S)-\w*[rR])[^|;&>]*\*[^|;&>]*", command[:1000])
    return bool(is_shallow and re.fullmatch(r"(grep: .*\n)*Exit code [12]", output.text))


def _missed(command: str, name: str, text: str) -> str:
    pattern = re.search(r"s([/|#])(.+?)\1", command[:1000])
    nearest = nearest_passage(text, pattern[2]) if pattern else None
    advice = f" Replace this, exactly as it is written: {shorten(nearest[1], 200)}" if nearest else ""
    return f"Nothing changed: that text is not in {name}.{advice}"
