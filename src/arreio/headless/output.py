"""The three output formats. The answer goes to stdout and the trace to stderr."""

import sys
from typing import Literal

import msgspec

from arreio.core import events
from arreio.core.money import dollars
from arreio.display.safe import printable
from arreio.display.trace import Trace

OutputFormat = Literal["text", "json", "stream-json"]


class Output:
    """Writes a turn's events in one of the formats."""

    def __init__(self, output_format: OutputFormat) -> None:
        self._format = output_format
        self._trace = Trace(sys.stderr)

    def show(self, event: events.Event) -> None:
        if self._format == "stream-json":
            _print_json(event)
        elif isinstance(event, events.ReplyFinished) and event.has_calls and event.text.strip():
            self._trace.line(event.text.strip())
        else:
            self._trace.show(event)
        if isinstance(event, events.Result):
            self._finish(event)

    def _finish(self, result: events.Result) -> None:
        if self._format == "json":
            _print_json(result)
        elif self._format == "text" and result.answer.strip():
            print(printable(result.answer.rstrip().lstrip("\n")), flush=True)
        if result.usage.cost_usd is not msgspec.UNSET and self._format != "stream-json":
            tokens = f"{result.usage.input_tokens} tokens in, {result.usage.output_tokens} out"
            self._trace.line(f"· {tokens}, {dollars(result.usage.cost_usd)}")
        if result.reason:
            can_resume = result.session_id and result.status != "error"
            resume = f" To go on: arreio -r {result.session_id}" if can_resume else ""
            self._trace.line(f"arreio: {result.reason}{resume}")


def _print_json(event: events.Event) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
    sys.stdout.buffer.flush()
