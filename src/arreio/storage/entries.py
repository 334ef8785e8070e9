"""The kinds of many files at once. Listing a folder tells them all, for the price of a few questions."""

import os
from contextlib import suppress

ASKED_SINGLY = 200
"""A few files are asked about one by one, since their folder may be huge."""


class Entries:
    """Answers as `os.path` does, for names relative to a folder. Make one for each pass: it remembers."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._asked = 0
        self._linked = {"": False}
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = {}

    def is_link(self, name: str) -> bool:
        entry = self._entry(name)
        return entry.is_symlink() if entry else os.path.islink(f"{self._folder}/{name}")

    def is_through_a_link(self, parent: str) -> bool:
        """Whether that folder, or one on the way to it, is a link."""
        if parent not in self._linked:
            is_link = os.path.islink(f"{self._folder}/{parent}")
            self._linked[parent] = is_link or self.is_through_a_link(parent.rpartition("/")[0])
        return self._linked[parent]

    def is_file(self, name: str) -> bool:
        entry = self._entry(name)
        return (
            entry.is_file() if entry and not entry.is_symlink() else os.path.isfile(f"{self._folder}/{name}")
        )

    def _entry(self, name: str) -> os.DirEntry[str] | None:
        self._asked += 1
        if self._asked <= ASKED_SINGLY:
            return None
        parent, _, base = name.rpartition("/")
        if parent not in self._listings:
            self._listings[parent] = {}
            with suppress(OSError), os.scandir(f"{self._folder}/{parent}") as found:
                self._listings[parent] = {each.name: each for each in found}
        return self._listings[parent].get(base)
