"""The lines that give a value to the settings and constants which some passages only use."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.finding.index import files_with
from arreio.finding.outline import language_of, syntax_tree
from arreio.finding.passages import Passage, read_text
from arreio.finding.words import stems, telling_stems
from arreio.safety.checks.patterns import is_test

MAX_NAMES = 5
MAX_FILES_READ = 10
MAX_LINE_CHARACTERS = 200
MAX_VALUE_CHARACTERS = 400
_NAME = re.compile(r"\b(?:[A-Za-z]+_\w+|[a-z]+[A-Z]\w*|[A-Z]{3,})\b(?!\()")


def definitions(
    project: Path, files: Sequence[str], shown: Sequence[Passage], request: str, cancel: Cancel
) -> list[Passage]:
    """For constants, and names that start like a word of the request, if one place alone defines them."""
    text = "\n".join(each.text for each in shown)
    code = "\n".join(each.text for each in shown if language_of(each.path))
    starts = {each[:3] for each in telling_stems(request)}
    used = [name for name in dict.fromkeys(_NAME.findall(text)) if not _definition(name).search(text)]
    alike = [name for name in used if starts & {each[:3] for each in stems(name)}]
    constants = [name for name in used if name.isupper() and name in code]
    names = list(dict.fromkeys([*alike, *constants]))[:MAX_NAMES]
    keys = {name: [f"{each} " for each in stems(name)] for name in names}
    holders = (
        files_with(project, files, {key for each in keys.values() for key in each}, cancel) if keys else {}
    )
    found = []
    for name in names:
        paths = sorted(set.intersection(*(holders[key] for key in keys[name])))
        places = [
            place
            for path in [each for each in paths if not is_test(each)][:MAX_FILES_READ]
            for place in _places(path, read_text(project, path) or "", name)
        ]
        found += places if len(places) == 1 else []
    return [place for place in found if not any(each.holds(place.path, place.first) for each in shown)]


def _places(path: str, text: str, name: str) -> Iterator[Passage]:
    """A value may go on over several lines."""
    lines = text.split("\n")
    definition = _definition(name)
    starts = {
        number: line
        for number, line in enumerate(lines, 1)
        if len(line) <= MAX_LINE_CHARACTERS and definition.match(line)
    }
    root = syntax_tree(path, text) if starts else None
    ends = {each.start_point.row + 1: each.end_point.row + 1 for each in root.children} if root else {}
    for number, line in starts.items():
        last = ends.get(number, number)
        whole = "\n".join(lines[number - 1 : last])
        is_short = len(whole) <= MAX_VALUE_CHARACTERS
        yield Passage(path, number, last, whole) if is_short else Passage(path, number, number, line)


def _definition(name: str) -> re.Pattern[str]:
    return re.compile(rf"""(?m)^[ \t]*(export )?(const |let |var )?["']?{name}["']?[ \t]*[:=](?!=)""")
