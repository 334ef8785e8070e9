"""Cutting a streamed body into lines or server-sent events, wherever its blocks happen to end."""

from collections.abc import Iterable, Iterator


def split_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """JSON may hold U+2028 and its kin, so only LF ends a line. What follows the last one is a line too."""
    pieces: list[bytes] = []
    for block in blocks:
        *ends, rest = block.split(b"\n")
        for end in ends:
            yield b"".join([*pieces, end])
            pieces.clear()
        pieces.append(rest)
    if last := b"".join(pieces):
        yield last


def event_data(blocks: Iterable[bytes]) -> Iterator[str]:
    """The data of each event that has any. One that the stream ends in the middle of is dropped."""
    data: list[bytes] = []
    for line in split_lines(_with_plain_line_ends(blocks)):
        name, _, value = line.partition(b":")
        if name == b"data":
            data.append(value.removeprefix(b" "))
        elif not line:
            if whole := b"\n".join(data):
                yield whole.decode(errors="replace")
            data.clear()


def _with_plain_line_ends(blocks: Iterable[bytes]) -> Iterator[bytes]:
    follows_return = False
    for block in filter(None, blocks):
        rest = block.removeprefix(b"\n") if follows_return else block
        follows_return = block.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
