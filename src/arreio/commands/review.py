"""`arreio review`: go through any tool's verdict report, or print it for a person or for CI."""

import sys
from pathlib import Path

from arreio.commands.parser import Parser
from arreio.core.errors import ArreioError
from arreio.core.verdicts import FORMAT_VARIABLE, Report
from arreio.display.verdicts import print_errors, print_report, print_sarif
from arreio.verdicts.finder import find_reports

MAX_BYTES = 32_000_000


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio review",
        description="Go through the open entries of a verdict report, one key for each.\n"
        "Exits 0 when nothing is left open, 10 when something is, and 2 on an error.",
    )
    parser.add_argument("report", nargs="?", default="-", metavar="FILE", help="the report; default: stdin")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--list", action="store_true", help="only print it, by file")
    shape.add_argument("--sarif", action="store_true", help="only print it, as SARIF")
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_args(arguments)
    report = _read(parsed.report)
    if parsed.sarif:
        print_sarif(report)
    elif parsed.list or not sys.stdout.isatty():
        print_report(report, sys.stdout)
        print_errors(report)
    else:
        from arreio.terminal.verdicts import review

        return review(report, is_trusted=False)
    return report.exit_code


def _read(given: str) -> Report:
    if given == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ArreioError("Name a report, or pipe one in: arreio accents --check --json . | arreio review")
    name = "The piped input" if given == "-" else given
    with sys.stdin.buffer if given == "-" else Path(given).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ArreioError(f"{name} is over {MAX_BYTES // 10**6} MB. Run the tool on fewer files.")
    try:
        found = find_reports(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ArreioError(f"{name} is not UTF-8. Save it as UTF-8.") from error
    if found.problems:
        raise ArreioError(f"{name} is no valid report: {found.problems[0]}.")
    if len(found.reports) > 1:
        raise ArreioError(f"{name} holds {len(found.reports)} reports. Give one at a time.")
    if not found.reports:
        raise ArreioError(f"{name} holds no verdict/1 report. Run the tool with {FORMAT_VARIABLE}=json.")
    return found.reports[0]
