"""`arreio models`: list, pull and stop embedded models."""

import os
import sys

from arreio.commands.parser import Parser
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_OK
from arreio.core.text import byte_size
from arreio.display.safe import printable
from arreio.display.trace import Trace
from arreio.providers.embedded import catalogue, daemon, store
from arreio.providers.embedded.fetch import fetch


def build_parser() -> Parser:
    parser = Parser(prog="arreio models", description="Manage the models that Arreio runs by itself.")
    parser.add_argument("action", nargs="?", default="list", choices=("list", "pull", "stop"))
    parser.add_argument(
        "model", nargs="?", metavar="MODEL", help="default: pull the best for this machine; stop every one"
    )
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_args(arguments)
    if parsed.action == "pull":
        entry = fetch(parsed.model, Trace(sys.stderr).show, Cancel())
        is_fallback = not parsed.model and entry.name == catalogue.FALLBACK
        lines = [f"{entry.name} is ready.", *([catalogue.SMALL_TASKS_ONLY] if is_fallback else [])]
    else:
        lines = _stop(parsed.model) if parsed.action == "stop" else _list()
    print(printable("\n".join(lines)))
    return EXIT_OK


def _list() -> list[str]:
    running = {server.name for server in daemon.running_servers().values()}
    entries = store.entries()
    width = max((len(entry.name) for entry in entries), default=0)
    lines = []
    for entry in sorted(entries, key=lambda entry: entry.name):
        states = {"default": entry.is_default, "running": entry.name in running}
        marks = ", ".join(state for state, holds in states.items() if holds)
        lines.append(f"{entry.name:<{width}}  {byte_size(os.path.getsize(entry.path)):>9}  {marks}".rstrip())
    return lines or ["No models yet. `arreio models pull` fetches the best one for this machine."]


def _stop(model: str | None) -> list[str]:
    lines = []
    for folder, server in daemon.running_servers().items():
        if model is None or server.name == store.canonical(model):
            daemon.stop(folder)
            lines.append(f"Stopped {server.name}.")
    return lines or [f"{model} is not running." if model else "No model is running."]
