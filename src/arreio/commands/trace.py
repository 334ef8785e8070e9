"""`arreio trace`: replay a conversation."""

import json
import re
from pathlib import Path

from arreio.commands.parser import Parser
from arreio.conversations.log import find_path, latest_path, read_log
from arreio.core.errors import EXIT_OK
from arreio.display.safe import printable
from arreio.replay.page import page
from arreio.replay.story import request_of, tell
from arreio.replay.text import replay_lines
from arreio.storage.files import write_atomically


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio trace", description="Replay a conversation, with time and tokens for each step."
    )
    parser.add_argument("id", nargs="?", metavar="ID", help="default: this folder's latest")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--request", type=int, metavar="STEP", help="print that step's exact request, as JSON")
    what.add_argument("--html", metavar="FILE", help="write one self-contained page")
    return parser


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_args(arguments)
    path = find_path(parsed.id) if parsed.id else latest_path(Path.cwd())
    _, lines = read_log(path)
    if parsed.request is not None:
        body = json.dumps(request_of(lines, parsed.request), ensure_ascii=False, indent=2)
        print(re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", body))
    elif parsed.html:
        write_atomically(
            Path(parsed.html), page(f"Conversation {path.stem}", tell(lines)).encode(), new_mode=0o600
        )
        print(
            printable(
                f"Wrote {parsed.html}. It holds all that the model saw, so read it before you share it."
            )
        )
    else:
        print(printable("\n".join([f"Conversation {path.stem}", *replay_lines(tell(lines))])))
    return EXIT_OK
