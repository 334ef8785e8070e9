"""A report as SARIF 2.1.0, which code hosts show beside a pull request's lines."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from arreio.core.repository import nearest_repository
from arreio.core.verdicts import Entry, Report
from arreio.verdicts.render import options, quoted

_ROOT = "%SRCROOT%"


def as_sarif(report: Report) -> bytes:
    """Skips are left out. An applied FIX is a note, a REVIEW a warning, and a FIX to apply an error."""
    folder = Path(os.path.abspath(report.folder or "."))
    root = nearest_repository(folder) or folder
    entries = [entry for entry in report.entries if entry.verdict != "SKIP"]
    rules = {_rule(entry): _reason(entry) or entry.verdict for entry in entries}
    run = {
        "tool": {
            "driver": {
                "name": report.tool,
                "rules": [{"id": name, "shortDescription": {"text": text}} for name, text in rules.items()],
            }
        },
        "originalUriBaseIds": {_ROOT: {"uri": f"{root.as_uri().removesuffix('/')}/"}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": not report.errors,
                "toolExecutionNotifications": [
                    {"level": "error", "message": _message(each)} for each in report.errors
                ],
            }
        ],
        "results": [_result(entry, folder, root) for entry in entries],
    }
    return msgspec.json.encode({"version": "2.1.0", "runs": [run]}) + b"\n"


def _reason(entry: Entry) -> str:
    """Without a closing remark in brackets, which differs from entry to entry."""
    return entry.reason.partition(" (")[0]


def _rule(entry: Entry) -> str:
    return "-".join(re.findall(r"\w+", f"{entry.verdict} {_reason(entry)}".lower()))


def _message(text: str) -> dict[str, str]:
    """Brackets would make a link of it."""
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", text)}


def _result(entry: Entry, folder: Path, root: Path) -> dict[str, Any]:
    change = " → ".join(filter(None, [entry.original, " | ".join(map(quoted, options(entry)))]))
    result: dict[str, Any] = {
        "ruleId": _rule(entry),
        "level": "warning" if entry.verdict == "REVIEW" else "note" if entry.applied else "error",
        "message": _message(": ".join(filter(None, [f"{entry.verdict} {entry.id}", change, entry.reason]))),
        "partialFingerprints": {"verdictId/v1": entry.id},
    }
    if not entry.path:
        return result
    file = {"uri": quote(os.path.relpath(folder / entry.path, root)), "uriBaseId": _ROOT}
    place: dict[str, Any] = {"artifactLocation": file}
    result["locations"] = [{"physicalLocation": place}]
    if entry.line and entry.line > 0:
        region = place["region"] = {"startLine": entry.line}
        if entry.column and entry.column > 0 and entry.original and "\n" not in entry.original:
            region |= {"startColumn": entry.column, "endColumn": entry.column + len(entry.original)}
            if entry.is_open and (choices := [each for each in options(entry) if each != entry.original]):
                result["fixes"] = [_fix(file, region, each) for each in dict.fromkeys(choices)]
    return result


def _fix(file: dict[str, str], region: dict[str, int], text: str) -> dict[str, Any]:
    replacement = {"deletedRegion": region, "insertedContent": {"text": text}}
    return {"artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}]}
