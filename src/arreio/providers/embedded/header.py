"""A few facts from the start of a GGUF file. The `gguf` reader would take seconds over the vocabulary."""

import re

from msgspec import Struct

HEAD_BYTES = 1 << 20
_UINT32, _STRING = b"\x04\0\0\0", b"\x08\0\0\0"
_KEEPS_A_SUMMARY = re.compile(rb"\.(ssm\.|wkv\.|shortconv\.|kda\.|attention\.sliding_window)")


class GgufFacts(Struct, frozen=True):
    """What decides how a model is served. A number that the file does not give is 0."""

    architecture: str
    trained_window: int
    bytes_per_token: int
    """Of the server's cache. Known only where it can go back."""
    can_go_back: bool
    """Whether its cache can drop the end of a prompt. Recurrent layers and sliding windows cannot."""


def parse_header(head: bytes) -> GgufFacts:
    def number(key: str) -> int:
        return int.from_bytes(head.partition(f".{key}".encode() + _UINT32)[2][:4], "little")

    named = head.partition(b"general.architecture" + _STRING)[2]
    architecture = named[8 : 8 + min(int.from_bytes(named[:8], "little"), 64)].decode(errors="replace")
    can_go_back = not _KEEPS_A_SUMMARY.search(head.partition(b"tokenizer.ggml.tokens")[0])
    heads = number("attention.head_count") or 1
    head_size = number("attention.key_length") or number("embedding_length") // heads
    # A key and a value, of two bytes a number.
    per_token = 4 * number("block_count") * (number("attention.head_count_kv") or heads) * head_size
    return GgufFacts(architecture, number("context_length"), per_token if can_go_back else 0, can_go_back)


def read_header(path: str) -> GgufFacts:
    with open(path, "rb") as file:
        return parse_header(file.read(HEAD_BYTES))
