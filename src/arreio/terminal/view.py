"""A run's events as finished output for the scrollback, and a small live area below it."""

import time
from collections import deque
from collections.abc import Callable

from rich.console import RenderableType
from rich.text import Text

from arreio.api import USERS_CALL
from arreio.core import events
from arreio.core.text import byte_size, counted
from arreio.display.trace import describe_call, describe_compaction, describe_hook, mark_for, result_lines
from arreio.terminal.blocks import Blocks
from arreio.terminal.render import Gutter, diff_lines, markdown, one_line, plain, remark, to_ansi
from arreio.terminal.status import StatusLine

MAX_DIFF_LINES = 30
RESULTS_KEPT = 50
LIVE_OUTPUT_LINES = 5
LIVE_THINKING_CHARACTERS = 300

_MARK_STYLES = {"■": "green", "◈": "magenta", "▶": "blue"}


def call_line(name: str, description: str, is_error: bool = False) -> Text:
    mark = mark_for(name)
    style = "red" if is_error else _MARK_STYLES[mark]
    return one_line((f"{mark} ", style), (name, "bold"), (description.removeprefix(name), ""))


class View:
    """Draws a turn's events.

    They arrive on one thread and `live` is called on another, so it reads only finished values.
    """

    def __init__(self, status: StatusLine, show: Callable[..., None]) -> None:
        self.is_unfolded = False
        self._status = status
        self._show = show
        self._blocks = Blocks()
        self._tail = ""
        self._thinking: list[str] = []
        self._thinking_tail = ""
        self._last_thought = ""
        self._running: dict[str, Text] = {}
        self._descriptions: dict[str, str] = {}
        self._output = ""
        self._writing_since = 0.0
        self._has_written = False
        self._results: deque[tuple[Text, events.ToolFinished]] = deque(maxlen=RESULTS_KEPT)
        self._expanded = 0
        self._drawn: tuple[object, str] = (None, "")

    def live(self, width: int, height: int) -> str:
        state = (self._thinking_tail, self._tail, tuple(self._running), self._output, width, height)
        if state != self._drawn[0]:
            parts: list[RenderableType] = []
            parts += [plain(f"∴ {self._thinking_tail}", "dim italic")] if self._thinking_tail else []
            parts += [markdown(self._tail)] if self._tail else []
            parts += list(self._running.values())
            lines = deque(self._output.replace("\r", "\n").splitlines(), LIVE_OUTPUT_LINES)
            parts += [one_line((f"  {line}", "dim")) for line in lines]
            self._drawn = state, "\n".join(to_ansi(parts, width).splitlines()[-height:])
        return self._drawn[1]

    def expand(self) -> None:
        """The last result, and with each further call the one before."""
        if self._expanded >= len(self._results):
            self._show(remark("There is no earlier result to show."))
            return
        self._expanded += 1
        heading, event = self._results[-self._expanded]
        self._show(heading, Gutter(diff_lines(event.diff)[2:] if event.diff else [plain(event.output)], "  "))

    def toggle_thinking(self) -> None:
        self.is_unfolded = not self.is_unfolded
        if self.is_unfolded and self._last_thought:
            self._show(Gutter([plain(self._last_thought, "dim italic")], "∴ "))
        else:
            self._show(remark(f"Thinking is now {'unfolded' if self.is_unfolded else 'folded'}."))

    def take(self, event: events.Event) -> None:
        status = self._status
        match event:
            case events.StepStarted():
                status.doing("reading the prompt")
            case events.ReplyStarted():
                self._writing_since = time.monotonic()
                status.doing("writing")
            case events.ThinkingDelta(text):
                self._thinking.append(text)
                self._thinking_tail = (self._thinking_tail + text.replace("\n", " "))[
                    -LIVE_THINKING_CHARACTERS:
                ]
            case events.TextDelta(text):
                self._end_thinking()
                self._commit(self._blocks.add(text))
            case events.ReplyFinished():
                self._end_reply()
                status.note_usage(event.usage, time.monotonic() - self._writing_since)
            case events.Retrying():
                self._end_reply()
                self._show(remark(f"{event.reason} Trying again in {event.seconds:g} s.", "yellow"))
            case events.ToolStarted():
                self._descriptions[event.call_id] = description = describe_call(event.name, event.arguments)
                self._running = self._running | {event.call_id: call_line(event.name, description)}
                status.doing(f"running {event.name}")
            case events.ToolProgress():
                self._output = (self._output + event.text)[-2000:]
            case events.ToolFinished():
                self._finish_call(event)
            case events.HookFinished():
                self._show(plain(describe_hook(event), "dim" if event.status == "ok" else "yellow"))
            case events.Compacted():
                self._show(remark(describe_compaction(event)))
            case events.Notice():
                self._show(remark(event.text))
            case events.Progress():
                share = event.done / max(event.total, 1)
                status.activity = f"{event.label.lower()} {share:.0%} of {byte_size(event.total)}"
            case events.Result():
                status.note_turn(event.usage)
                self._end_reply()
                self._running, self._output = {}, ""
                if event.reason:
                    self._show(remark(event.reason, "red" if event.status == "error" else "yellow"))

    def _commit(self, blocks: list[tuple[str, bool]]) -> None:
        self._tail = self._blocks.tail
        for block, is_continued in blocks:
            gap = [Text()] if self._has_written and not is_continued else []
            self._show(*gap, markdown(block))
            self._has_written = True

    def _end_thinking(self) -> None:
        if thought := "".join(self._thinking).strip():
            self._last_thought, self._thinking_tail = thought, ""
            folded = plain(f"∴ Thought for {counted(len(thought.split()), 'word')} (Ctrl-T unfolds)", "dim")
            self._show(Gutter([plain(thought, "dim italic")], "∴ ") if self.is_unfolded else folded)
        self._thinking, self._thinking_tail = [], ""

    def _end_reply(self) -> None:
        self._end_thinking()
        self._commit(self._blocks.finish())
        self._has_written = False

    def _finish_call(self, event: events.ToolFinished) -> None:
        self._running = {key: line for key, line in self._running.items() if key != event.call_id}
        self._output = ""
        heading = call_line(event.name, self._descriptions.pop(event.call_id, event.name), event.is_error)
        self._results.append((heading, event))
        self._expanded = 0
        if event.diff:
            lines = diff_lines(event.diff)[2:]
            if len(lines) > MAX_DIFF_LINES:
                lines[MAX_DIFF_LINES:] = [
                    plain(f"… {len(lines) - MAX_DIFF_LINES} more lines (Ctrl-O shows all)", "dim")
                ]
            self._show(heading, Gutter(lines, "  "))
        elif event.call_id == USERS_CALL:  # They ran it in order to read it.
            self._show(heading, Gutter([plain(event.output)], "  "))
        else:
            shown = result_lines(event.output, event.is_error, " (Ctrl-O shows all)")
            self._show(heading, *(one_line((f"  {line}", "dim")) for line in shown))
