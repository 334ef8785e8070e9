"""Cutting streamed Markdown into finished blocks, so that only a bounded tail is ever redrawn."""

import re

MAX_LINES = 30
MAX_CHARACTERS = 2500

_FENCE = re.compile(r" {0,8}(`{3,}|~{3,})([^`]*)$")


class Blocks:
    """Holds a streaming reply's unfinished tail, and releases each block once it cannot change."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._partial = ""
        self._size = 0
        self._fence = ""
        """The line that opened the code block that we are in."""
        self._is_continued = False

    @property
    def tail(self) -> str:
        return "\n".join([*self._lines, self._partial]).strip("\n")

    def add(self, text: str) -> list[tuple[str, bool]]:
        """The blocks that this text completes, each with whether it continues the one before."""
        *lines, self._partial = (self._partial + text).split("\n")
        finished = [block for line in lines for block in self._add_line(line)]
        while len(self._partial) > MAX_CHARACTERS:
            cut = self._partial.rfind(" ", 1, MAX_CHARACTERS) + 1 or MAX_CHARACTERS
            self._lines.append(self._partial[:cut])
            self._partial = self._partial[cut:]
            finished += self._take(goes_on=True)
        return finished

    def finish(self) -> list[tuple[str, bool]]:
        finished = self._add_line(self._partial) if self._partial else []
        self._partial = self._fence = ""
        return finished + self._take(goes_on=False)

    def _add_line(self, line: str) -> list[tuple[str, bool]]:
        fence, opened = _FENCE.match(line), _FENCE.match(self._fence)
        if fence and not opened:
            finished = self._take(goes_on=False)
            self._fence = line
            self._lines = [line.lstrip()]
            return finished
        if not line.strip() and not opened:
            return self._take(goes_on=False)
        indent = len(self._fence) - len(self._fence.lstrip())
        self._lines.append(line[indent:] if line[:indent].isspace() else line)
        self._size += len(line)
        if fence and opened and fence[1].startswith(opened[1]) and not fence[2].strip():
            self._fence = ""
            return self._take(goes_on=False)
        return (
            self._take(goes_on=True) if len(self._lines) >= MAX_LINES or self._size > MAX_CHARACTERS else []
        )

    def _take(self, goes_on: bool) -> list[tuple[str, bool]]:
        lines, was_continued = self._lines, self._is_continued
        is_table = len(lines) > 1 and re.fullmatch(r"[\s|:-]*-\s*:?\|[\s|:-]*", lines[1])
        # The next piece needs the same opening in order to be read the same way.
        if goes_on and self._fence:
            self._lines = [self._fence.lstrip()]
        elif goes_on and is_table:
            self._lines = lines[:2]
        else:
            self._lines = []
        self._size, self._is_continued = 0, goes_on
        return [("\n".join(lines) + "\n", was_continued)] if lines else []
