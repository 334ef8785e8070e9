"""An MCP server that searches an unzipped Slack export."""

import json
import re
import sys
from pathlib import Path

from one_tool import serve


def messages() -> list[str]:
    export = Path(sys.argv[1])
    names = {
        user["id"]: user.get("real_name", user["id"])
        for user in json.loads((export / "users.json").read_bytes())
    }
    lines = []
    for day in export.glob("*/*.json"):
        for message in json.loads(day.read_bytes()):
            text = re.sub(r"<@(\w+)>", lambda found: names.get(found[1], found[0]), message.get("text", ""))
            lines.append(f"{day.stem} #{day.parent.name} {names.get(message.get('user'), 'bot')}: {text}")
    return sorted(lines)


serve("search_messages", "Find Slack messages by a name or word.", messages)
