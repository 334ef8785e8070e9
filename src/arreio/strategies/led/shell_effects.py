"""Judging a command that ran without an error by what it did to the files."""

import re

from arreio.core.tools import NO_OUTPUT
from arreio.extensions.survey import Survey
from arreio.finding.words import asks_for_removal, plain
from arreio.safety.permissions.shell import analyse

NO_CHANGE = "It changed no file."
_WRITERS = {"cp", "mv", "mkdir", "touch", "ln", "rm", "sed", "tar", "gzip", "unzip", "split"}
_FILE_PROGRAMS = _WRITERS | {
    *("cat", "head", "tail", "tac", "sort", "uniq", "cut", "tr", "awk", "grep", "wc", "seq"),
    *("echo", "printf", "ls", "iconv", "chmod"),
}
_HAS_AN_ANSWER = re.compile(r"(what|who|when|how|qual|quem|quando|quant[oa]s?|which (one|of))\b")
_MAY_LOSE_FILES = re.compile(
    r"\b(mov|mv|renam|renom|replac|substitu|overwrit|sobrescr|merg|join|junt|flatten)"
)
_KEEPS_THE_SOURCE = re.compile(
    r"\b((keep|leav|preserv|mant)\w* (\w+ )?(original|originais|uncompressed|both|ambos)"
    r"|(without|not|n.t|sem|nao) (delet|remov|apag|los)|cop(y|ie|iar?) |duplic)"
)
_WRITES_TEXT = re.compile(r"[^\s>] ?>|\bsed ")
_EMPTIES = re.compile(r"\b(empt|blank|truncat|reset|zer[ao]|vazi|esvazi)")
_UNSURVEYED = re.compile(
    r"(?<![^\s>='\"])(~|/\w|\.\.?\w|\.\./|\$\{?[A-Z])|/\.\w|\b(git|export|cd|pip\d?|npm|kill)\b"
)
"""Hidden files, those outside the project, and what is no file."""


def shortfall(survey: Survey, request: str, command: str, output: str, must_change: bool) -> str | None:
    """Why it has not done the job."""
    request = plain(request).lower()
    if output == NO_OUTPUT and _HAS_AN_ANSWER.match(request):
        return "It printed nothing."
    if not (survey.applies() and survey.was_whole and survey.is_whole) or _UNSURVEYED.search(command):
        return None
    if (
        only_handles_files(command)
        and not asks_for_removal(request)
        and (loss := _loss(survey, request, command))
    ):
        return loss
    if not must_change or survey.before.keys() != survey.after.keys():
        return None
    only_touches = re.fullmatch(r"touch [^&|;>]*", command) and "touch" not in request
    return NO_CHANGE if only_touches or not survey.changed else None


def _loss(survey: Survey, request: str, command: str) -> str | None:
    gone = set() if _MAY_LOSE_FILES.search(request) else survey.before.keys() - survey.after.keys()
    if gone and _KEEPS_THE_SOURCE.search(request):  # `mv` and `gzip` leave as many files as they found.
        return f"It lost {min(gone)}, which must stay."
    if gone and len(survey.after) < len(survey.before):
        return f"It lost {min(gone)}."
    empty = [name for name in survey.changed if survey.content(name) == ""]
    if empty and _WRITES_TEXT.search(command) and "touch " not in command and not _EMPTIES.search(request):
        return f"It left {empty[0]} empty."
    return None


def only_handles_files(command: str) -> bool:
    """Such a command is over at once, so whatever changed meanwhile is its own doing."""
    programs = {each.words[0].text for each in analyse(command).commands if each.words}
    return programs <= _FILE_PROGRAMS and (">" in command or bool(programs & _WRITERS))
