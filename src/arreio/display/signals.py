"""Turning signals into an orderly stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_signals(stop: Callable[[], None], *numbers: signal.Signals) -> Iterator[None]:
    """The first signal calls `stop`. A second one raises `KeyboardInterrupt`."""
    has_fired = False

    def handle(*_: object) -> None:
        nonlocal has_fired
        if has_fired:
            raise KeyboardInterrupt
        has_fired = True
        stop()

    # Under nohup, a hang-up is meant to be ignored.
    wanted = [each for each in numbers if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handle) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
