"""What stands in a mask for all that is not prose, and how a mask is put together."""

from collections.abc import Callable, Iterable

OPAQUE = "\x01"
"""Stands for code and the like: part of a sentence, but not a word."""
BREAK = "\x02"
"""Stands for what parts two blocks."""
MARKUP = "\x03"
"""Stands for inline markup, which a reader does not see."""
MAX_NESTING = 8
"""Of admonitions and directives. Those further in are passed over."""

Masker = Callable[[str], str]
Span = tuple[int, int, str | Masker | None]
"""Bytes from, bytes to, and the mark that stands for them or what masks them. None keeps them."""


class Malformed(Exception):
    """A file that its parser refuses. The message completes "the file is"."""


class PassedOver(Exception):
    """A file that is not the auditor's to change. The message is the reason."""


def assemble(encoded: bytes, spans: Iterable[Span]) -> str:
    """The spans come in order, and an empty one marks the edge of a block. Between them is markup."""
    pieces: list[str] = []
    done, gap = 0, BREAK
    for begin, end, filler in spans:
        if begin == end:
            gap = BREAK
        elif begin >= done:
            if begin > done:
                pieces.append(gap * len(encoded[done:begin].decode()))
            piece = encoded[begin:end].decode()
            if filler is not None:
                piece = filler * len(piece) if isinstance(filler, str) else filler(piece)
            pieces.append(piece)
            done, gap = end, MARKUP
    pieces.append(BREAK * len(encoded[done:].decode()))
    return "".join(pieces)


def dedented(masker: Masker, width: int | None, block: str) -> str:
    """Masks a block as if each line had up to `width` less indentation, or none."""
    lines = block.split("\n")
    indents = [len(line[:width]) - len(line[:width].lstrip(" \t")) for line in lines]
    masked = masker("\n".join(line[indent:] for line, indent in zip(lines, indents, strict=True)))
    pieces: list[str] = []
    done = 0
    for line, indent in zip(lines, indents, strict=True):
        end = done + len(line) - indent + 1
        before = masked[done - 1] if done else BREAK
        pieces += (before if before in (BREAK, OPAQUE) else " ") * indent, masked[done:end]
        done = end
    return "".join(pieces)
