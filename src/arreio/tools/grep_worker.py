"""Grep's child process: a job as JSON on stdin, the result on stdout. Imports only the standard library."""

import json
import os
import re
import signal
import sys
import unicodedata
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

MAX_FILE_BYTES = 20_000_000
MAX_RESULTS = 10_000
MAX_LINE_CHARACTERS = 300

_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


def _compile(job: dict[str, Any]) -> re.Pattern[str]:
    pattern = unicodedata.normalize("NFC", job["pattern"])
    pattern = re.sub(r"\[:(\w+):\]", lambda named: _POSIX_CLASSES.get(named[1], named[0]), pattern)
    flags = re.MULTILINE
    if job["ignore_case"]:
        flags |= re.IGNORECASE
    if job["multiline"]:
        flags |= re.DOTALL
    try:
        return re.compile(pattern, flags)
    except (re.error, RecursionError, OverflowError) as error:
        sys.exit(f"The pattern is not a valid regex ({error}). Put a backslash before ( [ {{ + * ? or |.")


def _text_of(path: str, skipped: list[str]) -> str:
    try:
        with open(path, "rb") as file:
            if b"\0" in file.peek(8192):
                return ""
            content = file.read() if os.path.getsize(path) <= MAX_FILE_BYTES else None
    except OSError:
        content = None
    if content is None:
        skipped.append(path)
        return ""
    return unicodedata.normalize("NFC", content.decode("utf-8-sig", "replace").replace("\r\n", "\n"))


def _matching_lines(regex: re.Pattern[str], text: str, multiline: bool) -> Iterator[tuple[int, int]]:
    """Each matching line's index, and the column of the match."""
    position = line = 0
    while position < len(text) and (match := regex.search(text, position)):
        start = text.rfind("\n", 0, match.start()) + 1
        if start == len(text):
            return
        line += text.count("\n", position, start)
        last = max(match.end() - 1, match.start()) if multiline else match.start()
        end = text.find("\n", last)
        if end < 0:
            end = len(text)
        spanned = text.count("\n", start, end) + 1
        if multiline or match.end() <= end or regex.search(text, start, end):
            yield from ((line + more, 0 if more else match.start() - start) for more in range(spanned))
        position, line = end + 1, line + spanned


def _content(name: str, text: str, hits: dict[int, int], job: dict[str, Any]) -> Iterator[str]:
    lines = text.removesuffix("\n").split("\n")
    shown_to = 0
    for hit in hits:
        for at in range(max(hit - job["before"], shown_to), min(hit + job["after"] + 1, len(lines))):
            mark = ":" if at in hits else "-"
            line = lines[at]
            if len(line) > MAX_LINE_CHARACTERS:
                start = max(hits.get(at, 0) - MAX_LINE_CHARACTERS // 3, 0)
                opening = "…" if start else ""
                line = f"{opening}{line[start : start + MAX_LINE_CHARACTERS]}…"
            number = f"{at + 1}{mark}" if job["line_numbers"] else ""
            yield f"{name}{mark}{number}{line}"
            shown_to = at + 1


def _results(job: dict[str, Any], skipped: list[str]) -> Iterator[str]:
    regex = _compile(job)
    for path in job["files"]:
        text, name = _text_of(path, skipped), path.removeprefix(job["here"])
        hits = _matching_lines(regex, text, job["multiline"])
        if job["mode"] == "files_with_matches":
            yield from (name for _ in islice(hits, 1))
        elif job["mode"] == "count":
            if count := sum(1 for _ in hits):
                yield f"{name}:{count}"
        elif found := dict(islice(hits, job["offset"] + MAX_RESULTS + 1)):
            yield from _content(name, text, found, job)


def main() -> None:
    job = json.load(sys.stdin.buffer)
    signal.alarm(job["seconds"])  # Ends this process even if the harness is gone.
    warnings.simplefilter("ignore")
    skipped: list[str] = []
    limit = min(job["limit"] or MAX_RESULTS, MAX_RESULTS)
    lines = list(islice(_results(job, skipped), job["offset"], job["offset"] + limit + 1)) or ["No matches."]
    if len(lines) > limit:
        lines[-1] = f"[More follow. Narrow the search, or use offset={job['offset'] + limit}.]"
    if skipped:
        names = ", ".join(path.removeprefix(job["here"]) for path in skipped[:3])
        if len(skipped) > 3:
            names += ", …"
        lines.append(f"[Not searched, being unreadable or over 20 MB: {names}. Use grep in Bash.]")
    sys.stdout.buffer.write("\n".join(lines).encode(errors="replace"))


if __name__ == "__main__":
    main()
