"""`arreio -p`: one prompt, no questions, and an exit code that says how it went."""

import select
import signal
import sys
from collections.abc import Callable
from contextlib import closing

from arreio.api import Prompt, Session
from arreio.api.shapes import shape_from_flag
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_ERROR, ArreioError
from arreio.core.events import Result
from arreio.core.text import well_formed
from arreio.display.signals import on_signals
from arreio.headless.output import Output, OutputFormat

MAX_STDIN_BYTES = 10_000_000
SECONDS_BEFORE_STDIN_HINT = 2


def run_headless(
    make_session: Callable[[], Session],
    typed: str,
    is_resuming: bool,
    output_format: OutputFormat,
    schema: str | None,
) -> int:
    output = Output(output_format)
    exit_code = EXIT_ERROR
    try:
        shape = None if schema is None else shape_from_flag(schema)
        text = "\n\n".join(part for part in (typed, _piped_input()) if part.strip())
        if not text and not is_resuming:
            raise ArreioError('There is no prompt. Try: arreio -p "which dir am i in?"')
        # Piped text is data, so an @name in it attaches nothing.
        prompt, cancel = Prompt(text or "Go on from where you stopped.", typed, shape), Cancel()
        with (
            closing(make_session()) as session,
            on_signals(cancel.set, signal.SIGINT, signal.SIGTERM, signal.SIGHUP),
        ):
            for event in session.stream(prompt, cancel):
                if isinstance(event, Result):
                    exit_code = event.exit_code
                    for said in session.end("other"):  # Before the result, which must come last.
                        output.show(said)
                output.show(event)
    except ArreioError as error:
        output.show(Result("error", EXIT_ERROR, reason=well_formed(str(error))))
    return exit_code


def _piped_input() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if not select.select([sys.stdin], [], [], SECONDS_BEFORE_STDIN_HINT)[0]:
        print("· Waiting for piped input. If there is none, add </dev/null.", file=sys.stderr, flush=True)
    content = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
    if len(content) > MAX_STDIN_BYTES:
        raise ArreioError("The piped input is over 10 MB. Put it in a file and name the file instead.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ArreioError(
            f"The piped input is not UTF-8 (at byte {error.start}). Convert it with iconv."
        ) from error
    return text.replace("\r\n", "\n").strip("\n")
