"""The loop for dumb terminals and piped output: read a line, stream the run, repeat."""

import signal
import sys
from contextlib import suppress

from arreio.api import Prompt, Session
from arreio.core import events
from arreio.core.errors import EXIT_OK
from arreio.display.safe import printable
from arreio.display.signals import on_signals
from arreio.display.trace import Trace
from arreio.terminal.questions import ask_for_approval, ask_for_decisions, ask_the_question


def run_interactive(session: Session, prompt: str) -> int:
    with suppress(ImportError):
        import readline  # noqa: F401  Importing it gives `input` editing and history.
    trace = Trace(sys.stdout)
    trace.line("Arreio. Ctrl-C stops a run, and Ctrl-D or /exit leaves.")
    session.listen(trace.show)
    while True:
        if prompt.strip():
            _converse(session, prompt, trace)
        try:
            prompt = input("> ")
        except KeyboardInterrupt:
            prompt = ""
            print()
        except EOFError:
            print()
            return EXIT_OK
        if prompt.strip().lower() in ("/exit", "/quit"):
            return EXIT_OK


def _converse(session: Session, prompt: str, trace: Trace) -> None:
    result, has_asked = _run(session, prompt, trace), False
    while result.status == "needs_review" and (choices := ask_for_decisions(session, has_asked)):
        result, has_asked = _run(session, choices, trace), True


def _run(session: Session, prompt: str, trace: Trace) -> events.Result:
    mid_line = False
    with on_signals(session.interrupt, signal.SIGINT):
        for event in session.stream(Prompt(prompt, typed=prompt)):
            if isinstance(event, events.TextDelta):
                print(printable(event.text), end="", flush=True)
                mid_line = not event.text.endswith("\n")
            elif not isinstance(event, events.ThinkingDelta):
                if mid_line:
                    print()
                mid_line = False
                trace.show(event)
                if isinstance(event, events.ApprovalRequested):
                    ask_for_approval(session, event)
                if isinstance(event, events.QuestionAsked):
                    ask_the_question(session, event)
                if isinstance(event, events.Result) and event.reason:
                    trace.line(f"· {event.reason}")
    assert isinstance(event, events.Result)
    return event
