"""`arreio context`: what the next request would hold, or the passages that a request is about."""

import sys
from contextlib import closing

import msgspec

from arreio.api import load_project, open_session
from arreio.commands.parser import Parser, add_agent_flags, add_resume_flags, agent_options, resume_option
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_OK
from arreio.display.reports import describe_context, describe_passages
from arreio.display.safe import printable
from arreio.display.trace import Trace


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio context",
        usage="arreio context [REQUEST] [--json] [-c | -r ID] [model and safety options]",
        description="Show what the next request would hold, by source, in tokens.",
    )
    parser.add_argument(
        "request", nargs="*", metavar="REQUEST", help="show the passages that it is about instead"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_resume_flags(parser)
    add_agent_flags(parser, is_shown=False)
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_intermixed_args(arguments)
    with closing(
        open_session(load_project(**agent_options(parsed)), resume=resume_option(parsed))
    ) as session:
        if parsed.request:
            passages = session.inspector.passages(" ".join(parsed.request), Cancel())
            _show({"passages": passages}, describe_passages(passages), parsed.json)
        else:
            report = session.inspector.context_report(Trace(sys.stderr).show, Cancel())
            _show(report, describe_context(report), parsed.json)
    return EXIT_OK


def _show(value: object, text: str, as_json: bool) -> None:
    print(msgspec.json.encode(value).decode() if as_json else printable(text))
