"""`arreio worker`: take a build's rounds from Temporal."""

import asyncio
import signal
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from arreio.builds.checkout import locked
from arreio.builds.features import FeatureList
from arreio.builds.options import Options
from arreio.builds.repository import Repository
from arreio.commands.build.approvals import Unapproved, approved_project, wanted_browser
from arreio.commands.build.arguments import add_machine_flags, models_from, require_fleet
from arreio.commands.build.view import LiveView
from arreio.commands.parser import Parser
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_DECIDE, EXIT_INTERRUPTED, ArreioError, Interrupted
from arreio.display.safe import printable
from arreio.display.signals import on_signals


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio worker",
        usage="arreio worker --temporal ADDRESS [options]",
        description="In a clone of a project, take rounds of its build until interrupted.\n"
        "The model and safety flags of `arreio --help` apply.",
    )
    add_machine_flags(parser, "rounds to run at once (1)")
    parser.set_defaults(browser="on")
    return parser


def main(arguments: list[str]) -> int:
    parsed, folder = build_parser().parse_args(arguments), Path.cwd().resolve()
    if not parsed.temporal:
        raise ArreioError("Name the server: arreio worker --temporal HOST:7233")
    require_fleet()
    from arreio.fleet.post import Post
    from arreio.fleet.worker import Hand

    if not (folder / ".git").exists():
        raise ArreioError("Run the worker at the root of a clone of the project.")
    repository, jobs, stop = Repository(folder), parsed.jobs or 1, Cancel()
    view, post = LiveView(has_jobs=jobs > 1), Post(repository, parsed.remote)
    with locked(repository):
        try:
            project = approved_project(folder, parsed, view)
        except Unapproved as refusal:
            print(printable(str(refusal)), file=sys.stderr)
            return EXIT_DECIDE
        browser = cache(lambda: wanted_browser(parsed, project, FeatureList([]), [], view))
        hand = Hand(repository, post, Options(models=models_from(parsed)), browser, view)
        with on_signals(stop.set, signal.SIGINT, signal.SIGTERM, signal.SIGHUP), suppress(Interrupted):
            asyncio.run(hand.serve(parsed.temporal, project, jobs, stop))
    return EXIT_INTERRUPTED
