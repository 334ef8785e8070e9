"""Argument parsing that the commands share."""

import argparse
import os
import re
from collections.abc import Callable
from typing import Any, NoReturn

from arreio.core.errors import ArreioError

PICK = "\0"
"""What a bare `-r` stands for."""
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def count(text: str) -> int:
    if not text.isdecimal() or not 0 < len(text) < 16 or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def duration(text: str) -> float:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd]?)", text.strip().lower())
    if not found or not float(found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is no duration, such as 90s, 30m or 8h")
    return min(float(found[1]) * _UNITS[found[2]], 365 * 86400)


def dollars(text: str) -> float:
    if not re.fullmatch(r"\$?(\d{1,9}(\.\d*)?|\.\d+)", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is no amount of dollars, such as 5 or 0.50")
    return float(text.strip().lstrip("$"))


class Parser(argparse.ArgumentParser):
    """Reports a bad flag as every other error is reported."""

    def __init__(self, **options: Any) -> None:
        # A script that relied on an abbreviation would break when a similar flag is added.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        raise ArreioError(f"{message}. See `{self.prog} --help`.")


def add_resume_flags(parser: argparse.ArgumentParser, has_picker: bool = False) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "-c",
        "--continue",
        dest="latest",
        action="store_true",
        help="go on with this folder's latest conversation",
    )
    which.add_argument(
        "-r",
        "--resume",
        metavar="ID",
        nargs="?" if has_picker else None,
        const=PICK if has_picker else None,
        help="go on with that conversation" + (", or pick one" if has_picker else ""),
    )


def resume_option(parsed: argparse.Namespace) -> str | bool:
    chosen: str | bool = parsed.latest if parsed.resume is None else parsed.resume
    return chosen


def add_limit_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--max-time", type=duration, metavar="TIME", help="stop after this long, such as 90s or 8h")
    add("--max-tokens", type=count, metavar="N", help="stop after N tokens, read and written")


def add_agent_flags(parser: argparse.ArgumentParser, is_shown: bool = True) -> None:
    """The flags of every command that runs the agent. Their names are `load_project`'s arguments."""
    add = _adder(parser, "model", is_shown)
    add(
        "--provider",
        metavar="NAME",
        help="ollama, openai, anthropic, embedded or another preset; default: a local server, else embedded",
    )
    add("--model", help="a server's model, PROVIDER/NAME, a hub repository, a GGUF or a safetensors folder")
    add("--base-url", metavar="URL", help="the server's address")
    add("--context-window", type=int, metavar="TOKENS", help="default: what the server reports")
    add(
        "--tool-mode",
        type=str.lower,
        choices=("native", "text", "grammar"),
        help="default: what the server supports",
    )
    add("--profile", metavar="NAME", help="small, constrained or full; default: by the model")
    add("--max-turns", type=int, metavar="N", help="stop after N model replies, with exit 10")
    add("--max-cost", type=dollars, metavar="DOLLARS", help="stop once this much is spent, with exit 10")
    add("--effort", metavar="LEVEL", help="of thinking: off, minimal, low, medium, high, xhigh or max")
    add("--thinking-budget", type=count, metavar="TOKENS", help="the most that one step may think")
    add("--temperature", type=float, metavar="N", help="default: what the model's makers recommend")
    add("--top-p", type=float, metavar="N", help="the same; settings have the rest of its kin")
    add = _adder(parser, "context", is_shown)
    add("--system-prompt", metavar="TEXT", help="in place of Arreio's own")
    add("--append-system-prompt", metavar="TEXT", help="added to the system prompt")
    add(
        "--mcp-config",
        action="append",
        default=[],
        dest="mcp_servers",
        metavar="FILE",
        help="more MCP servers, from a file or as JSON",
    )
    add("--plugin-dir", action="append", default=[], metavar="DIR", help="load this plugin too")
    add = _adder(parser, "safety", is_shown)
    add(
        "--permission-mode",
        metavar="MODE",
        help="auto (default), default, acceptEdits, plan, dontAsk or bypassPermissions",
    )
    add("--sandbox", metavar="KIND", help="on (default), off or docker:IMAGE")
    add("--allow-network", action="store_true", default=None, help="let commands use the host's network")
    add("--allow", action="append", default=[], metavar="RULE", help="add an allow rule")
    add("--deny", action="append", default=[], metavar="RULE", help="add a deny rule")
    add(
        "--add-dir",
        action="append",
        default=[],
        dest="add_dirs",
        metavar="DIR",
        help="make another folder writable",
    )
    add("--settings", metavar="FILE", help="a settings file, or its JSON, that beats the others")
    add("--trust", action="store_true", help="trust this folder's settings as they are now")


def _adder(parser: argparse.ArgumentParser, title: str, is_shown: bool) -> Callable[..., None]:
    group = parser.add_argument_group(title)

    def add(flag: str, help: str, **options: Any) -> None:
        # Only `arreio --help` describes them.
        group.add_argument(flag, help=help if is_shown else argparse.SUPPRESS, **options)

    return add


def agent_options(parsed: argparse.Namespace) -> dict[str, Any]:
    names = ("provider", "model", "base_url", "context_window", "tool_mode", "max_turns", "profile")
    safety = ("permission_mode", "sandbox", "allow_network", "allow", "deny", "add_dirs", "settings", "trust")
    context = ("system_prompt", "append_system_prompt", "mcp_servers")
    knobs = ("max_cost", "effort", "thinking_budget", "temperature", "top_p")
    options = {name: getattr(parsed, name) for name in (*names, *knobs, *safety, *context)}
    if parsed.plugin_dir:
        from arreio.api import Selection

        options["selection"] = Selection(
            [os.path.abspath(os.path.expanduser(each)) for each in parsed.plugin_dir]
        )
    return options
