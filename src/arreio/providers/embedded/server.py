"""The server process: llama.cpp on a loopback port with a fresh key, until it has been idle."""

import os
import secrets
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from arreio.providers.embedded.catalogue import DEFAULT_WINDOW
from arreio.providers.embedded.daemon import Running, ServerLaunch
from arreio.providers.embedded.store import usable_cores
from arreio.storage.files import open_private, try_lock, write_atomically

PROMPT_CACHE_MIB = 2048
TOKENS_BETWEEN_CANCEL_CHECKS = 512


def _trained_window(path: str) -> int:
    """Read straight from the header: the `gguf` reader takes seconds to parse a vocabulary."""
    with open(path, "rb") as file:
        head = file.read(1 << 20)
    _, found, rest = head.partition(b".context_length\x04\x00\x00\x00")
    return int.from_bytes(rest[:4], "little") if found else DEFAULT_WINDOW


def _parameters(launch: ServerLaunch, key: str) -> Any:
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    parameters.model.path = launch.entry.path
    if launch.entry.projector:
        parameters.mmproj.path = launch.entry.projector
    parameters.n_ctx = min(launch.window or DEFAULT_WINDOW, _trained_window(launch.entry.path))
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.cache_ram_mib = PROMPT_CACHE_MIB
    parameters.n_batch = TOKENS_BETWEEN_CANCEL_CHECKS
    if usable_cores() <= 4:  # llama.cpp counts physical cores, which halves a small virtual machine.
        parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = usable_cores()
    return parameters


def serve(folder: Path, launch: ServerLaunch) -> None:
    import xllamacpp

    key = secrets.token_urlsafe(32)
    server = xllamacpp.Server(_parameters(launch, key))
    running = Running(launch.entry.name, os.getpid(), server.listening_address, key)
    write_atomically(folder / "server.json", msgspec.json.encode(running), new_mode=0o600)
    while (folder / "server.json").exists():  # Without that file nobody could find or stop it.
        time.sleep(min(launch.idle_seconds, 1))
        with open_private(folder / "busy") as busy:
            if time.time() - os.fstat(busy.fileno()).st_mtime >= launch.idle_seconds and try_lock(busy):
                (folder / "server.json").unlink()
                os._exit(0)  # With the lock held, so no request can slip in.
    os._exit(0)


if __name__ == "__main__" and os.fork() == 0:  # The parent leaves at once: no caller keeps a zombie.
    serve(Path(sys.argv[1]), msgspec.json.decode(sys.argv[2], type=ServerLaunch))
