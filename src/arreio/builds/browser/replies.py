"""Reading the server's replies, and saying the same in fewer words and in the terms of our tool."""

import re

from msgspec import Struct

from arreio.core.text import counted, shorten

MAX_LINE = 300
LINES_BEFORE_A_MATCH = 2

_DIALOG = re.compile(r'(?ms)^### Modal state\n- \["(\w+)" dialog with message "(.*)"\]: can be handled by')
_ADVICE = {
    "ERR_CONNECTION_REFUSED": "Nothing is listening there. Start the app's server, then navigate again.",
    "not found in the current page snapshot": "Use a ref from the page below.",
    "does not match any elements": "Use a ref from the page below.",
}


class Reply(Struct, frozen=True):
    """The server's Markdown answer, split into the parts that the tool acts on or shows."""

    error: str
    dialog: str
    """What the model is told of a dialog that is open."""
    wants_file: bool
    has_console_errors: bool
    tabs: int
    heading: str
    snapshot: list[str]
    result: str


def read_reply(text: str, is_error: bool) -> Reply:
    # A dialog's message is the page's own text, and may look like a section.
    dialog = _DIALOG.search(text)
    parts = re.split(r"(?m)^### (.+)\n", text[: dialog.start()] if dialog else text)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    return Reply(
        _error(sections.get("Error", text)) if is_error else "",
        _dialog(dialog[1], dialog[2]) if dialog else "",
        "[File chooser]" in sections.get("Modal state", ""),
        bool(re.search(r"(?m)^- Console: [1-9]", sections.get("Page", ""))),
        max(len(sections.get("Open tabs", "").splitlines()), 1),
        _heading(sections.get("Page", "")),
        [_compact(line) for line in sections.get("Snapshot", "").split("\n") if line and line[:3] != "```"],
        sections.get("Result", "").strip(),
    )


def page_text(reply: Reply, start: str, room: int) -> str:
    """The snapshot from the first line that holds `start`, as far as `room` allows."""
    lines, notes = reply.snapshot, []
    first = next((at for at, line in enumerate(lines) if start.casefold() in line.casefold()), None)
    if first is None:
        notes.append(f"[The page does not show {shorten(start, 60)!r}.]" if lines else "(The page is empty.)")
    elif skipped := max(first - LINES_BEFORE_A_MATCH, 0):
        notes.append(f"[{counted(skipped, 'line')} above.]")
        lines = lines[skipped:]
    shown = [line for line in lines if (room := room - len(line) - 1) >= 0]
    if left := len(lines) - len(shown):
        shown.append(f"[{counted(left, 'line')} below. Use snapshot with text to start at that text.]")
    return "\n".join([reply.heading, *notes, *shown])


def console_text(reply: Reply, room: int) -> str:
    """The newest messages that fit."""
    lines = _messages(reply)
    shown: list[str] = []
    for line in reversed(lines):
        room -= len(line) + 1
        if room < 0:
            shown.append(f"[{counted(len(lines) - len(shown), 'line')} above.]")
            break
        shown.append(line)
    return "\n".join(reversed(shown)) or "The console is empty."


def last_error(reply: Reply) -> str:
    errors = [line for line in _messages(reply) if not line.startswith("at ")]
    return f"\n[Last error in the console: {errors[-1].removeprefix('[ERROR] ')}]" if errors else ""


def _messages(reply: Reply) -> list[str]:
    # Chromium asks every site for an icon. That it gets none is no fault for the model to chase.
    lines = reply.result.partition("\n\n")[2].split("\n")
    return [shorten(line, MAX_LINE) for line in lines if line.strip() and "/favicon.ico:" not in line]


def _compact(line: str) -> str:
    line = re.sub(r"^( *)- ", r"\1", line).replace(" [cursor=pointer]", "")
    # The end stays, since the ref may be there.
    return line if len(line) <= MAX_LINE else f"{line[: MAX_LINE - 41]}…{line[-40:]}"


def _heading(section: str) -> str:
    facts = dict(re.findall(r"(?m)^- ([\w ]+): (.*)", section))
    words = [f"Page {shorten(facts.get('Page URL', ''), 200)}"]
    words += [f'"{shorten(title, 100)}"' for title in [facts.get("Page Title")] if title]
    words += [f"(HTTP {shorten(status, 60)})" for status in [facts.get("HTTP status")] if status]
    return " ".join(words)


def _dialog(kind: str, message: str) -> str:
    ways = {"alert": "accept", "prompt": "accept (with text) or dismiss"}.get(kind, "accept or dismiss")
    return f'The page is waiting on its {kind} dialog: "{shorten(message, 500)}". Answer with {ways}.'


def _error(section: str) -> str:
    if '"browser_handle_dialog" can only be used' in section:
        return "No dialog is open. For one that is part of the page, click its button."
    first, *log = re.sub(r"\x1b\[[\d;]*m", "", section).strip().split("\n")
    first = shorten(re.sub(r"^(\w*Error: |browserBackend\.callTool: )+", "", first), MAX_LINE)
    first = first.replace(" Try capturing new snapshot.", "")
    # Playwright's log of retries runs to dozens of lines, of which one gives the cause.
    causes = [line for line in log if re.search("element is |intercepts pointer|did not find", line)]
    cause = [f"({shorten(causes[-1].strip(' -'), 200)})"] if causes else []
    return " ".join([first, *cause, *(advice for sign, advice in _ADVICE.items() if sign in first)])
