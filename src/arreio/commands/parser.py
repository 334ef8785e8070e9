"""Argument parsing that the commands share."""

import argparse
import re
from typing import Any, NoReturn

from arreio.core.errors import ArreioError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def count(text: str) -> int:
    if not text.isdecimal() or not 0 < len(text) < 16 or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def duration(text: str) -> float:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not found or not float(found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is no duration, such as 90s, 30m or 8h")
    return min(float(found[1]) * _UNITS[found[2]], 365 * 86400)


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A script that relied on an abbreviation would break when a similar flag is added.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        raise ArreioError(f"{message}. See `{self.prog} --help`.")


def add_resume_flags(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "-c",
        "--continue",
        dest="latest",
        action="store_true",
        help="go on with this folder's latest conversation",
    )
    which.add_argument("-r", "--resume", metavar="ID", help="go on with that conversation")


def resume_option(parsed: argparse.Namespace) -> str | bool:
    chosen: str | bool = parsed.latest if parsed.resume is None else parsed.resume
    return chosen


def add_agent_flags(parser: argparse.ArgumentParser, is_shown: bool = True) -> None:
    """The flags of every command that runs the agent. Their names are `Agent`'s arguments."""
    model = group = parser.add_argument_group("model")
    group.add_argument(
        "--provider",
        type=str.lower,
        choices=("ollama", "openai", "anthropic", "embedded"),
        help="default: a running local server, else embedded",
    )
    group.add_argument(
        "--model", help="a server's model, a hub repository, a GGUF file or a safetensors folder"
    )
    group.add_argument("--base-url", metavar="URL", help="the server's address")
    group.add_argument(
        "--context-window", type=int, metavar="TOKENS", help="default: what the server reports"
    )
    group.add_argument(
        "--tool-mode",
        type=str.lower,
        choices=("native", "text", "grammar"),
        help="default: what the server supports",
    )
    group.add_argument("--profile", metavar="NAME", help="small, constrained or full; default: by the model")
    group.add_argument("--max-turns", type=int, metavar="N", help="stop after N model replies, with exit 10")
    group = parser.add_argument_group("safety")
    group.add_argument(
        "--permission-mode",
        metavar="MODE",
        help="auto (default), default, acceptEdits, plan, dontAsk or bypassPermissions",
    )
    group.add_argument("--sandbox", metavar="KIND", help="on (default), off or docker:IMAGE")
    group.add_argument(
        "--allow-network", action="store_true", default=None, help="let commands use the host's network"
    )
    group.add_argument("--allow", action="append", default=[], metavar="RULE", help="add an allow rule")
    group.add_argument("--deny", action="append", default=[], metavar="RULE", help="add a deny rule")
    group.add_argument(
        "--add-dir",
        action="append",
        default=[],
        dest="add_dirs",
        metavar="DIR",
        help="make another folder writable",
    )
    group.add_argument("--settings", metavar="FILE", help="a settings file that beats the others")
    group.add_argument("--trust", action="store_true", help="trust this folder's settings as they are now")
    for action in () if is_shown else (*model._group_actions, *group._group_actions):
        action.help = argparse.SUPPRESS  # `arreio --help` describes them.


def agent_options(parsed: argparse.Namespace) -> dict[str, Any]:
    names = ("provider", "model", "base_url", "context_window", "tool_mode", "max_turns", "profile")
    safety = ("permission_mode", "sandbox", "allow_network", "allow", "deny", "add_dirs", "settings", "trust")
    return {name: getattr(parsed, name) for name in (*names, *safety)}
