"""The kinds of many files at once. Listing a folder tells them all, for the price of a few questions."""

import os
from contextlib import suppress

ASKED_SINGLY = 200
"""A few files are asked about one by one, since their folder may be huge."""


class Entries:
    """Answers for names relative to a folder. Make one for each pass: it remembers."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._asked = 0
        self._linked = {"": False}
        self._listed: set[str] = set()
        self._regular: set[str] = set()

    def is_link(self, name: str) -> bool:
        return not self._is_listed_as_regular(name) and os.path.islink(f"{self.folder}/{name}")

    def is_file(self, name: str) -> bool:
        """A link to a file is one too."""
        return self._is_listed_as_regular(name) or os.path.isfile(f"{self.folder}/{name}")

    def is_through_a_link(self, parent: str) -> bool:
        """Whether that folder, or one on the way to it, is a link."""
        if parent not in self._linked:
            is_link = os.path.islink(f"{self.folder}/{parent}")
            self._linked[parent] = is_link or self.is_through_a_link(parent.rpartition("/")[0])
        return self._linked[parent]

    def _is_listed_as_regular(self, name: str) -> bool:
        if name in self._regular:
            return True
        self._asked += 1
        prefix = name[: name.rfind("/") + 1]
        if self._asked > ASKED_SINGLY and prefix not in self._listed:
            self._listed.add(prefix)
            with suppress(OSError), os.scandir(f"{self.folder}/{prefix}") as found:
                self._regular.update(
                    prefix + each.name for each in found if each.is_file(follow_symlinks=False)
                )
        return name in self._regular
