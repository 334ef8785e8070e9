"""`arreio sessions`: list and search conversations."""

from pathlib import Path

import msgspec

from arreio.commands.parser import Parser
from arreio.conversations.index import summaries
from arreio.core.errors import EXIT_OK
from arreio.display.conversations import describe_conversation
from arreio.display.safe import printable


def build_parser() -> Parser:
    parser = Parser(prog="arreio sessions", description="List this folder's conversations, newest first.")
    parser.add_argument(
        "text", nargs="*", metavar="TEXT", help="only those that hold it, ignoring case and accents"
    )
    parser.add_argument("--all", action="store_true", help="from every folder")
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_intermixed_args(arguments)
    found = summaries(None if parsed.all else Path.cwd(), " ".join(parsed.text))
    lines = []
    for each in found:
        lines.append(describe_conversation(each))
        if parsed.all and each.project:
            lines.append(f"    {each.project}")
        if each.match:
            lines.append(f"    {each.match}")
    nothing = "No conversation found." if parsed.all else "No conversation found. Try --all."
    print(msgspec.json.encode(found).decode() if parsed.json else printable("\n".join(lines) or nothing))
    return EXIT_OK
