"""Getting a model ready to run."""

import subprocess
import sys
import tempfile
from importlib.util import find_spec

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, Progress
from arreio.providers.embedded.store import StoredModel


class Fetched(Struct, tag="fetched"):
    """The fetching process's last line, when the model is ready."""

    entry: StoredModel


class Failed(Struct, tag="failed"):
    """The fetching process's last line, when it is not."""

    message: str


def python_module(module: str, *arguments: str) -> list[str]:
    """The command for one of our helper processes. With -P, a project's files cannot shadow ours."""
    if not all(map(find_spec, ("xllamacpp", "huggingface_hub", "gguf"))):
        raise ArreioError(
            "No model server is in use, and the embedded one is not installed. Start Ollama or "
            'llama.cpp, or run this in Arreio\'s source folder: pip install ".[local]"'
        )
    return [sys.executable, "-P", "-m", f"arreio.providers.embedded.{module}", *arguments]


def fetch(name: str | None, emit: Emit, cancel: Cancel) -> StoredModel:
    """Download and convert as needed. `None` asks for the best model for this machine."""
    command = python_module("fetch_worker", *filter(None, [name]))
    decode = msgspec.json.Decoder(Notice | Progress | Fetched | Failed).decode
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors) as worker,
        cancel.waking(worker.kill),
    ):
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
