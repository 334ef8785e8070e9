"""`arreio -p`: one prompt, no questions, and an exit code that says how it went."""

import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing

import msgspec

from arreio.api import Prompt, Session
from arreio.api.shapes import shape_from_flag
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_ERROR, EXIT_INTERRUPTED, ArreioError
from arreio.core.events import Result
from arreio.core.text import well_formed
from arreio.display.signals import on_signals
from arreio.headless.output import Output

MAX_STDIN_BYTES = 10_000_000
SECONDS_BEFORE_STDIN_HINT = 2


def run_headless(
    make_session: Callable[[], Session],
    typed: str,
    is_resuming: bool,
    output: Output,
    schema: str | None,
    reads_messages: bool,
) -> int:
    """With `reads_messages`, each line of stdin is a prompt, in Claude Code's format."""
    exit_code, cancel = EXIT_ERROR, Cancel()
    try:
        shape = None if schema is None else shape_from_flag(schema)
        # Piped text is data, so an @name in it attaches nothing.
        prompts = (
            (Prompt(each, "", shape) for each in _messages())
            if reads_messages
            else [Prompt(_text(typed, is_resuming), typed, shape)]
        )
        with closing(make_session()) as session:
            output.claudes.session = session
            for prompt in prompts:
                with on_signals(cancel.set, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    for event in session.stream(prompt, cancel):
                        if isinstance(event, Result):
                            exit_code = event.exit_code
                            # Before the result, which must come last.
                            for said in () if reads_messages else session.end("other"):
                                output.show(said)
                        output.show(event)
                if exit_code == EXIT_INTERRUPTED:
                    break
                cancel = Cancel()
    except ArreioError as error:
        exit_code = EXIT_ERROR
        output.show(Result("error", EXIT_ERROR, reason=well_formed(str(error))))
    return exit_code


def _text(typed: str, is_resuming: bool) -> str:
    text = "\n\n".join(part for part in (typed, _piped_input()) if part.strip())
    if not text and not is_resuming:
        raise ArreioError('There is no prompt. Try: arreio -p "which dir am i in?"')
    return text or "Go on from where you stopped."


def _messages() -> Iterator[str]:
    has_any = False
    while line := sys.stdin.buffer.readline(MAX_STDIN_BYTES):
        if not line.strip():
            continue
        try:
            content = msgspec.json.decode(line.decode("utf-8-sig"))["message"]["content"]
            text = content if isinstance(content, str) else "\n\n".join(each["text"] for each in content)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            shape = '{"type": "user", "message": {"role": "user", "content": "…"}}'
            raise ArreioError(
                f"Each line of the input must be up to 10 MB of {shape}, with text only."
            ) from error
        has_any = True
        yield text
    if not has_any:
        raise ArreioError("There is no message on stdin, where --input-format stream-json expects them.")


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
