"""`arreio context`: what the next request would hold."""

import sys

import msgspec

from arreio.agent.inspection import context_report
from arreio.agent.worker import open_model
from arreio.api.agent import Agent, session_of
from arreio.commands.parser import Parser, add_agent_flags, add_resume_flags, agent_options, resume_option
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_OK, ArreioError
from arreio.core.events import Notice
from arreio.display.reports import describe_context
from arreio.display.safe import printable
from arreio.display.trace import Trace
from arreio.providers.absent import AbsentProvider
from arreio.providers.model import ChatModel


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
    show, cancel = Trace(sys.stderr).show, Cancel()
    with Agent(resume=resume_option(parsed), **agent_options(parsed)) as agent:
        session = session_of(agent)
        services, settings = session.services, session.services.settings
        services.hub.start()
        try:
            model = open_model(services, settings.model, show, cancel, may_fetch=False)
        except ArreioError as error:
            if settings.provider or settings.base_url:
                raise
            show(Notice(str(error)))
            model = ChatModel(AbsentProvider(settings.context_window), settings.tool_mode, None)
        for connection in (each for each in services.hub.connections if not each.catalogue):
            connection.wait(cancel)
        session.main.use(model)
        services.emit_warnings(show)
        report = context_report(session)
    print(msgspec.json.encode(report).decode() if parsed.json else printable(describe_context(report)))
    return EXIT_OK
