"""Text from models, files and servers stays text on a terminal."""

from arreio.core.patterns import lazy_pattern

# Control characters, and the direction overrides that can make one command look like another.
_UNSAFE = lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Unsafe characters are shown as escapes, so nothing is hidden and nothing is obeyed."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
