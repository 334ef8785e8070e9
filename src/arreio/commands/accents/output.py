"""The report as JSON or as lines. When stdout carries a diff or a text, the lines go to stderr."""

import sys

import msgspec

from arreio.core.verdicts import Report
from arreio.display.safe import printable
from arreio.display.verdicts import print_errors, print_report


def show(report: Report, text: str | None, is_diff: bool, as_json: bool) -> None:
    if as_json:
        printed: object = report
        if text is not None:
            printed = msgspec.to_builtins(report) | {"diff" if is_diff else "text": text}
        sys.stdout.buffer.write(msgspec.json.encode(printed) + b"\n")
    else:
        if text is not None:
            sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
            sys.stdout.flush()
        print_report(report, sys.stdout if text is None else sys.stderr)
        if sys.stdout.isatty() and text is None and report.decide:
            print("To go through them one at a time, add --review.")
    print_errors(report)
