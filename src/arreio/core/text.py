"""Small text helpers for messages that people and models read."""

_LOOK_ALIKES = {"'": "\u2018\u2019", '"': "\u201c\u201d", "-": "\u2010\u2011\u2212", " ": "\xa0\u2009\u202f"}
PLAIN_MARKS = {ord(mark): plain for plain, marks in _LOOK_ALIKES.items() for mark in marks}
"""For `str.translate`: typographic quotes, hyphens and spaces, as they are typed."""


def well_formed(text: str) -> str:
    """Text that can be encoded. File names and arguments may carry bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def byte_size(count: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} bytes"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
