"""A build that outlives its terminal. The terminal only follows its output."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from arreio.core.errors import EXIT_ERROR, EXIT_INTERRUPTED, ArreioError
from arreio.display.safe import printable
from arreio.storage.files import open_private, try_lock

POLL_SECONDS = 0.1
LOG_TAIL_BYTES = 4000


def detach(folder: Path, work: Callable[[], int]) -> None:
    """The new process inherits the tree's lock. It holds `folder`/alive for as long as it runs."""
    folder.mkdir(exist_ok=True)
    for name in ("log", "report", "exit"):
        (folder / name).write_bytes(b"")
    with open_private(folder / "alive") as alive:
        while not try_lock(alive):
            time.sleep(POLL_SECONDS)
        sys.stdout.flush()
        if pid := os.fork():
            (folder / "pid").write_text(str(pid))
            return
        code = EXIT_ERROR
        try:
            os.setsid()
            for descriptor, path in enumerate((Path(os.devnull), folder / "report", folder / "log")):
                os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), descriptor)
            code = work()
        except KeyboardInterrupt:
            code = EXIT_INTERRUPTED
        except Exception as error:
            said = error if isinstance(error, ArreioError | OSError) else f"Internal error: {error!r}"
            print(printable(f"arreio: {said}"), file=sys.stderr)
        finally:
            with suppress(OSError):
                sys.stdout.flush()
                (folder / "exit").write_text(str(code))
            os._exit(code)


def is_running(folder: Path) -> bool:
    if not (folder / "alive").exists():
        return False
    with open_private(folder / "alive") as alive:
        return not try_lock(alive)


def follow(folder: Path) -> int:
    """Ctrl-C stops the build. Closing the terminal does not."""
    signal.signal(signal.SIGINT, lambda *_: os.kill(int((folder / "pid").read_text()), signal.SIGINT))
    with (folder / "log").open("rb") as log:
        if (size := os.fstat(log.fileno()).st_size) > LOG_TAIL_BYTES:
            log.seek(size - LOG_TAIL_BYTES)
            log.readline()
        while True:
            was_running = is_running(folder)
            sys.stderr.buffer.write(log.read())
            sys.stderr.buffer.flush()
            if not was_running:
                break
            time.sleep(POLL_SECONDS)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.buffer.write((folder / "report").read_bytes())
    if not (code := (folder / "exit").read_text()):
        raise ArreioError("The build's process was killed. Run the same command to go on.")
    return int(code)
