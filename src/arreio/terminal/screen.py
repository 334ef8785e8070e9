"""The inline screen: scrollback above, then a live area, the input and the status line.

It knows nothing of the agent. Its methods without an underscore may be called from any thread.
"""

import os
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue

from prompt_toolkit.buffer import Buffer, CompletionState
from prompt_toolkit.completion import Completion, ThreadedCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import AnyContainer, ConditionalContainer, HSplit, Layout, Window
from prompt_toolkit.layout.controls import BufferControl, FormattedTextControl
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.output import create_output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

from arreio.display.safe import printable
from arreio.storage.files import open_private
from arreio.storage.folders import make_private, state_folder
from arreio.terminal.completion import Completions
from arreio.terminal.reflow import ReflowingApplication, erase_in_place
from arreio.terminal.status import StatusLine

_STYLE = {
    "prompt": "bold ansicyan",
    "question": "bold ansiyellow",
    "quiet": "ansibrightblack",
    "completion-menu": "bg:default fg:default",
    "completion-menu.completion": "bg:default fg:default",
    "completion-menu.completion.current": "bg:default fg:ansicyan reverse",
    "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
    "completion-menu.meta.completion.current": "bg:default fg:ansicyan",
}


class Screen:
    """Owns the terminal through prompt_toolkit: it reads the keys, and does all the drawing."""

    def __init__(self) -> None:
        self.status = StatusLine()
        self.completions = Completions()
        self.lines: SimpleQueue[str | None] = SimpleQueue()
        """What the user has entered. `None` means that the screen has closed."""
        self.live: Callable[[int, int], str] = lambda width, height: ""
        self.steer: Callable[[str], bool] = lambda text: False
        self.actions: dict[str, Callable[[], object]] = {}
        """For the keys that mean something to the agent, such as interrupt and mode."""
        self._question = ""
        self._answers: SimpleQueue[str | None] = SimpleQueue()
        self._draft = Document()
        self._unprinted: list[str] = []
        self._lock = threading.Lock()
        self._is_closed = False
        self._is_editing = False
        history = make_private(state_folder()) / "history"
        open_private(history).close()
        self._buffer = Buffer(
            history=FileHistory(history),
            completer=ThreadedCompleter(self.completions),
            complete_while_typing=True,
            tempfile_suffix=".md",
        )
        output = create_output()
        output.enable_cpr = False  # type: ignore[attr-defined]  # Nothing here needs the cursor's row.
        erase_in_place(output)
        self._app: ReflowingApplication[int] = ReflowingApplication(
            self._layout(),
            Style.from_dict({} if os.environ.get("NO_COLOR") else _STYLE),
            key_bindings=self._keys(),
            erase_when_done=True,
            min_redraw_interval=0.03,
            refresh_interval=0.2,
            output=output,
        )
        # Esc must not wait long to see whether it begins another key.
        self._app.ttimeoutlen, self._app.timeoutlen = 0.05, 0.15

    @property
    def width(self) -> int:
        return self._app.output.get_size().columns

    def run(self, once_drawn: Callable[[], None]) -> int:
        waiting = [once_drawn]
        self._app.after_render += lambda _: waiting.pop()() if waiting else None
        try:
            return self._app.run(set_exception_handler=False)
        finally:
            self._is_closed = True
            self._answers.put(None)
            self.lines.put(None)
            self._print()

    def close(self, exit_code: int) -> None:
        self._soon(lambda: None if self._app.is_done else self._app.exit(result=exit_code))

    def write(self, styled: str) -> None:
        """Add to the scrollback. Many writes between two redraws cost one."""
        with self._lock:
            self._unprinted.append(styled)
            is_first = len(self._unprinted) == 1
        if self._is_closed:
            self._print()
        elif is_first:
            self._soon(self._print)

    def redraw(self) -> None:
        self._app.invalidate()

    def ask(self, question: str, choices: Sequence[str] = ()) -> str | None:
        """Waits for a line, or `None` for Esc. What was being typed is set aside, so it cannot answer."""

        def begin() -> None:
            self._print()
            self._question, self._draft, self.completions.choices = (
                printable(question),
                self._buffer.document,
                choices,
            )
            self._buffer.reset()
            if choices:
                self._buffer.complete_state = CompletionState(
                    Document(), [Completion(each) for each in choices]
                )
            self.redraw()

        self._soon(begin)
        return None if self._is_closed else self._answers.get()

    def offer(self, text: str) -> None:
        """Put text in the input, unsent."""
        self._soon(lambda: self._buffer.insert_text(text))

    def _soon(self, action: Callable[[], object]) -> None:
        with suppress(RuntimeError):
            if self._app.loop and not self._is_closed:
                self._app.loop.call_soon_threadsafe(action, context=self._app.context)

    def _print(self) -> None:
        if self._is_editing and not self._is_closed:
            return
        with self._lock:
            text, self._unprinted = "".join(self._unprinted), []
            if text:
                if not self._is_closed:
                    self._app.renderer.erase()
                self._app.output.write_raw(text)
                self._app.output.flush()
        self.redraw()

    def _layout(self) -> Layout:
        def row(text: Callable[[], str], style: str) -> ConditionalContainer:
            window = Window(
                # The text has the style. A styled window is padded, and would wrap on a resize.
                FormattedTextControl(lambda: [(style, printable(text()))]),
                wrap_lines=True,
                dont_extend_height=True,
            )
            return ConditionalContainer(window, Condition(lambda: bool(text())))

        def live() -> str:
            return (
                "" if self._question else self.live(self.width, max(self._app.output.get_size().rows - 8, 1))
            )

        def prefix(line: int, wrap: int) -> StyleAndTextTuples:
            return [("class:prompt", "  " if line or wrap else "> ")]

        search = SearchToolbar(ignore_case=True, backward_search_prompt="search history: ")
        control = BufferControl(self._buffer, search_buffer_control=search.control, preview_search=True)
        typing = Window(control, wrap_lines=True, dont_extend_height=True, get_line_prefix=prefix)
        status = self.status
        rows: list[AnyContainer] = [
            ConditionalContainer(
                Window(FormattedTextControl(lambda: ANSI(live())), dont_extend_height=True),
                Condition(lambda: bool(live())),
            ),
            row(
                lambda: status.activity_line() if status.activity and not self._question else "",
                "class:quiet",
            ),
            Window(height=1),
            row(lambda: self._question, "class:question"),
            typing,
            search,
            CompletionsMenu(max_height=8),
            ConditionalContainer(
                Window(FormattedTextControl(lambda: ANSI(status.users_own)), dont_extend_height=True),
                Condition(lambda: bool(status.users_own)),
            ),
            row(lambda: status.line(self.width), "class:quiet"),
        ]
        return Layout(HSplit(rows), typing)

    def _answer(self, text: str | None) -> None:
        self.write(printable(f"  → {' '.join((text or 'Esc').split())}\n"))
        self._question, self.completions.choices = "", None
        self._buffer.reset(self._draft)
        self._answers.put(text)

    def _enter(self, event: KeyPressEvent) -> None:
        buffer = self._buffer
        text = buffer.text.strip()
        if self._question:
            if text:
                self._answer(text)
        elif buffer.complete_state and buffer.complete_state.current_completion and not text.startswith("/"):
            buffer.insert_text(" ")
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.newline(copy_margin=False)
        elif text:
            buffer.reset(append_to_history=True)
            if not self.steer(text):
                self.lines.put(text)

    def _stop(self, event: KeyPressEvent) -> None:
        is_escape = event.key_sequence[0].key == Keys.Escape
        if self._question:
            self._answer(None)
        elif is_escape and self._buffer.complete_state:
            self._buffer.cancel_completion()
        elif self.status.activity and (
            is_escape or self.status.activity != "warming the cache" or not self._buffer.text
        ):
            self._act("interrupt")
        elif not is_escape:
            if not self._buffer.text:
                self.write("· Ctrl-D or /exit leaves.\n")
            self._buffer.reset()

    def _act(self, name: str) -> None:
        if action := self.actions.get(name):
            action()

    def _end_of_input(self, event: KeyPressEvent) -> None:
        if self._question or "end of input" not in self.actions:
            event.app.exit(result=0)
        else:
            self._act("end of input")

    def _edit(self, event: KeyPressEvent) -> None:
        def resume(_: object) -> None:
            self._is_editing = False
            self._print()

        self._is_editing = True
        self._buffer.open_in_editor().add_done_callback(resume)

    def _paste(self, event: KeyPressEvent) -> None:
        """A paste is never sent by itself, and carries no control character."""
        event.current_buffer.insert_text(
            re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", re.sub(r"\r\n?", "\n", event.data))
        )

    def _keys(self) -> KeyBindings:
        keys, typing = KeyBindings(), ~is_searching
        is_empty = Condition(lambda: not self._buffer.text)
        keys.add("enter", filter=typing)(self._enter)
        for newline in (("c-j",), ("escape", "enter")):
            keys.add(*newline, filter=typing)(lambda event: self._buffer.newline(copy_margin=False))
        for stop in ("escape", "c-c", Keys.SIGINT):
            keys.add(stop, filter=typing)(self._stop)
        for edit in (("c-g",), ("c-x", "c-e")):
            keys.add(*edit, filter=typing)(self._edit)
        keys.add("c-d", filter=typing & is_empty)(self._end_of_input)
        keys.add("c-o")(lambda event: self._act("expand"))
        keys.add("c-t")(lambda event: self._act("thinking"))
        keys.add("s-tab", filter=Condition(lambda: not self._buffer.complete_state))(
            lambda event: self._act("mode")
        )
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        keys.add(Keys.BracketedPaste)(self._paste)
        return keys
