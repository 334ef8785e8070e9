"""What an approval shows: all of it, with nothing invisible."""

import json
import re
import unicodedata

from arreio.core.events import ApprovalRequested

_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"


def visible(line: str) -> str:
    """One line. Anything that has no shape of its own, or only looks like a space, is spelled out."""

    def shown(found: re.Match[str]) -> str:
        is_unseen = unicodedata.category(found[0])[0] in "CZ" or found[0] in _BLANK_LETTERS
        return ascii(found[0])[1:-1] if is_unseen or "\ufe00" <= found[0] <= "\ufe0f" else found[0]

    return re.sub(r" {40,}", lambda run: f" ⟨{len(run[0])} spaces⟩ ", re.sub(r"[^ -~]", shown, line))


def approval_lines(request: ApprovalRequested) -> list[str]:
    """A run of blank lines is counted, so that it cannot push the rest out of sight."""
    arguments = request.arguments
    if request.name == "Bash" and isinstance(arguments.get("command"), str):
        text = arguments["command"]
    else:
        text = request.diff or json.dumps(arguments, ensure_ascii=False, indent=2)
    text = re.sub(r"\n(?:[ \t]*\n){3,}", lambda run: f"\n⟨{run[0].count(chr(10)) - 1} blank lines⟩\n", text)
    return [visible(line.replace("\t", "    ")) for line in text.split("\n")]
