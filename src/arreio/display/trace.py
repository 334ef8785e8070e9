"""A run's events as short lines, for a person to follow."""

from typing import TextIO

import msgspec

from arreio.core import events
from arreio.core.messages import JsonObject
from arreio.core.text import byte_size, counted, shorten
from arreio.display.safe import printable

LINE_WIDTH = 160
RESULT_LINES = 4
BAR_WIDTH = 24


def describe_call(name: str, arguments: JsonObject) -> str:
    subject = next(
        (
            arguments[key]
            for key in ("command", "file_path", "pattern", "skill", "url", "query", "prompt", "question")
            if key in arguments
        ),
        None,
    )
    if isinstance(todos := arguments.get("todos"), list):
        marks = {"completed": "☑", "in_progress": "◐"}
        items = (each for each in todos if isinstance(each, dict))
        subject = "  ".join(
            f"{marks.get(str(each.get('status')), '☐')} {each.get('content')}" for each in items
        )
    if not isinstance(subject, str):
        subject = msgspec.json.encode(arguments).decode() if arguments else ""
    return shorten(f"{name} {subject}", LINE_WIDTH)


def mark_for(name: str) -> str:
    if name == "Skill":
        return "▶"
    return "◈" if name.startswith("mcp__") or "Mcp" in name else "■"


def describe_hook(event: events.HookFinished) -> str:
    outcome = {"ok": "", "blocked": " blocked", "failed": " failed"}[event.status]
    message = f": {event.message}" if event.message else ""
    return f"⚡ {event.event} {shorten(event.hook, 60)}{outcome}{message}"


def describe_compaction(event: events.Compacted) -> str:
    how = "Summarised the history" if event.method == "summary" else "Moved old tool results out"
    return f"{how}: from about {event.tokens_before} tokens to {event.tokens_after}."


def result_lines(output: str, is_error: bool, hint: str = "") -> list[str]:
    """A failure's cause, and a test run's outcome, are at the end."""
    lines = [shorten(line, LINE_WIDTH) for line in output.splitlines() if line.strip()]
    if len(lines) <= RESULT_LINES + 1:
        return lines
    head = 1 if is_error else 2
    more = f"… {counted(len(lines) - RESULT_LINES, 'more line')}{hint}"
    return [*lines[:head], more, *lines[head - RESULT_LINES :]]


class Trace:
    """Writes each event to a stream as it happens. Only a progress bar is ever redrawn."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._calls: dict[str, str] = {}
        self._last_shown: str | None = None
        self._model = ""
        self._progress = ("", -1)
        self._bar_is_open = False

    def line(self, text: str) -> None:
        end_of_bar = "\n" if self._bar_is_open else ""
        self._write(f"{end_of_bar}{printable(text)}\n")
        self._bar_is_open = False
        self._last_shown = None

    def show(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                facts = f"{event.provider}, {event.context_window} tokens, {event.tool_mode} tools"
                model = f"{event.model} ({facts})"
                if model != self._model:
                    self._model = model
                    self.line(f"· {model}, conversation {event.session_id}")
            case events.ToolStarted():
                self._calls[event.call_id] = describe_call(event.name, event.arguments)
                self.line(f"{mark_for(event.name)} {self._calls[event.call_id]}")
                self._last_shown = event.call_id
            case events.ToolFinished():
                call = self._calls.pop(event.call_id, event.name)
                if self._last_shown != event.call_id:  # Calls that ran side by side finish in any order.
                    self.line(f"↳ {call}")
                for line in result_lines(event.output, event.is_error):
                    self.line(f"  {line}")
            case events.Compacted():
                self.line(f"· {describe_compaction(event)}")
            case events.Notice() | events.HookFinished():
                running = self._last_shown
                self.line(f"· {event.text}" if isinstance(event, events.Notice) else describe_hook(event))
                self._last_shown = running
            case events.Retrying():
                self.line(f"· {event.reason.split('. ')[0].rstrip('.')}. Retrying in {event.seconds:g} s.")
            case events.Progress():
                self._show_progress(event)

    def _show_progress(self, event: events.Progress) -> None:
        """A bar that redraws on a terminal, and a line for each fifth elsewhere."""
        percent = 100 * event.done // max(event.total, 1)
        redraws = self._stream.isatty()
        stage = (event.label, percent if redraws else percent // 20)
        if stage == self._progress:
            return
        self._progress = stage
        filled = BAR_WIDTH * percent // 100
        bar = f"{event.label} {'█' * filled:░<{BAR_WIDTH}} {percent:3}% of {byte_size(event.total)}"
        self._bar_is_open = redraws and percent < 100
        start = "\r" if redraws else ""
        end = "" if self._bar_is_open else "\n"
        self._write(start + bar + end)

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
