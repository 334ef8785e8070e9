"""Markdown files that people write for the agent, with their front matter."""

import json
import os
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.patterns import lazy_pattern

MAX_FILE_BYTES = 1_000_000
MAX_FRONT_MATTER_CHARACTERS = 20_000

_FRONT_MATTER = lazy_pattern(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_TABLE = lazy_pattern(r"[ \t]*\n(\s*#.*\n)*\s+[\w-]+:[ \t]*[\n\[{]")
_SIMPLE_TEXT = lazy_pattern(r"'([^']*)'|[|>][+-]?[ \t]*\n(.*)", re.DOTALL)
_CODE = lazy_pattern(
    r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t]*\1|\Z)|``[^\n]*?``|`[^`\n]*`", re.DOTALL | re.MULTILINE
)


class Document(Struct, frozen=True):
    """A file's front matter and body, with readers that forgive the ways people write a field."""

    written: dict[str, str]
    """Each field's YAML, by key in lower case, without hyphens or underscores. It is parsed when needed."""
    body: str

    def value(self, key: str) -> Any:
        return _value(self.written[key]) if key in self.written else ""

    def text(self, key: str) -> str:
        value = self.value(key)
        return " ".join(value.split()) if isinstance(value, str) else ""

    def flag(self, key: str, default: bool) -> bool:
        text = self.text(key).lower()
        return text in ("true", "yes", "on") if text else default

    def items(self, key: str) -> list[str]:
        """A list, or text split at the commas and spaces that stand outside brackets."""
        value = self.value(key)
        if isinstance(value, list):
            return [each.strip() for each in value if isinstance(each, str)]
        return listed_in(value) if isinstance(value, str) else []


def listed_in(text: str) -> list[str]:
    return re.findall(r"(?:\([^)]*\)|\{[^}]*\}|[^\s,])+", text)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ArreioError(f"{path} is over 1 MB, so it was left out.")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8, so it was left out. Save it as UTF-8.") from error
    except OSError as error:
        raise ArreioError(f"{path} was left out: {error.strerror}.") from error


def parse_document(text: str) -> Document:
    """Each key is read on its own, so that one which is not valid YAML spoils no other."""
    found = _FRONT_MATTER.match(text[:MAX_FRONT_MATTER_CHARACTERS])
    if not found:
        return Document({}, text.strip())
    parts = re.split(r"(?m)^([\w-]+)[ \t]*:", textwrap.dedent(found[1]))
    fields = {
        key.lower().replace("-", "").replace("_", ""): each
        for key, each in zip(parts[1::2], parts[2::2], strict=True)
    }
    return (
        Document(fields, text[found.end() :].strip())
        if fields or not found[1].strip()
        else Document({}, text.strip())
    )


def _value(written: str) -> Any:
    plain = re.sub(r"(?m)^#.*\n", "", written).strip() if "\n#" in written else written.strip()
    # The first test spares most start-ups the compiling of the pattern.
    is_a_table = written.lstrip(" \t").startswith("\n") and _TABLE.match(written)
    if not is_a_table and not plain.startswith(("[", "{", '"', "'", "|", ">", "- ")):  # Text, colons and all.
        return re.sub(r"^(\S+)\s+#.*", r"\1", plain) if "#" in plain else plain
    # Loading the parser would add a tenth to start-up, and most values are this simple.
    if simple := _SIMPLE_TEXT.fullmatch(plain):
        return "".join(filter(None, simple.groups()))
    if plain.startswith(('"', "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(plain, parse_int=str, parse_float=str)
    import yaml

    try:
        return yaml.load(f"key:{written}", yaml.BaseLoader)["key"]
    except (yaml.YAMLError, RecursionError, TypeError):
        listed = re.findall(r"(?m)^\s*- +(.*\S)", written)
        return [each.strip("\"'") for each in listed] or plain


def outside_code(text: str) -> str:
    """The text with code spans and fences blanked out, so that offsets still hold."""
    return _CODE.sub(lambda code: "`" * len(code[0]), text)


def without_comments(text: str) -> str:
    kept, position, visible = [], 0, outside_code(text)
    for opening in re.finditer(r"(?m)^[ \t]*<!--", visible):
        if opening.start() >= position:
            if (end := text.find("-->", opening.end())) < 0:
                break
            kept.append(text[position : opening.start()])
            position = end + len("-->")
            if text.startswith("\n", position):
                position += 1
    return "".join([*kept, text[position:]]).strip()


def find_file(folder: Path, name: str) -> Path | None:
    """In any letter case, as on the disks where many of these files are written."""
    if os.path.isfile(exact := folder / name):
        return exact
    with suppress(OSError):
        same = (folder / each for each in sorted(os.listdir(folder)) if each.lower() == name.lower())
        return next(filter(os.path.isfile, same), None)
    return None


def markdown_under(folder: Path) -> list[Path]:
    """Symlinked folders are followed, once each. A file stands for itself."""
    if os.path.isfile(folder):
        return [folder] if folder.suffix.lower() == ".md" else []
    found: list[Path] = []
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or len(seen) > 2000:
            folders.clear()
            continue
        seen.add(real)
        found += [Path(parent, name) for name in names if name.lower().endswith(".md")]
    return sorted(path for path in found if path.is_file())
