"""Jupyter notebooks, as their cells' sources. Outputs are summed up, since one image can fill a window."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from arreio.core.errors import ToolError
from arreio.core.text import shorten
from arreio.tools.capture import readable

MAX_NOTEBOOK_BYTES = 100_000_000
OUTPUT_CHARACTERS = 300


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb" and path.stat().st_size <= MAX_NOTEBOOK_BYTES


def as_text(content: bytes) -> bytes | None:
    """`None` if it is no notebook after all."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return "\n".join(_lines(json.loads(content)["cells"])).encode(errors="replace") or None
    return None


def _joined(source: Any) -> str:
    return "".join(source)


def _lines(cells: list[Any]) -> Iterator[str]:
    for number, cell in enumerate(cells, 1):
        yield f"[Cell {number}, {cell['cell_type']}]"
        yield _joined(cell["source"])
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            text = _joined(output.get("text") or data.get("text/plain", ""))
            text = f"{output['ename']}: {output.get('evalue')}" if "ename" in output else text
            others = [kind for kind in data if kind != "text/plain"]
            shown = shorten(readable(text[:2000].encode(errors="replace")), OUTPUT_CHARACTERS)
            yield f"[Output: {', '.join(filter(None, [shown, *others]))}]"


def edit_cells(content: bytes, edit: Callable[[bytes], bytes]) -> bytes:
    """`edit` sees all the sources at once, so a match must be the only one in the whole notebook."""
    notebook = json.loads(content)
    cells, seam = notebook["cells"], "\n\0\n"
    sources = [_joined(cell["source"]) for cell in cells]
    edited = edit(seam.join(sources).encode(errors="surrogatepass")).decode(errors="surrogatepass")
    parts = re.split(r"\n?\0\n?", edited)
    if len(parts) != len(cells):
        raise ToolError("Edit one cell at a time.")
    for cell, old, new in zip(cells, sources, parts, strict=True):
        if new != old:
            cell["source"] = new if isinstance(cell["source"], str) else re.findall(r".*\n|.+", new)
    indent = re.search(rb"\n([ \t]+)", content[:200])
    text = json.dumps(notebook, indent=indent[1].decode() if indent else None, ensure_ascii=content.isascii())
    saved = text.encode(errors="backslashreplace") + b"\n" * content.endswith(b"\n")
    return saved.replace(b"\n", b"\r\n") if b"\r\n" in content[:200] else saved
