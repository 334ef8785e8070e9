"""An MCP server that searches an iCalendar file."""

import re
import sys
from pathlib import Path

from one_tool import serve


def events() -> list[str]:
    unfolded = re.sub(r"\n[ \t]", "", Path(sys.argv[1]).read_text("utf-8-sig"))
    lines = []
    for event in re.findall(r"BEGIN:VEVENT\n(.*?)(?:BEGIN:VALARM|END:VEVENT)", unfolded, re.DOTALL):
        fields = dict(re.findall(r"(?m)^([A-Z-]+)(?:;[^:\n]*)?:(.*)$", event))
        start = re.sub(
            r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d)?", r"\1-\2-\3 \4:\5", fields.get("DTSTART", "")
        )
        parts = [start.removesuffix(" :"), *(fields.get(key) for key in ("SUMMARY", "DESCRIPTION", "RRULE"))]
        lines.append(re.sub(r"\\(.)", r"\1", " | ".join(filter(None, parts)).replace("\\n", " ")))
    return sorted(lines)


serve("search_events", "Find calendar meetings by a name or word.", events)
