"""`arreio models`: list, pull, stop and remove embedded models."""

import os
import sys

from arreio.api import load_project
from arreio.commands.parser import Parser
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_OK, ArreioError
from arreio.core.text import byte_size
from arreio.display.safe import printable
from arreio.display.trace import Trace
from arreio.providers.embedded import catalogue, daemon, disk, store
from arreio.providers.embedded.fetch import fetch

ACTIONS = {
    "list": "what is ready, and what is running",
    "pull": "fetch MODEL, or the best for this machine",
    "stop": "stop MODEL, or every one",
    "disk": "the disk that each model uses",
    "clean": "free all that no model needs in order to run",
    "remove": "delete MODEL, with its download and saved prompts",
}


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio models",
        description="Manage the models that Arreio runs by itself.",
        epilog="\n".join(["actions:", *(f"  {name:<8}{purpose}" for name, purpose in ACTIONS.items())]),
    )
    parser.add_argument(
        "action", nargs="?", default="list", choices=ACTIONS, metavar="ACTION", help="default: list"
    )
    parser.add_argument("model", nargs="?", metavar="MODEL")
    return parser


def main(arguments: list[str]) -> int:
    parser = build_parser()
    parsed = parser.parse_args(arguments)
    if parsed.model and parsed.action in ("disk", "clean"):
        parser.error(f"{parsed.action} takes no model")
    match parsed.action:
        case "pull":
            lines = _pull(parsed.model)
        case "stop":
            lines = _stop(parsed.model) or [
                f"{parsed.model} is not running." if parsed.model else "No model is running."
            ]
        case "disk":
            lines = _disk()
        case "clean":
            lines = [f"Freed {byte_size(disk.clean())}."]
        case "remove":
            lines = _remove(parsed.model)
        case _:
            lines = _list()
    print(printable("\n".join(lines)))
    return EXIT_OK


def _pull(model: str | None) -> list[str]:
    entry = fetch(model, load_project().embedding(), Trace(sys.stderr).show, Cancel())
    is_fallback = not model and entry.name == catalogue.FALLBACK
    return [f"{entry.name} is ready.", *([catalogue.SMALL_TASKS_ONLY] if is_fallback else [])]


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
    return lines


def _disk() -> list[str]:
    groups = {
        entry.name: disk.holdings(entry) for entry in sorted(store.entries(), key=lambda each: each.name)
    }
    if (left := disk.leftovers()).paths:
        groups["No model's"] = [left]
    lines = []
    for name, holdings in groups.items():
        lines += [name, *(f"  {byte_size(each.size):>9}  {each.what}" for each in holdings)]
    every = [holding for holdings in groups.values() for holding in holdings]
    total = disk.Holding("", [path for each in every for path in each.paths], True)
    spare = disk.Holding("", [path for each in every if not each.is_needed for path in each.paths], False)
    return [*lines, f"{byte_size(total.size)} in all. `arreio models clean` frees {byte_size(spare.size)}."]


def _remove(model: str | None) -> list[str]:
    entries = {entry.name: entry for entry in store.entries()}
    entry = entries.get(store.canonical(model)) if model else None
    if entry is None:
        raise ArreioError(f"Name the model to remove. There are: {', '.join(sorted(entries)) or 'none'}.")
    stopped = _stop(entry.name)
    return [*stopped, f"Removed {entry.name}, which freed {byte_size(disk.remove(entry))}."]
