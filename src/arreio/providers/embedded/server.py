"""The server process: llama.cpp on a loopback port with a fresh key, until it is stopped or has been idle."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.providers.embedded.engines import Engine, built_in_engine, engine_environment
from arreio.providers.embedded.header import read_header
from arreio.providers.embedded.launch import Running, ServerLaunch, thread_count, window_for
from arreio.providers.embedded.machine import memory_bytes
from arreio.providers.embedded.slot import Slot
from arreio.providers.embedded.states import states_folder
from arreio.providers.http import Server
from arreio.storage.files import open_private, try_lock, write_atomically
from arreio.storage.folders import key_for, make_private

PROMPT_CACHE_MIB = 2048
TOKENS_BETWEEN_CANCEL_CHECKS = 512
POLL_SECONDS = 0.05
DRAFT_AFTER_TOKENS, DRAFT_TOKENS = 4, 7


class _Plan(Struct, frozen=True):
    """What both engines are told."""

    launch: ServerLaunch
    window: int
    key: str
    states: Path
    can_go_back: bool

    @property
    def cache_mib(self) -> int:
        """Saved states do the work of llama.cpp's own cache of prompts, but some builds save no images."""
        return PROMPT_CACHE_MIB if self.launch.entry.projector or not self.launch.settings.cache_bytes else 0


def _start_built_in(plan: _Plan, engine: Engine) -> tuple[object, str]:
    import xllamacpp

    parameters, entry = xllamacpp.CommonParams(), plan.launch.entry
    parameters.model.path = entry.path
    if entry.projector:
        parameters.mmproj.path = entry.projector
    parameters.n_ctx = plan.window
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [plan.key]
    parameters.ui = False
    parameters.warmup = False
    parameters.cache_ram_mib = plan.cache_mib
    parameters.slot_save_path = f"{plan.states}/"
    parameters.n_batch = TOKENS_BETWEEN_CANCEL_CHECKS
    if not plan.launch.may_use_gpu:
        parameters.n_gpu_layers = 0
    if not engine.gpu and os.path.getsize(entry.path) < memory_bytes() / 2:
        # The CPU rearranges four-bit weights as it loads them, and a mapped file would stay as a second copy.
        parameters.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    if plan.can_go_back and not entry.projector and not engine.gpu:
        # An edit mostly copies, and a CPU checks guessed tokens faster than it writes them.
        drafts = parameters.speculative
        drafts.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        drafts.ngram_simple.size_n, drafts.ngram_simple.size_m = DRAFT_AFTER_TOKENS, DRAFT_TOKENS
    if threads := thread_count():
        parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = threads
    server = xllamacpp.Server(parameters)
    return server, server.listening_address


def _start_program(plan: _Plan, engine: Engine) -> tuple[subprocess.Popen[bytes], str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    entry, url = plan.launch.entry, f"http://127.0.0.1:{port}"
    options = {
        "--model": entry.path,
        "--mmproj": entry.projector,
        "--ctx-size": plan.window,
        "--host": "127.0.0.1",
        "--port": port,
        "--parallel": 1,
        "--cache-ram": plan.cache_mib,
        "--slot-save-path": plan.states,
        "--threads": thread_count(),
    }
    words = [str(word) for flag, value in options.items() if value is not None for word in (flag, value)]
    process = subprocess.Popen(
        [engine.program, "--jinja", "--no-webui", *words],
        env=engine_environment() | {"LLAMA_API_KEY": plan.key},  # Any user can read a command line.
        close_fds=False,  # It shares the lock `alive`, so it can be stopped even if this process is killed.
    )
    probe = Server(url, {}, "")
    while process.poll() is None:
        with suppress(ArreioError):
            probe.ask(f"{url}/health", dict)
            return process, url
        time.sleep(POLL_SECONDS)
    sys.exit(1)


def _states_for(launch: ServerLaunch, engine: Engine) -> Path:
    """A state fits only the same weights, in the same build, on the same device."""
    if engine.program:
        build = engine.program
    else:
        import xllamacpp

        build = xllamacpp.__file__
    files = [os.path.realpath(each) for each in (launch.entry.path, launch.entry.projector, build) if each]
    stamps = [(path, os.stat(path).st_size, os.stat(path).st_mtime_ns) for path in files]
    return make_private(
        states_folder() / f"{key_for(launch.entry.path)}-{key_for(repr((stamps, engine.gpu)))}"
    )


def serve(folder: Path, launch: ServerLaunch, engine: Engine) -> None:
    os.umask(0o077)
    if not engine.program and launch.may_use_gpu:
        engine = built_in_engine()
    facts, key = read_header(launch.entry.path), secrets.token_urlsafe(32)
    plan = _Plan(
        launch, window_for(launch, facts, engine), key, _states_for(launch, engine), facts.can_go_back
    )
    server, url = _start_program(plan, engine) if engine.program else _start_built_in(plan, engine)
    process = server if isinstance(server, subprocess.Popen) else None
    # Both stay open until the process ends, and so keep their locks.
    busy, keeper = open_private(folder / "busy"), open_private(folder / "keeper")
    try_lock(keeper)
    try:
        running = Running(
            launch.entry.name,
            os.getpid(),
            url,
            key,
            engine,
            str(plan.states),
            facts.can_go_back,
            facts.bytes_per_token,
            os.getpgrp(),
        )
        _watch(folder, launch, running, process, busy)
    finally:
        if process:
            process.kill()
            process.wait()
        os._exit(0)


def _watch(
    folder: Path,
    launch: ServerLaunch,
    running: Running,
    process: subprocess.Popen[bytes] | None,
    busy: BinaryIO,
) -> None:
    """Returns when the server is to leave. If it was idle, `busy` is kept locked, so no request slips in."""
    told_to_stop, idle_seconds = threading.Event(), launch.settings.idle_seconds
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    (folder / "slot.json").unlink(missing_ok=True)
    write_atomically(folder / "server.json", msgspec.json.encode(running), new_mode=0o600)
    while not told_to_stop.wait(min(idle_seconds, 1)):
        # Without that file nobody could find or stop it.
        if not (folder / "server.json").exists() or (process and process.poll() is not None):
            return
        is_idle = time.time() - os.fstat(busy.fileno()).st_mtime >= idle_seconds
        if is_idle and try_lock(busy):
            break
    with open_private(folder / "slot") as lock:
        if try_lock(lock):  # Otherwise a request is being cut short.
            Slot(folder, running, running.connect(), launch.settings.cache_bytes).put_away(Cancel())


if __name__ == "__main__" and os.fork() == 0:  # The parent leaves at once: no caller keeps a zombie.
    serve(Path(sys.argv[1]), *msgspec.json.decode(sys.argv[2], type=tuple[ServerLaunch, Engine]))
