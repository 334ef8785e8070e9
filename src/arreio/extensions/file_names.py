"""Comparing the file names in a request with those in the model's commands.

Small models translate names, copy them from examples, and forget the file that they were to make.
"""

import os
import re
import shlex
from collections.abc import Collection, Sequence

from arreio.core.patterns import lazy_pattern
from arreio.finding.words import stems, telling_stems, without_kinds

_ABBREVIATION = r"(?i:e\.g|i\.e|\d*[ap]\.m\.|p\.ex)(?!\w)"
_FILE_NAME = lazy_pattern(rf"(?<![\w.*-])(?!{_ABBREVIATION})\w[\w-]{{0,80}}\.[a-z]\w{{0,4}}(?![\w(]|\.\w)")


def is_named(path: str, text: str) -> bool:
    name = path.rpartition("/")[2]
    return (
        bool(name)
        and name in text
        and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", text) is not None
    )


def meant(text: str, names: Sequence[str]) -> list[str]:
    """Those that it spells out or, failing that, that share most words with it."""
    if named := [each for each in names if is_named(each.rstrip("/"), text)]:
        return named
    words = telling_stems(without_kinds(text))
    shared = {each: len(words & stems(re.sub(r"\.\w+$", "", each))) for each in names}
    most = max(shared.values(), default=0)
    return [each for each in names if most and shared[each] == most]


def with_real_names(command: str, paths: Collection[str]) -> str:
    """A small model leaves the spaces of a name bare, or puts underscores in their place."""
    for path in (each for each in paths if " " in each):
        for gap in " _":
            written = re.escape(path.replace(" ", gap))
            # A name that ends a path, such as the copy's, is mended too.
            bare = rf"""(?<![^\s/]){written}(?!\S)(?=[^'"]*(?:(['"])[^'"]*\1[^'"]*)*$)"""
            command = re.sub(bare, shlex.quote(path).replace("\\", "\\\\"), command)
    return command


class RequestedNames:
    """Each doubt is raised once, so that a model that means it can go on."""

    def __init__(self, prompt: str, present: Collection[str]) -> None:
        self.existing = [path for path in present if is_named(path, prompt)]
        found = dict.fromkeys(_FILE_NAME.findall(prompt))
        self._absent = [name for name in found if not any(is_named(name, path) for path in self.existing)]
        self._unused = list(self._absent)
        self._known = set(found)

    def slip(self, command: str, present: Collection[str]) -> str:
        """A name that comes from nowhere, where the request has one like it."""
        for path in (each for each in self.existing if " " in each and each not in self._known):
            if f" {path} " in f"{command} " and not re.search("['\"]", command):
                self._known.add(path)
                return f"Not run: the name needs quotes. Run: {command.replace(path, shlex.quote(path))}"
        unused = [
            each
            for each in (*self._absent, *self.existing)
            if not is_named(each, command.replace("\\ ", " "))
        ]
        for name in _FILE_NAME.findall(command):
            if name not in self._known and not any(is_named(name, path) for path in present):
                self._known.add(name)
                if meant := [each for each in unused if each.endswith(os.path.splitext(name)[1])]:
                    return f"Not run: the name is {shlex.quote(meant[0])}, not {name}."
        return ""

    def forgotten(self, command: str, present: Collection[str]) -> str:
        """A file of the request's that does not exist, and that no command has named."""
        names = {path.rpartition("/")[2] for path in present}
        self._unused = [each for each in self._unused if each not in names and not is_named(each, command)]
        return f"There is no {self._unused.pop(0)} yet." if self._unused else ""
