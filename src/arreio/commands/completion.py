"""`arreio completion`: a script that completes commands and flags in a shell."""

import argparse
from importlib import import_module

import shtab

from arreio.commands import COMMANDS
from arreio.commands.parser import Parser
from arreio.core.errors import EXIT_OK

_PATH_NAMES = {"FILE": shtab.FILE, "PATH": shtab.FILE, "DIR": shtab.DIRECTORY}


def build_parser() -> Parser:
    parser = Parser(prog="arreio completion", description="Print a script that completes commands and flags.")
    parser.add_argument("shell", type=str.lower, choices=("bash", "zsh", "fish"))
    return parser


def main(arguments: list[str]) -> int:
    shell = build_parser().parse_args(arguments).shell
    print(shtab.complete(_whole_parser(), shell))
    return EXIT_OK


def _whole_parser() -> argparse.ArgumentParser:
    """Each command has a parser of its own, so that it loads alone. Here they make one tree."""
    whole = argparse.ArgumentParser(prog="arreio", add_help=False)
    # argparse has no public way to read a parser's arguments. The prompt is left out: it is free text.
    for action in _parser_of("chat")._actions:  # noqa: SLF001
        if action.option_strings:
            whole._add_action(action)  # noqa: SLF001
    commands = whole.add_subparsers()
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, parents=[_parser_of(name)], add_help=False)
    return whole


def _parser_of(command: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = import_module(f"arreio.commands.{command}").build_parser()
    for action in parser._actions:  # noqa: SLF001
        if action.metavar in _PATH_NAMES:
            vars(action)["complete"] = _PATH_NAMES[str(action.metavar)]
    return parser
