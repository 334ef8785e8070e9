"""`arreio context`: what the next request would hold."""

import sys
from contextlib import closing

import msgspec

from arreio.api import load_project, open_session
from arreio.commands.parser import Parser, add_agent_flags, add_resume_flags, agent_options, resume_option
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_OK
from arreio.display.reports import describe_context
from arreio.display.safe import printable
from arreio.display.trace import Trace


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio context",
        usage="arreio context [--json] [-c | -r ID] [model and safety options]",
        description="Show what the next request would hold, by source, in tokens.",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_resume_flags(parser)
    add_agent_flags(parser, is_shown=False)
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_args(arguments)
    with closing(
        open_session(load_project(**agent_options(parsed)), resume=resume_option(parsed))
    ) as session:
        report = session.inspector.context_report(Trace(sys.stderr).show, Cancel())
    print(msgspec.json.encode(report).decode() if parsed.json else printable(describe_context(report)))
    return EXIT_OK
