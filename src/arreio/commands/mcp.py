"""`arreio mcp`: add, list, remove and log in to MCP servers."""

import argparse
import re
from contextlib import closing
from pathlib import Path

from arreio.api import load_project, open_session
from arreio.commands.parser import Parser
from arreio.config.programs import server_trust
from arreio.config.trust import record_trust
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_DECIDE, EXIT_OK, ArreioError
from arreio.core.messages import JsonObject
from arreio.display.reports import describe_findings
from arreio.display.safe import printable
from arreio.mcp.config import Declared, claudes_state, declared_servers, own_file, read_server, save_server


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio mcp",
        usage="arreio mcp add [options] NAME (URL | -- COMMAND [ARG…])\n"
        "       arreio mcp list | remove NAME | login NAME",
        description="Manage MCP servers.",
    )
    parser.add_argument("action", nargs="?", default="list", choices=("add", "list", "remove", "login"))
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "-s", "--scope", choices=("project", "user"), help="where it is saved (default: project)"
    )
    parser.add_argument("-t", "--transport", choices=("stdio", "http", "sse"), help="default: http for a URL")
    parser.add_argument("-e", "--env", action="append", default=[], metavar="KEY=VALUE", help="for a command")
    parser.add_argument(
        "-H", "--header", action="append", default=[], metavar="'KEY: VALUE'", help="for a URL"
    )
    parser.add_argument("--trust", action="store_true", help="trust this folder's settings as they are now")
    return parser


def main(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    parser = build_parser()
    parsed = parser.parse_intermixed_args(arguments[:end])
    if parsed.action == "list":
        return _list(parsed.trust)
    name, *target = [*parsed.words, *arguments[end + 1 :]] or [""]
    if not name or (parsed.action == "add" and not target):
        parser.error(
            f"{parsed.action} needs a name{' and a command or URL' if parsed.action == 'add' else ''}"
        )
    if parsed.action == "add":
        said = _add(name, _written(parsed, target), parsed.scope or "project")
    else:
        said = _remove(name, parsed.scope) if parsed.action == "remove" else _login(name, parsed.trust)
    print(printable(said))
    return EXIT_OK


def _pairs(given: list[str], separator: str) -> dict[str, str]:
    if not all(separator in each[1:] for each in given):
        raise ArreioError(f"Write each variable or header as KEY{separator}VALUE.")
    return {key.strip(): value.strip() for key, _, value in (each.partition(separator) for each in given)}


def _written(parsed: argparse.Namespace, target: list[str]) -> JsonObject:
    transport = parsed.transport or ("http" if re.match("https?://", target[0]) else "stdio")
    if transport == "stdio":
        return {"command": target[0], "args": target[1:], "env": _pairs(parsed.env, "=")}
    return {"type": transport, "url": target[0], "headers": _pairs(parsed.header, ":")}


def _add(name: str, written: JsonObject, scope: str) -> str:
    project = Path.cwd()
    path = own_file(project, scope)
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", name):
        raise ArreioError("A server's name has up to 40 ASCII letters, digits, _ or -.")
    if any(
        (each.name, each.path) == (name, path) for each in declared_servers(project, project, claudes_state())
    ):
        raise ArreioError(f"{path} already has {name}. First run: arreio mcp remove {name}")
    declared = Declared(name, written, path, scope == "project")
    try:
        config, _ = read_server(declared, {})
    except ValueError as error:
        raise ArreioError(f"{name} was not added: {error}.") from error
    save_server(path, name, written)
    if declared.is_projects:  # The user typed it themselves.
        record_trust(project, dict([server_trust(declared, config, project)]))
    return f"Added {name} to {path}. Check it with: arreio mcp list"


def _remove(name: str, scope: str | None) -> str:
    project = Path.cwd()
    paths = [each.path for each in declared_servers(project, project, claudes_state()) if each.name == name]
    for path in (own_file(project, each) for each in ([scope] if scope else ["project", "user"])):
        if path in paths:
            save_server(path, name, None)
            return f"Removed {name} from {path}."
    if paths:
        raise ArreioError(f"{name} is in {paths[0]}, which this command does not change. Edit that file.")
    raise ArreioError(f"There is no server {name}. See: arreio mcp list")


def _list(trust: bool) -> int:
    with closing(open_session(load_project(trust=trust))) as session:
        warnings = session.inspector.take_warnings()
        findings = list(session.inspector.examine_servers(Cancel()))
    print(
        printable(
            "\n".join([describe_findings(findings) or "No servers. Add one with: arreio mcp add", *warnings])
        )
    )
    return EXIT_DECIDE if any(each.status == "fail" for each in findings) else EXIT_OK


async def _open_in_browser(url: str) -> None:
    import threading
    import webbrowser

    print(printable(f"Log in at this address, in a browser on this machine: {url}"), flush=True)
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _login(name: str, trust: bool) -> str:
    with closing(open_session(load_project(trust=trust))) as session:
        session.inspector.log_in(name, _open_in_browser)
    return f"Connected to {name}."
