"""The entry point. It imports only the chosen command, and no failure leaves it as a traceback."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from arreio.commands import COMMANDS
from arreio.core.errors import EXIT_ERROR, EXIT_INTERRUPTED, ArreioError
from arreio.display.safe import printable

OBJECTS_BETWEEN_COLLECTIONS = 60_000
"""At Python's 700, start-up is spent looking for garbage among imports, which hold none."""


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = words.pop(0) if words and words[0] in COMMANDS else "chat"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        exit_code: int = import_module(f"arreio.commands.{command}").main(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        for descriptor in (1, 2):  # Or the flush at exit fails too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return EXIT_ERROR
    except (ArreioError, OSError) as error:
        return _fail(str(error))
    except Exception as error:
        if os.environ.get("ARREIO_DEBUG"):
            raise
        return _fail(f"Internal error: {error!r}. Please report it; ARREIO_DEBUG=1 shows where it is.")
    return exit_code


def _fail(message: str) -> int:
    print(f"arreio: {printable(message)}", file=sys.stderr)
    return EXIT_ERROR
