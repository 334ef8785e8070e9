"""The output formats. The answer goes to stdout and the trace to stderr."""

import sys
from typing import Literal

import msgspec

from arreio.core import events
from arreio.core.money import dollars
from arreio.display.safe import printable
from arreio.display.trace import Trace
from arreio.headless.claude_messages import ClaudeMessages

OutputFormat = Literal["text", "json", "stream-json", "claude-stream-json"]


class Output:
    """Writes a turn's events in one of the formats."""

    def __init__(self, output_format: OutputFormat, has_partials: bool = False) -> None:
        self.claudes = ClaudeMessages(has_partials)
        self._format = output_format
        self._trace = Trace(sys.stderr)

    def show(self, event: events.Event) -> None:
        self.claudes.follow(event)
        if self._format == "stream-json":
            self._print(event)
        elif self._format == "claude-stream-json":
            for message in self.claudes.messages(event):
                _print_json(message)
            if isinstance(event, events.Notice | events.HookFinished):
                self._trace.show(event)
        elif isinstance(event, events.ReplyFinished) and event.has_calls and event.text.strip():
            self._trace.line(event.text.strip())
        else:
            self._trace.show(event)
        if isinstance(event, events.Result):
            self._finish(event)

    def _finish(self, result: events.Result) -> None:
        if self._format == "json":
            self._print(result)
        elif self._format == "text" and result.answer.strip():
            print(printable(result.answer.rstrip().lstrip("\n")), flush=True)
        if result.usage.cost_usd is not msgspec.UNSET and "stream" not in self._format:
            tokens = f"{result.usage.input_tokens} tokens in, {result.usage.output_tokens} out"
            self._trace.line(f"· {tokens}, {dollars(result.usage.cost_usd)}")
        if result.reason:
            can_resume = result.session_id and result.status != "error"
            resume = f" To go on: arreio -r {result.session_id}" if can_resume else ""
            self._trace.line(f"arreio: {result.reason}{resume}")

    def _print(self, event: events.Event) -> None:
        if isinstance(event, events.Result):
            _print_json(msgspec.to_builtins(event) | self.claudes.result_fields(event))
        else:
            _print_json(event)


def _print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()
