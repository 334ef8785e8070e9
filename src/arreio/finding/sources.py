"""The files that a diagnosis may read, each read and outlined once."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from arreio.finding.outline import functions, syntax_tree
from arreio.finding.passages import Passage, read_text
from arreio.safety.checks.patterns import is_test

NEARBY_LINES = 6
MAX_STATEMENT_LINES = 40

_CHECK_SCRIPT = re.compile(r"(^|/)(conftest|check|verify|run_?tests)\.\w+$")
_TEST_FUNCTION = re.compile(r"(test(_|[A-Z]|$)|check$)")
_ASSERTS = re.compile(r"\b(assert|expect\()")
_NAME = re.compile(r"[^\W\d]\w*+")


def is_test_file(path: str) -> bool:
    return is_test(path) or _CHECK_SCRIPT.search(path) is not None


def is_test_code(passage: Passage) -> bool:
    """A small program may keep its tests in its only file."""
    if is_test_file(passage.path):
        return True
    may_be_a_test = not passage.name or _TEST_FUNCTION.match(passage.name.rpartition(".")[2])
    return bool(may_be_a_test and _ASSERTS.search(passage.text))


def called_name(function: Passage) -> str:
    """The word by which other code calls it."""
    owner, _, name = function.name.rpartition(".")
    return owner.rpartition(".")[2] if owner and name in ("__init__", "constructor") else name


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(text))


class ProjectCode:
    """A file that is not among `files` reads as empty."""

    def __init__(self, project: Path, files: Sequence[str]) -> None:
        self.project = project.resolve()
        self.files = dict.fromkeys(files)
        self._texts: dict[str, str] = {}
        self._functions: dict[str, list[Passage]] = {}
        self._by_base_name: dict[str, list[str]] = {}
        for path in files:
            self._by_base_name.setdefault(os.path.basename(path), []).append(path)

    def find(self, mention: str) -> str | None:
        """The file that a runner means. It may have been started in a subfolder."""
        path = os.path.normpath(mention)
        if path in self.files:
            return path
        namesakes = self._by_base_name.get(os.path.basename(path), [])
        matches = [each for each in namesakes if each.endswith("/" + path)]
        return matches[0] if len(matches) == 1 else None

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = (read_text(self.project, path) or "") if path in self.files else ""
        return self._texts[path]

    def line(self, path: str, number: int) -> str:
        lines = self.text(path).split("\n")
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def functions(self, path: str) -> list[Passage]:
        if path not in self._functions:
            self._functions[path] = functions(path, self.text(path))
        return self._functions[path]

    def passage_at(self, path: str, number: int) -> Passage | None:
        """The function that holds the line, or else the short run of lines around it."""
        lines = self.text(path).rstrip("\n").split("\n")
        if lines == [""] or not 0 < number <= len(lines) + 2:
            return None
        number = min(number, len(lines))  # An unclosed bracket is reported past the last line.
        top, bottom = 1, len(lines)
        for function in self.functions(path):
            if function.last < number:
                top = function.last + 1
            elif function.first <= number:
                return function
            else:
                bottom = min(bottom, function.first - 1)
        first = last = number
        while first > max(top, number - NEARBY_LINES) and lines[first - 2].strip():
            first -= 1
        while last < min(bottom, number + NEARBY_LINES) and lines[last].strip():
            last += 1
        for start, end in self._short_statements(path):
            if start <= last and end >= first and top <= start and end <= bottom:
                first, last = min(first, start), max(last, end)
        return Passage(path, first, last, "\n".join(lines[first - 1 : last]))

    def short_file(self, path: str) -> list[Passage]:
        """The whole file as one passage, or none if it is long."""
        text = self.text(path).rstrip("\n")
        count = text.count("\n") + 1
        return [Passage(path, 1, count, text)] if text and count <= MAX_STATEMENT_LINES else []

    def _short_statements(self, path: str) -> list[tuple[int, int]]:
        root = syntax_tree(path, self.text(path))
        nodes = root.named_children if root else []
        spans = [(node.start_point.row + 1, node.end_point.row + 1) for node in nodes]
        return [(first, last) for first, last in spans if last - first < MAX_STATEMENT_LINES]
