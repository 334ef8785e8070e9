"""`arreio [PROMPT]` and `arreio -p PROMPT`."""

import os
import sys
from typing import TYPE_CHECKING, Any

from arreio.cli.main import COMMANDS
from arreio.commands.parser import Parser, add_agent_flags, add_resume_flags, agent_options, resume_option
from arreio.core.version import __version__

if TYPE_CHECKING:
    from arreio.api.agent import Agent


def build_parser() -> Parser:
    commands = "\n".join(f"  arreio {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    parser = Parser(
        prog="arreio",
        usage="arreio [options] [PROMPT]",
        description="An agent for people who run their own models.",
        epilog=f"commands:\n{commands}\n\nexit codes: 0 done, 10 needs a decision, 2 error, 130 interrupted",
    )
    parser.add_argument("prompt", nargs="*", metavar="PROMPT", help="what to do")
    parser.add_argument("--version", action="version", version=f"arreio {__version__}")
    parser.add_argument("-p", "--print", action="store_true", help="answer and exit; piped input is appended")
    parser.add_argument(
        "--output-format", choices=("text", "json", "stream-json"), help="what -p prints (default: text)"
    )
    parser.add_argument("--until", metavar="COMMAND", help="keep working until this command exits 0")
    add_resume_flags(parser)
    add_agent_flags(parser)
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_intermixed_args(arguments)
    resume, prompt = resume_option(parsed), " ".join(parsed.prompt)

    def make_agent(**changes: Any) -> "Agent":
        from arreio.api.agent import Agent

        options: dict[str, Any] = agent_options(parsed) | {"resume": resume, "until": parsed.until} | changes
        return Agent(**options)

    if parsed.print or parsed.output_format or not (sys.stdin and sys.stdin.isatty()):
        from arreio.headless.run import run_headless

        return run_headless(make_agent, prompt, resume is not False, parsed.output_format or "text")
    if sys.stdout.isatty() and os.environ.get("TERM", "dumb") not in ("dumb", "unknown"):
        from arreio.terminal.start import run_terminal

        return run_terminal(make_agent, prompt)
    from arreio.terminal.answers import open_with_trust
    from arreio.terminal.plain import run_interactive
    from arreio.terminal.questions import ask_for_trust

    with open_with_trust(make_agent, ask_for_trust) as agent:
        return run_interactive(agent, prompt)
