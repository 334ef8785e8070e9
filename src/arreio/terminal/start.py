"""Starting the terminal. The prompt is drawn first, and the agent loads behind it."""

import signal
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from arreio.core.errors import EXIT_ERROR, EXIT_INTERRUPTED
from arreio.core.version import __version__
from arreio.terminal.screen import Screen

if TYPE_CHECKING:
    from arreio.api import Session

SECONDS_TO_CLOSE = 10


def run_terminal(make_session: "Callable[..., Session]", prompt: str) -> int:
    print(f"\x1b[1mArreio {__version__}\x1b[0m  \x1b[2m/help lists commands and keys\x1b[0m", flush=True)
    screen = Screen()
    failures: list[BaseException] = []

    def work() -> None:
        try:
            from arreio.terminal.controller import Controller

            Controller(screen, make_session).serve()
        except BaseException as error:
            failures.append(error)
            screen.close(EXIT_ERROR)

    if prompt.strip():
        screen.lines.put(prompt)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: screen.close(EXIT_INTERRUPTED))
    worker = threading.Thread(target=work, daemon=True)
    try:
        exit_code = screen.run(worker.start)
    except EOFError:  # The terminal itself has gone.
        exit_code = EXIT_INTERRUPTED
    finally:
        if leave := screen.actions.get("leave"):
            leave()
        if worker.is_alive():
            worker.join(SECONDS_TO_CLOSE)
    if failures:
        raise failures[0]
    return exit_code
