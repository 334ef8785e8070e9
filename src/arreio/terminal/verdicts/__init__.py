"""The review of a verdict report: one entry at a time, and one key for each decision."""

import os
import shlex
import sys
from collections.abc import Iterator

from prompt_toolkit import Application
from prompt_toolkit.formatted_text import AnyFormattedText
from prompt_toolkit.input import create_input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.styles import Style

from arreio.core.errors import EXIT_DECIDE, EXIT_ERROR, EXIT_OK, ArreioError
from arreio.core.verdicts import Report
from arreio.display.verdicts import one_line, print_errors, print_report
from arreio.terminal.verdicts.card import STYLE, card
from arreio.terminal.verdicts.walk import Walk


def require_terminal() -> None:
    if not sys.stdout.isatty():
        raise ArreioError("A review needs a terminal. Without one, leave out --review.")


def review(report: Report, is_trusted: bool = True) -> int:
    """A report that is not trusted has its command shown before anything runs it."""
    walk = Walk(report)
    if walk.entries:
        _Screen(walk, "" if is_trusted else shlex.join(report.decide)).run()
        left = len(walk.entries) - len(walk.decided)
        print(f"{len(walk.decided)} decided and saved, {left} still open.")
    elif any(entry.is_open for entry in report.entries):
        print("You have kept every entry that this report has open.")
    else:
        print_report(report, sys.stdout)
    print_errors(report)
    return EXIT_ERROR if report.errors else EXIT_DECIDE if len(walk.decided) < len(walk.entries) else EXIT_OK


class _Screen:
    """Turns keys into the walk's steps."""

    def __init__(self, walk: Walk, unapproved_command: str) -> None:
        self._walk = walk
        self._unapproved = unapproved_command
        self._problem = ""
        bindings = KeyBindings()
        # The library has bindings of its own for the named keys, which would beat `<any>`.
        for key in ("<any>", "c-c", "c-d", "c-m", "escape", "up", "down", "left", "right"):
            bindings.add(key, eager=key == "escape")(self._on_key)
        self._application: Application[None] = Application(
            Layout(Window(FormattedTextControl(self._draw, show_cursor=False), wrap_lines=True)),
            Style.from_dict({} if os.environ.get("NO_COLOR") else STYLE),
            key_bindings=bindings,
            erase_when_done=True,
            input=create_input(always_prefer_tty=True),
        )

    def run(self) -> None:
        self._application.run()

    def _draw(self) -> AnyFormattedText:
        if self._unapproved:
            command = one_line(self._unapproved)
            return f"This report saves each decision by running:\n\n  {command}\n\ny allow it   q quit"
        return card(self._walk, self._problem)

    def _on_key(self, event: KeyPressEvent) -> None:
        key = event.key_sequence[0].key
        if event.app.is_done:
            return
        if key == "c-c":
            event.app.exit(exception=KeyboardInterrupt)
        elif key in ("q", "escape", "c-d"):
            event.app.exit()
        elif self._unapproved:
            self._unapproved = "" if key == "y" else self._unapproved
        else:
            try:
                self._problem = ""
                self._act(key)
            except (ArreioError, OSError) as error:
                self._problem = str(error)

    def _act(self, key: str) -> None:
        walk, choices = self._walk, self._walk.choices
        if key in ("b", "left"):
            walk.back()
        elif walk.is_at_end:
            if key == "c-m":
                self._application.exit()
        elif key in ("s", "right"):
            walk.skip()
        elif key in ("k", "K"):
            self._show_progress(walk.choose(None, for_all=key == "K"))
        elif key in ("up", "down") and choices:
            walk.selected = (walk.selected + (1 if key == "down" else -1)) % len(choices)
        elif key in ("c-m", "a") and choices:
            self._show_progress(walk.choose(choices[walk.selected], for_all=key == "a"))
        elif key in map(str, range(1, len(choices) + 1)):
            self._show_progress(walk.choose(choices[int(key) - 1]))

    def _show_progress(self, steps: Iterator[None]) -> None:
        """Keys wait their turn meanwhile, so each applies to the entry that it was meant for."""
        application = self._application
        for _ in steps:
            application.render_counter += 1
            application.renderer.render(application, application.layout)
