"""The real command in a real pseudo-terminal, read through a terminal emulator."""

import fcntl
import os
import pty
import select
import struct
import termios
from contextlib import suppress

import pyte

from harness import wait_until


class Terminal:
    def __init__(self, user, *arguments, columns=100, rows=30, env=None):
        self._ours, theirs = pty.openpty()
        self._screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.ByteStream(self._screen)
        self.raw = bytearray()
        self._text = None  # Kept until the screen changes, since rendering it on every poll is slow.
        self.resize(columns, rows)
        self.process = user.start(
            *arguments,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env={"TERM": "xterm-256color"} | (env or {}),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def resize(self, columns, rows=30):
        self._screen.resize(rows, columns)
        self._text = None
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def read(self, seconds=0):
        with suppress(OSError):
            while select.select([self._ours], [], [], seconds)[0] and (block := os.read(self._ours, 65536)):
                self.raw += block
                self._stream.feed(block)
                self._text = None
                seconds = 0

    @property
    def text(self):
        """The scrollback and the screen."""
        self.read()
        if self._text is None:
            self._text = self._render()
        return self._text

    def _render(self):
        scrolled = [
            "".join(row[at].data for at in range(self._screen.columns)) for row in self._screen.history.top
        ]
        return "\n".join(line.rstrip() for line in [*scrolled, *self._screen.display]).rstrip()

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def shows(self, text):
        try:
            wait_until(lambda: text in self.text)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in:\n{self.text}") from None

    def idle(self):
        wait_until(lambda: " · window " in self.text and "Esc stops" not in self.text)

    def enter(self, line, then):
        self.type(f"{line}\r")
        self.shows(then)

    def exit_code(self):
        def has_exited():
            self.read()  # A full buffer would block the process.
            return self.process.poll() is not None

        wait_until(has_exited)
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
