"""Redrawing after a resize. Most terminals then wrap again what is on the screen, which moves the top row."""

# ruff: noqa: SLF001  prompt_toolkit has no public way to say where its drawing begins.

import os
from typing import TypeVar

from prompt_toolkit.application import Application
from prompt_toolkit.output import Output

T = TypeVar("T")


def erase_in_place(output: Output) -> None:
    """tmux takes erasing from the top left corner for a clear, and keeps what was there in its scrollback."""
    output.erase_down = lambda: output.write_raw("\x1b[K\x1b[C\x1b[J\r")  # type: ignore[method-assign]


class ReflowingApplication(Application[T]):
    """prompt_toolkit erases as many rows as it drew. This also erases those that wrapping added."""

    def _on_resize(self) -> None:
        # One resize is reported by a signal and again by polling, when the next may be under way.
        if self.renderer._last_size != self.output.get_size():
            self._allow_for_wrapping()
            super()._on_resize()

    def _redraw(self, render_as_done: bool = False) -> None:
        """A redraw may come before the signal does."""
        last = self.renderer._last_size
        if self._is_running and last and last.columns != self.output.get_size().columns:
            self._allow_for_wrapping()
            self.renderer.erase(leave_alternate_screen=False)
        super()._redraw(render_as_done)

    def _allow_for_wrapping(self) -> None:
        renderer, columns = self.renderer, max(self.output.get_size().columns, 1)
        cuts_lines = "XTERM_VERSION" in os.environ or os.environ.get("TERM") == "linux"
        if (screen := renderer._last_screen) and not cuts_lines:
            cursor = renderer._cursor_pos
            widths = (
                max((at for at, cell in screen.data_buffer[row].items() if cell.char != " "), default=0)
                for row in range(cursor.y)
            )
            added = sum(width // columns for width in widths) + cursor.x // columns
            renderer._cursor_pos = cursor._replace(y=cursor.y + added)
