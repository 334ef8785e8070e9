"""How quickly the terminal starts, draws and stops. Exits 1 if a budget is missed.

python benchmarks/interactive.py          # with a scripted model
python benchmarks/interactive.py MODEL    # also the gain from a warm start, with that embedded model
"""

import re
import statistics
import sys
import time

from report import report

from arreio.core.events import TextDelta
from arreio.terminal.render import to_ansi
from arreio.terminal.status import StatusLine
from arreio.terminal.view import View
from harness import hub_environment
from scripted import Reply, ScriptedServer, bash
from terminal import Terminal

SHAPES = {
    "prose": "Some **bold** words, with `code` in a sentence that goes on for a while.\n\n",
    "one paragraph": "word after word with no break at all ",
    "one code block": "value = compute(first, second)  # a comment\n",
}


def seconds_until(terminal, is_there):
    started = time.perf_counter()
    while not is_there():
        terminal.read(0.005)
        assert time.perf_counter() - started < 300, terminal.text
    return time.perf_counter() - started


def start_up(user, server):
    """Until the prompt is drawn and has echoed a key."""
    terminal = Terminal(user, *server.flags)
    seconds = seconds_until(terminal, lambda: b"starting" in terminal.raw)
    terminal.type("§")
    seconds += seconds_until(terminal, lambda: "§".encode() in terminal.raw)
    terminal.close()
    return seconds


def stopping(user, server, reply, sign):
    server.script = [reply]
    terminal = Terminal(user, *server.flags, "go")
    terminal.shows(sign)
    terminal.type("\x1b")
    seconds = seconds_until(terminal, lambda: b"Interrupted." in terminal.raw)
    terminal.close()
    return seconds


def drawing(shape, piece):
    """The time for the last fifth of a 100 kB answer over that for the second, redrawing at every piece."""
    view = View(StatusLine(), lambda *parts: to_ansi(parts, 100))
    view.take(TextDelta("```python\n" if "code" in shape else ""))
    fifths = []
    for _ in range(5):
        started = time.process_time()
        for _ in range(20_000 // len(piece)):
            view.take(TextDelta(piece))
            view.live(100, 30)
        fifths.append(time.process_time() - started)
    return fifths[-1] / fifths[1]


def first_word(user, model, warm):
    """From Enter to the model's first token, with the model loaded and the cache otherwise empty."""
    user.run("models", "stop")
    user.settings(warmStart=warm)
    terminal = Terminal(user, "--model", model, env=hub_environment())
    seconds_until(terminal, lambda: "· window" in terminal.text and "Esc stops" not in terminal.text)
    terminal.type("which dir am i in?\r")
    seconds = seconds_until(terminal, lambda: re.search("writing|■", terminal.text))
    terminal.close()
    return seconds


def measure(user):
    server = ScriptedServer()
    user.settings(warmStart=False)
    yield (
        "ms until the prompt takes a key",
        1000 * statistics.median(start_up(user, server) for _ in range(9)),
        400,
    )
    yield "seconds for Esc to stop the model", stopping(user, server, Reply("Begun", hang=True), "Begun"), 1
    stubborn = bash("trap '' TERM; echo be''gun; sleep 300")
    yield "seconds for Esc to stop a command that ignores TERM", stopping(user, server, stubborn, "begun"), 1
    for shape, piece in SHAPES.items():
        yield f"drawing {shape}: late over early", drawing(shape, piece), 1.5
    for model in sys.argv[1:]:
        cold, warm = first_word(user, model, False), first_word(user, model, True)
        yield "seconds to the first token, cold", cold, None
        yield "  over the same after a warm start", cold / warm, None


if __name__ == "__main__":
    report(measure)
