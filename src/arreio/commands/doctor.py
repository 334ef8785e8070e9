"""`arreio doctor`: check the set-up."""

from contextlib import closing

import msgspec

from arreio.api import load_project, open_session
from arreio.commands.parser import Parser, add_agent_flags, agent_options
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_DECIDE, EXIT_ERROR, EXIT_OK
from arreio.display.reports import describe_findings
from arreio.display.safe import printable


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio doctor",
        usage="arreio doctor [--json] [--no-requests] [model and safety options]",
        description="Check the model and its server, window, tool mode, sandbox, hooks and MCP servers.",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as a JSON list")
    parser.add_argument("--no-requests", action="store_true", help="send the model no trial requests")
    add_agent_flags(parser, is_shown=False)
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_args(arguments)
    with closing(open_session(load_project(**agent_options(parsed)))) as session:
        findings = list(session.inspector.examine(not parsed.no_requests, Cancel()))
    print(msgspec.json.encode(findings).decode() if parsed.json else printable(describe_findings(findings)))
    failed = {each.check for each in findings if each.status == "fail"}
    if "model" in failed:
        return EXIT_ERROR
    return EXIT_DECIDE if failed else EXIT_OK
