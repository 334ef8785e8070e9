"""The files, branches and commits that a request means, whether it names them or describes them."""

import re
from collections.abc import Sequence

from arreio.extensions.file_names import is_named, meant
from arreio.finding.search import named_files
from arreio.finding.vocabulary import related_stems
from arreio.finding.words import file_kinds, plain, quoted_texts, stems, telling_stems
from arreio.strategies.led.git.state import GitState

_SPARED = re.compile(
    r"(?i)\b(?:except|but not|not(?= my| the)|apart from|other than|without(?= my| the)|leav(?:e|ing)|keep"
    r"|don.?t (?:touch|include)|menos|exceto|deix\w+|mant\w+|sem(?= [oa]s? )|o resto|the rest)\b"
    r"(?:[^,.;]|[,.](?! ))*"
    r"|(?:^|(?<=[,.;] ))[\w '/-]*\b(?:(?:is|are) still|(?:not|n.t) (?:ready|done|finished)|ainda n[aã]o)\b"
)
_COUNTS_BACK = re.compile(
    r"(?i)\b((?P<count>\w+) commits (ago|back|atr[aá]s)|(second|next).(to.)?last|pen[uú]ltim\w+"
    r"|(commit|one) (just |right )?before (the )?(la(te)?st|this|head)|anterior ao [uú]ltimo)"
)
_LAST_FEW = re.compile(r"\b(?:(?:last|latest|ultimos) (\w+)|(\w+) (?:ultimos|most recent)) commits")
_NUMBERS = {"two": 2, "three": 3, "four": 4, "five": 5, "dois": 2, "tres": 3, "quatro": 4, "cinco": 5}
_SPEAKS_OF_A_COMMIT = re.compile(r"(?i)commit|revert|cherry|\b[\da-f]{7,40}\b")
_DESCRIBES_A_COMMIT = re.compile(
    r"(?i)revert|cherry|\bcommit (that|which|where|about|que|em que|onde|sobre)\b"
)
_SUFFIXES = {"python": "py", "javascript": "js", "markdown": "md"}
_OF_GIT = stems("git commit branch merge revert cherry pick stash main master last changes stage")
"""They are in the request whatever it is about."""


def files_meant(request: str, names: Sequence[str]) -> list[str]:
    """Those that it means, and not those that it spares."""
    wanted = _files_in(_SPARED.sub("", request), names)
    spared = files_spared(request, names)
    return wanted or [each for each in names if spared and each not in spared]


def files_spared(request: str, names: Sequence[str]) -> list[str]:
    return _files_in(" ".join(_SPARED.findall(request)), names)


def _files_in(text: str, names: Sequence[str]) -> list[str]:
    folders = tuple(re.findall(r"(?<![\w./-])[\w./-]+/(?![\w.*-])", text))
    spelled = named_files(text, [each for each in names if not each.endswith("/")])
    if named := [
        each
        for each in names
        if each in spelled or is_named(each.rstrip("/"), text) or each.startswith(folders)
    ]:
        return named
    kinds = [*file_kinds(text), *(_SUFFIXES[each] for each in _SUFFIXES if each in text.lower())]
    if of_a_kind := [each for each in names if each.rpartition(".")[2].lower() in kinds]:
        return of_a_kind
    related = {each for word in telling_stems(text) for each in related_stems(word)}
    return meant(text, names) or [each for each in names if stems(each) & related]


def named_in_order(request: str, names: Sequence[str]) -> list[str]:
    """Of branches or tags."""
    places = {each: re.search(rf"(?<![\w./-]){re.escape(each)}(?![\w/-]|\.\w)", request) for each in names}
    return [name for _, name in sorted((found.start(), each) for each, found in places.items() if found)]


def standing_out(request: str, texts: Sequence[str]) -> str:
    """The one that has more of the request's words than any other, if there is one."""
    wanted = telling_stems(request) - _OF_GIT
    related = {each for word in wanted for each in related_stems(word)}
    shared = [len(wanted & stems(each)) + len(related & stems(each)) / 4 for each in texts]
    most = max(shared, default=0)
    return texts[shared.index(most)] if most and shared.count(most) == 1 else ""


def last_few(request: str) -> int:
    """How many of the last commits it speaks of. 0 if it gives no number."""
    found = _LAST_FEW.search(plain(request).lower())
    return _number(found[1] or found[2]) if found else 0


def commit_meant(request: str, repository: GitState) -> str:
    """An earlier one that the request counts back to, names or describes. Empty if none stands out."""
    if back := _COUNTS_BACK.search(request):
        return f"HEAD~{_number(plain(back['count'] or '')) or 1}"
    if not _SPEAKS_OF_A_COMMIT.search(request):
        return ""
    quoted = [f" {each} " for each in quoted_texts(request)]
    log = repository.commits
    named = [line for line in log if line.split()[0] in request or any(each in line for each in quoted)]
    if named or not _DESCRIBES_A_COMMIT.search(request):
        return named[0].split()[0] if len(named) == 1 else ""
    return standing_out(request, log).partition(" ")[0]


def _number(word: str) -> int:
    return int(word) if word.isdecimal() and len(word) < 4 else _NUMBERS.get(word, 0)
