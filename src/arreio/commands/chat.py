"""`arreio [PROMPT]` and `arreio -p PROMPT`."""

import argparse
import os
import sys
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arreio.commands import COMMANDS
from arreio.commands.claude_flags import add_claude_flags, as_scripts_expect, project_options, session_options
from arreio.commands.parser import (
    PICK,
    Parser,
    add_agent_flags,
    add_limit_flags,
    add_resume_flags,
    agent_options,
    resume_option,
)
from arreio.core.errors import ArreioError
from arreio.core.version import __version__

if TYPE_CHECKING:
    from arreio.api import Session


def build_parser() -> Parser:
    commands = "\n".join(f"  arreio {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    parser = Parser(
        prog="arreio",
        usage="arreio [options] [PROMPT]",
        description="An agent for people who run their own models.",
        epilog=f"commands:\n{commands}\n\nexit codes: 0 done, 10 needs a decision, 2 error, 130 interrupted",
    )
    parser.add_argument("prompt", nargs="*", metavar="PROMPT", help="what to do")
    parser.add_argument("-v", "--version", action="version", version=f"arreio {__version__}")
    parser.add_argument("-p", "--print", action="store_true", help="answer and exit; piped input is appended")
    parser.add_argument(
        "--output-format",
        choices=("text", "json", "stream-json", "claude-stream-json"),
        metavar="FORMAT",
        help="what -p prints: text (default), json, stream-json or claude-stream-json",
    )
    parser.add_argument("--until", metavar="COMMAND", help="keep working until this command exits 0")
    parser.add_argument(
        "--allow-test-changes",
        action="store_true",
        default=None,
        help="let the model change the tests that --until runs",
    )
    parser.add_argument(
        "--json-schema", metavar="SCHEMA", help="answer with JSON that fits this schema, or that file's"
    )
    add_limit_flags(parser)
    parser.add_argument(
        "-w",
        "--worktree",
        nargs="?",
        const="",
        metavar="NAME",
        help="work on a new branch, in a folder of its own",
    )
    add_resume_flags(parser, has_picker=True)
    add_agent_flags(parser)
    add_claude_flags(parser)
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_intermixed_args(arguments)
    _import_msgspec_alone()
    if parsed.worktree is None:
        return _converse(parsed, None)
    from arreio.commands.worktree import NAME, own_worktree

    name = parsed.worktree
    # In `arreio -p --worktree "fix it"`, the flag took the prompt.
    has_no_other = not parsed.prompt and not any(each.startswith("--worktree=") for each in arguments)
    if (
        has_no_other
        and name
        and (not NAME.fullmatch(name) or (parsed.print and resume_option(parsed) is False))
    ):
        parsed.prompt, name = [name], ""
    with own_worktree(name, lambda text: print(text, file=sys.stderr)) as folder:
        return _converse(parsed, folder)


def _import_msgspec_alone() -> None:
    """It would load `typing_extensions`, which is a tenth of start-up and only helps older Pythons."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import_module("msgspec")
        finally:
            del sys.modules["typing_extensions"]


def _converse(parsed: argparse.Namespace, worktree: Path | None) -> int:
    resume, prompt = resume_option(parsed), " ".join(parsed.prompt)
    is_for_a_script = parsed.print or parsed.output_format or parsed.json_schema is not None
    is_attended = not is_for_a_script and bool(sys.stdin and sys.stdin.isatty())
    has_screen = (
        is_attended and sys.stdout.isatty() and os.environ.get("TERM", "dumb") not in ("dumb", "unknown")
    )
    if resume == PICK and (prompt or not has_screen):
        raise ArreioError("Give -r a conversation's id, or use -c for the latest. See: arreio sessions")
    if resume == PICK:
        resume, prompt = False, "/resume"

    def make_session(
        resume: str | bool = resume, start_source: str = "", offers_plans: bool = False, **changes: Any
    ) -> "Session":
        from arreio.api import SessionOptions, load_project, open_session

        options = SessionOptions(
            max_seconds=parsed.max_time,
            max_tokens=parsed.max_tokens,
            start_source=start_source,
            is_attended=is_attended,
            # A later conversation, as after /clear, is an ordinary one.
            **({} if start_source else session_options(parsed, resume is not False)),
        )
        chosen = (
            project_options(parsed, agent_options(parsed))
            | {"allow_test_changes": parsed.allow_test_changes}
            | changes
        )
        project = as_scripts_expect(load_project(**chosen), parsed, is_attended)
        project = project.moved_to(worktree) if worktree else project
        return open_session(project, options, resume, parsed.until, offers_plans)

    if not is_attended:
        from arreio.headless.output import Output
        from arreio.headless.run import run_headless

        # Claude Code demands --verbose for its stream, and Arreio's own never took that flag.
        is_claudes = parsed.output_format == "stream-json" and (
            parsed.verbose or parsed.include_partial_messages
        )
        output = Output(
            "claude-stream-json" if is_claudes else parsed.output_format or "text",
            parsed.include_partial_messages,
        )
        has_many = parsed.input_format == "stream-json"
        return run_headless(make_session, prompt, resume is not False, output, parsed.json_schema, has_many)
    if has_screen:
        from arreio.terminal.start import run_terminal

        return run_terminal(partial(make_session, offers_plans=True), prompt)
    from arreio.terminal.answers import open_with_trust
    from arreio.terminal.plain import run_interactive
    from arreio.terminal.questions import ask_for_trust

    with closing(open_with_trust(make_session, ask_for_trust)) as session:
        return run_interactive(session, prompt)
