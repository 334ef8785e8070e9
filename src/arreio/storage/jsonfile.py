"""JSON files that people write by hand."""

import json
from pathlib import Path
from typing import Any

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.text import byte_size


def read_json_object(path: Path, max_bytes: int = 1_000_000) -> JsonObject:
    """A missing or blank file is an empty object. Anything else that is wrong names the file."""
    if not path.is_file():
        return {}
    if path.stat().st_size > max_bytes:
        raise ArreioError(f"{path} is over {byte_size(max_bytes).replace('.0', '')}, too large for settings.")

    def without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
        found: JsonObject = {}
        for key, value in pairs:
            if key in found and found[key] != value:  # The last would win, and could drop a deny list.
                raise ArreioError(f"{path} gives {key!r} twice. Merge the two.")
            found[key] = value
        return found

    content = path.read_bytes()
    try:
        is_blank = not content.strip(b"\xef\xbb\xbf \t\r\n")
        value = {} if is_blank else json.loads(content, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ArreioError(
            f"{path}, line {error.lineno}: {error.msg}. It must be JSON, without comments or trailing commas."
        ) from error
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (RecursionError, ValueError) as error:
        raise ArreioError(f"{path} nests too deeply or holds a number that is too long.") from error
    if not isinstance(value, dict):
        raise ArreioError(f"{path} must hold a JSON object: {{…}}.")
    return value
