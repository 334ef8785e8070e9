"""The loop for dumb terminals and piped output: read a line, stream the run, repeat."""

import signal
import sys
from contextlib import suppress

from arreio.api.agent import Agent
from arreio.core import events
from arreio.core.errors import EXIT_OK
from arreio.display.safe import printable
from arreio.display.signals import on_signals
from arreio.display.trace import Trace
from arreio.terminal.questions import ask_for_approval, ask_for_decisions


def run_interactive(agent: Agent, prompt: str) -> int:
    with suppress(ImportError):
        import readline  # noqa: F401  Importing it gives `input` editing and history.
    trace = Trace(sys.stdout)
    trace.line("Arreio. Ctrl-C stops a run, and Ctrl-D or /exit leaves.")
    while True:
        if prompt.strip():
            _converse(agent, prompt, trace)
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


def _converse(agent: Agent, prompt: str, trace: Trace) -> None:
    result, has_asked = _run(agent, prompt, trace), False
    while result.status == "needs_review" and (choices := ask_for_decisions(agent, has_asked)):
        result, has_asked = _run(agent, choices, trace), True


def _run(agent: Agent, prompt: str, trace: Trace) -> events.Result:
    mid_line = False
    with on_signals(agent.interrupt, signal.SIGINT):
        for event in agent.stream(prompt):
            if isinstance(event, events.TextDelta):
                print(printable(event.text), end="", flush=True)
                mid_line = not event.text.endswith("\n")
            elif not isinstance(event, events.ThinkingDelta):
                print(end="\n" * mid_line)
                mid_line = False
                trace.show(event)
                if isinstance(event, events.ApprovalRequested):
                    ask_for_approval(agent, event)
                if isinstance(event, events.Result) and event.reason:
                    trace.line(f"· {event.reason}")
    assert isinstance(event, events.Result)
    return event
