"""Getting a model ready to run."""

import subprocess
import tempfile
from contextlib import ExitStack

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, Progress
from arreio.core.text import well_formed
from arreio.providers.embedded.helpers import python_module
from arreio.providers.embedded.store import StoredModel, is_local_model
from arreio.providers.wire import Embedding
from arreio.storage.proxies import proxy_fault


class Fetched(Struct, tag="fetched"):
    """The fetching process's last line, when the model is ready."""

    entry: StoredModel


class Failed(Struct, tag="failed"):
    """The fetching process's last line, when it is not."""

    message: str


def fetch(name: str | None, settings: Embedding, emit: Emit, cancel: Cancel) -> StoredModel:
    """Download and convert as needed. `None` asks for the best model for this machine."""
    if not (name and is_local_model(name)) and (fault := proxy_fault()):
        raise ArreioError(fault)
    command = python_module(
        "fetch_worker", msgspec.json.encode((name and well_formed(name), settings)).decode()
    )
    decode = msgspec.json.Decoder(Notice | Progress | Fetched | Failed).decode
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors) as worker,
        cancel.waking(worker.terminate),
        ExitStack() as leaving,
    ):
        leaving.callback(worker.terminate)  # However this ends, the download must not go on by itself.
        for line in worker.stdout or ():
            match decode(line) if line.startswith(b"{") and line.endswith(b"\n") else None:
                case Fetched(entry):
                    return entry
                case Failed(message):
                    raise ArreioError(message)
                case Notice() | Progress() as event:
                    emit(event)
        cancel.check()
        errors.seek(0)
        last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise ArreioError(f"Preparing the model failed: {last_words or 'the process was killed'}. Try again.")
