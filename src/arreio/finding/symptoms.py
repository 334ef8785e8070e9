"""What went wrong in one failed test, and how to read that from a check's output."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from msgspec import Struct

from arreio.finding.failures import output_lines
from arreio.finding.sources import ProjectCode

MAX_FRAMES = 60
MAX_VALUE_LINES = 40

_HEADER = re.compile(
    r"(?:_{2,}+ |(?:FAIL|ERROR): |not ok \d++ - |● |✖ |FAIL  |\d{1,4}\) |--- FAIL: )(?P<test>.++)"
)
_PYTHON_FRAME = re.compile(r'File "([^"]++)", line (\d{1,7})')
_FRAME = re.compile(r"""(?<![^\s("'\[])([^\s:("'\[]++)[:(](\d{1,7})""")
_NOT_A_FRAME = re.compile(r"^(?:location: |test at )|Warning: ")
_ERROR = re.compile(r"(?:[\w.]{0,80}(?:Error|Exception)|Failed)(?: \[\w++\])?(?::.*+)?")
_FOREIGN_ERROR = re.compile(r"(?i)\b(?:error|fail|panic|assert|expected|want)")
_CAME = re.compile(r"(?:actual|Received): (.++)")
_WANTED = re.compile(r"(?:expected|Expected): (.++)")
_DIFF_HEADER = re.compile(r"([-+]) (?:expected|Expected)\b")
_NOISE = re.compile(r"(?:ℹ|#) \w++ [\d.]++|[-=_!⎯ ]++|\[Stopped .*+|npm .*+|> .*+|make: .*+")  # noqa: RUF001


class Spot(Struct, frozen=True, array_like=True):
    """A line of a project's file."""

    path: str
    line: int


class Invocation(Struct, frozen=True):
    """A call from a test into the project, with its values as text."""

    name: str
    arguments: str
    is_method: bool = False
    result: str | None = None
    """None if it did not return."""


class Symptom(Struct, frozen=True):
    """Only a traced run knows `calls` and `variables`."""

    test: str = ""
    error: str = ""
    frames: list[Spot] = []
    """The innermost first."""
    came: str | None = None
    wanted: str | None = None
    """The sides of the failed comparison. In Python they are only its left and its right."""
    calls: list[Invocation] = []
    """The last few, in order."""
    variables: dict[str, str] = {}
    hangs: bool = False


def read_symptom(output: str, sources: ProjectCode) -> Symptom:
    """Of the first failure that names a line of the project, or else of the first that names an error."""
    lines = [without_root(line, sources) for line in output_lines(output)]
    fallback = Symptom()
    for test, block in _blocks(lines):
        frames, error = _frames(block, sources), _error(block)
        if frames or (error and not fallback.error):
            came, wanted = _labelled_values(block) or _diffed_values(block) or (None, None)
            fallback = Symptom(test, error or _telling_lines(block), frames, came, wanted)
        if frames:
            break
    return fallback if fallback.error else Symptom(error=_telling_lines(lines), frames=fallback.frames)


def without_root(line: str, sources: ProjectCode) -> str:
    root = f"{sources.project}/"
    if "file://" in line:
        line = unquote(line.replace(f"file://{quote(root)}", "").replace("file://", ""))
    return line.replace(root, "")


def _blocks(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    test, start = "", 0
    for index, line in enumerate(lines):
        if header := _HEADER.match(line.lstrip()):
            yield test, lines[start:index]
            test, start = header["test"].strip("_ "), index + 1
    yield test, lines[start:]


def _frames(block: list[str], sources: ProjectCode) -> list[Spot]:
    frames = []
    for line in block:
        if _NOT_A_FRAME.search(line.lstrip()):
            continue
        for mention, number in _PYTHON_FRAME.findall(line) or _FRAME.findall(line):
            if path := sources.find(mention):
                frames.append(Spot(path, int(number)))
    if frames and frames[0].path.endswith(".py"):
        frames.reverse()
    return list(dict.fromkeys(frames))[:MAX_FRAMES]


def _error(block: list[str]) -> str:
    lines = [line.strip().removeprefix("# ") for line in block]
    explained = [line[1:].strip() for line in lines if line.startswith("E  ")]
    if errors := [line for line in explained or lines if _ERROR.fullmatch(line)]:
        # Python prints the cause first, and the error that ended the run last.
        return errors[-1] if "Traceback (most recent call last):" in lines else errors[0]
    if explained:
        return f"AssertionError: {explained[0]}" if explained[0].startswith("assert") else explained[0]
    if any(line.startswith("expect(") for line in lines[:3]):
        return "AssertionError"
    return _tap_error(lines)


def _tap_error(lines: list[str]) -> str:
    kind = message = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if line.startswith("name: '"):
            kind = line.removeprefix("name: ").strip("'")
        elif line == "error: |-":
            message = following
        elif line.startswith(("error: '", 'error: "', "error: `")):
            message = line[len("error: '") : -1]
    return f"{kind or 'Error'}: {message}" if message else ""


def _telling_lines(block: list[str]) -> str:
    """For a runner that is not known: the first lines that speak of a failure, or else the last ones."""
    lines = [line.strip() for line in block if line.strip() and not _NOISE.fullmatch(line.strip())]
    return " ".join([line for line in lines if _FOREIGN_ERROR.search(line)][:2] or lines[-2:])


def _labelled_values(block: list[str]) -> tuple[str, str] | None:
    came, wanted = _labelled(_CAME, block), _labelled(_WANTED, block)
    return (came, wanted) if came and wanted else None


def _labelled(label: re.Pattern[str], block: list[str]) -> str | None:
    for line in block:
        if found := label.fullmatch(line.strip().removeprefix("# ")):
            value = found[1].removesuffix(",")
            goes_on = value in ("[", "{", "|-") or value.endswith((" {", " ["))
            return None if goes_on else value
    return None


def _diffed_values(block: list[str]) -> tuple[str, str] | None:
    """JavaScript's runners print two arrays or objects as one diff."""
    for index, line in enumerate(block):
        if header := _DIFF_HEADER.search(line):
            indent = len(line) - len(line.lstrip())
            rows = [each[indent:] for each in block[index + 1 : index + MAX_VALUE_LINES]]
            return _sides(rows, wanted_mark=header[1])
    return None


def _sides(rows: list[str], wanted_mark: str) -> tuple[str, str] | None:
    came: list[str] = []
    wanted: list[str] = []
    for row in rows:
        if not (came or wanted) and (not row or row.startswith("+ Received")):
            continue
        if not row or row[0] not in "+- ." or row.lstrip().startswith(("at ", "^")):
            break
        text = row if row[0] == "." else row[1:].strip()
        if row[0] != wanted_mark:
            came.append(text)
        if row[0] in (wanted_mark, " ", "."):
            wanted.append(text)
    return (" ".join(came), " ".join(wanted)) if came and wanted else None
