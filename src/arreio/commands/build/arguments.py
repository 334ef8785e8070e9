"""The flags of `arreio build`."""

import argparse
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from arreio.builds.browser import Installation
from arreio.builds.options import BuildRole, Options
from arreio.commands.parser import Parser, add_agent_flags, add_limit_flags, count, duration
from arreio.core.errors import ArreioError
from arreio.core.text import well_formed

MAX_JOBS = 64
FLEET_JOBS = 8
MAX_SPEC_BYTES = 2_000_000


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio build",
        usage="arreio build [GOAL] [--spec FILE] [options]",
        description="Build a project feature by feature. With no goal or specification, resume.\n"
        "Exits 0 when every check passes, and 10 when features are blocked or a limit is reached.\n"
        "The model and safety flags of `arreio --help` apply.",
    )
    add = parser.add_argument
    add("goal", nargs="*", metavar="GOAL", help="what to build, or to add")
    add("--spec", type=Path, metavar="FILE", help="a specification to build, or to add")
    add("--status", action="store_true", help="show progress, attempts and tokens for each feature")
    add("--json", action="store_true", help="print the status or the final report as JSON")
    add("--plan-only", action="store_true", help="stop once the list is written, so that you can edit it")
    add(
        "--retry",
        action="append",
        default=[],
        metavar="ID",
        help="unblock a feature, by id or number, or all. Any other words are a hint for it",
    )
    add("--accept", action="append", default=[], metavar="ID", help="accept what the report doubts, or all")
    add(
        "--bring",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="an ignored file, such as .env, that the fresh clone gets too",
    )
    add("--max-sessions", type=count, metavar="N", help="stop after N rounds")
    add("--max-attempts", type=count, default=3, metavar="N", help="block a feature after N failures (3)")
    add_limit_flags(parser)
    add("--check-timeout", type=duration, default=300, metavar="TIME", help="the limit for one check (5m)")
    add(
        "--test",
        action="append",
        default=[],
        metavar="COMMAND",
        help="a test or lint command; default: found",
    )
    add("--no-review", action="store_true", help="let no model review checks or diffs")
    add(
        "--browser",
        type=str.lower,
        choices=("auto", "on", "off"),
        default="auto",
        help="for web features (auto)",
    )
    add(
        "--worker-timeout", type=duration, default=30, metavar="TIME", help="give up on a silent worker (30s)"
    )
    add_machine_flags(parser, f"features to build at once (1; with --temporal, {FLEET_JOBS})")
    return parser


def _jobs(text: str) -> int:
    if (jobs := count(text)) > MAX_JOBS:
        raise argparse.ArgumentTypeError(f"at most {MAX_JOBS} can run at once")
    return jobs


def add_machine_flags(parser: Parser, about_jobs: str) -> None:
    """Those that a worker has too."""
    add = parser.add_argument
    add("--jobs", type=_jobs, metavar="N", help=about_jobs)
    add("--temporal", metavar="ADDRESS", help="the Temporal server that shares out the rounds")
    add("--remote", default="origin", metavar="NAME", help="the git remote that code moves through (origin)")
    add("-y", "--yes", action="store_true", help="ask nothing, as when there is no terminal")
    for role in get_args(BuildRole):
        add(f"--{role}-model", metavar="MODEL", help=f"the {role}'s model; default: --model")
    add_agent_flags(parser, is_shown=False)


def require_fleet() -> None:
    if find_spec("temporalio") is None:
        raise ArreioError('Temporal needs the extra fleet. In a clone of Arreio, run: pip install ".[fleet]"')


def models_from(parsed: argparse.Namespace) -> dict[BuildRole, str]:
    return {role: model for role in get_args(BuildRole) if (model := getattr(parsed, f"{role}_model"))}


def options_from(parsed: argparse.Namespace, browser: Installation | None) -> Options:
    return Options(
        parsed.max_attempts,
        parsed.max_sessions,
        parsed.max_time,
        parsed.max_tokens,
        not parsed.no_review,
        models_from(parsed),
        tuple(parsed.test),
        parsed.check_timeout,
        browser,
        tuple(map(_brought, parsed.bring)),
    )


def _brought(path: Path) -> tuple[Path, str]:
    folder = Path.cwd().resolve()
    whole = Path(os.path.normpath(folder / path))
    if folder not in whole.parents or not whole.exists() or whole.is_relative_to(folder / ".git"):
        raise ArreioError(f"--bring needs a file or folder inside the project, and {path} is not one.")
    return whole, str(whole.relative_to(folder))


def hint(parsed: argparse.Namespace) -> str:
    return well_formed(" ".join(parsed.goal)).strip() if parsed.retry else ""


def specification(parsed: argparse.Namespace) -> str | None:
    goal = [] if parsed.retry else parsed.goal
    if not goal and parsed.spec is None:
        return None
    parts = [well_formed(" ".join(goal)), _read(parsed.spec) if parsed.spec else ""]
    if not (text := "\n\n".join(part.strip() for part in parts if part.strip())):
        raise ArreioError("The goal or specification is empty. Say what to build.")
    return text


def _read(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_SPEC_BYTES + 1)
    if len(content) > MAX_SPEC_BYTES:
        raise ArreioError(f"{path} is over {MAX_SPEC_BYTES // 10**6} MB. Build it in parts.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8 (at byte {error.start}). Save it as UTF-8 text.") from error
    if "\0" in text:
        raise ArreioError(f"{path} holds NUL bytes, as UTF-16 does. Save it as UTF-8 text.")
    return re.sub("\r\n?", "\n", text)
