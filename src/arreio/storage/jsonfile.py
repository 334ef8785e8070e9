"""JSON files that people write by hand, and small ones that Arreio stores."""

import json
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.text import byte_size


class Versioned(Protocol):
    """What every stored format has."""

    version: int


Stored = TypeVar("Stored", bound=Versioned)


def read_json_object(path: Path, max_bytes: int = 1_000_000) -> JsonObject:
    """A missing or blank file is an empty object. Anything else that is wrong names the file."""
    if not path.is_file():
        return {}
    if path.stat().st_size > max_bytes:
        raise ArreioError(f"{path} is over {byte_size(max_bytes).replace('.0', '')}, too large for settings.")

    value = parse_json(path.read_bytes(), str(path), {})
    if not isinstance(value, dict):
        raise ArreioError(f"{path} must hold a JSON object: {{…}}.")
    return value


def read_stored(path: Path, kind: type[Stored], newest: int, remedy: str) -> Stored:
    """A file that Arreio wrote, in a format up to `newest`. `remedy` is for one that is damaged."""
    try:
        stored = msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except ValueError as error:
        raise ArreioError(f"{path} is damaged ({error}). {remedy}") from error
    if stored.version > newest:
        raise ArreioError(f"{path} is from a newer Arreio. Upgrade to use it.")
    return stored


def parse_json(content: bytes, path: str, when_blank: object) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
        found: JsonObject = {}
        for key, value in pairs:
            if key in found and found[key] != value:  # The last would win, and could drop a deny list.
                raise ArreioError(f"{path} gives {key!r} twice. Merge the two.")
            found[key] = value
        return found

    try:
        is_blank = not content.strip(b"\xef\xbb\xbf \t\r\n")
        return when_blank if is_blank else json.loads(content, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ArreioError(
            f"{path}, line {error.lineno}: {error.msg}. It must be JSON, without comments or trailing commas."
        ) from error
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (RecursionError, ValueError) as error:
        raise ArreioError(f"{path} nests too deeply or holds a number that is too long.") from error
