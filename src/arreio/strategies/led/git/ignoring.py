"""Having git ignore files. No git command does that, so it is an edit."""

import re

from arreio.core.stopping import Stopped
from arreio.extensions.file_names import is_named
from arreio.finding.words import file_kinds
from arreio.strategies.led import editing
from arreio.strategies.led.git.references import files_spared, standing_out
from arreio.strategies.led.git.state import GitState
from arreio.strategies.led.workbench import Workbench

IGNORE_FILE = ".gitignore"
_KIND_IN_WORDS = re.compile(r"(?<![\w./*])\w+(?= files?\b)|(?<=arquivos )\w+\b(?![./])")
_PATTERN = re.compile(r"(?<![\w./*-])(?:[\w./-]*\*[\w./*-]*(?<!\.)|[\w.-]+/(?![\w*-]|\.\w)|\.[\w.-]*\w)")


def ignore(bench: Workbench, wanted: list[str]) -> str:
    """With no pattern, the model writes one."""
    old = bench.read(IGNORE_FILE)
    patterns = [each for each in wanted if each not in old.split("\n")]
    if wanted and not patterns:
        return f"{IGNORE_FILE} already has {', '.join(wanted)}."
    if patterns and old:
        bench.change(IGNORE_FILE, old, "\n".join([old.rstrip("\n"), *patterns, ""]))
    elif patterns and IGNORE_FILE not in bench.files:
        bench.create(IGNORE_FILE, "\n".join([*patterns, ""]))
    elif changed := editing.edit_file(bench, IGNORE_FILE):
        return changed
    else:
        raise Stopped("failed", f"{IGNORE_FILE} was not changed. Give the pattern to ignore.")
    return f"Added {', '.join(patterns)} to {IGNORE_FILE}."


def patterns_for(request: str, repository: GitState) -> list[str]:
    """Those that the request spells out, or points at."""
    request = request.replace(IGNORE_FILE, "")
    untracked = [each for each in repository.untracked if each != IGNORE_FILE]
    present = [*untracked, *repository.files]
    spared = [each for each in files_spared(request, present) if is_named(each, request)]
    suffixes = {each.rpartition(".")[2].lower() for each in present if "." in each.rpartition("/")[2][1:]}
    names = {each.rstrip("/").rpartition("/")[2] for each in present}
    patterns = []
    for each in _PATTERN.findall(request):
        is_a_kind = each not in names and each[1:].lower() in file_kinds(request) and each != ".env"
        is_plural = each[1:].lower() in suffixes or re.search(r"(?i)files|arquivos", request)
        patterns.append(f"*{each}" if is_a_kind and is_plural else each)
    loose = {each.rpartition(".")[2].lower() for each in untracked}
    patterns += [f"*.{each}" for each in sorted(loose.intersection(_KIND_IN_WORDS.findall(request.lower())))]
    if not any("*" in each for each in patterns):
        named = [each for each in dict.fromkeys(present) if is_named(each.rstrip("/"), request)]
        spelled = {each.rstrip("/").rpartition("/")[2] for each in patterns}
        patterns += [
            each
            for each in named
            if each not in spared and each.rstrip("/").rpartition("/")[2] not in spelled
        ]
    described = standing_out(request, [each for each in untracked if each.endswith("/")])
    patterns = patterns or [described] * bool(described)
    covered = [each for each in spared if f"*.{each.rpartition('.')[2]}" in patterns]
    return [*dict.fromkeys(patterns), *(f"!{each}" for each in dict.fromkeys(covered))]
