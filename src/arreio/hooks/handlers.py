"""Running one handler: a command on the host, or an HTTP request."""

import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from arreio.core.cancel import Cancel, ThreadTask
from arreio.hooks.config import Handler, Hook, with_variables
from arreio.storage.folders import make_private
from arreio.storage.proxies import proxy_fault

MAX_OUTPUT_BYTES = 10_000_000


class HandlerRun(Struct, frozen=True):
    """What a handler printed and how it exited, before any meaning is read into that."""

    exit_code: int | None
    """`None` if it never finished, and then `stderr` says why."""
    stdout: str = ""
    stderr: str = ""


def run_handler(
    hook: Hook, given: bytes, folder: Path, environment: Mapping[str, str], cancel: Cancel
) -> HandlerRun:
    if hook.handler.type == "http":
        return ThreadTask(lambda: _post(hook, given, environment)).result(cancel)
    try:
        if data := hook.variables.get("CLAUDE_PLUGIN_DATA"):
            make_private(Path(data))
        return _run_command(hook, given, folder, environment, cancel)
    except (OSError, ValueError) as error:
        return HandlerRun(None, stderr=f"could not start: {error}")


def _command(handler: Handler, environment: Mapping[str, str]) -> list[str]:
    if handler.args is None:
        return ["bash" if handler.shell == "bash" else "/bin/sh", "-c", _as_script(handler.command)]
    return [with_variables(word, environment) for word in (handler.command, *handler.args)]


def _as_script(command: str) -> str:
    """Claude Code puts a plugin's folder into the text. As a quoted variable, any name stays one word."""

    def reference(found: re.Match[str]) -> str:
        name = found[1] or f"CLAUDE_PLUGIN_OPTION_{found[2].upper()}"
        quote = ""
        for mark in re.findall(r"""\\.|['"]""", command[: found.start()]):
            if mark == quote or (not quote and len(mark) == 1):
                quote = "" if quote else mark
        return {"": f'"${{{name}}}"', '"': f"${{{name}}}", "'": f"'\"${{{name}}}\"'"}[quote]

    return re.sub(r"\$\{(?:(CLAUDE_PLUGIN_(?:ROOT|DATA))|user_config\.(\w+))\}", reference, command)


def _run_command(
    hook: Hook, given: bytes, folder: Path, environment: Mapping[str, str], cancel: Cancel
) -> HandlerRun:
    # Files, not pipes: a hook may ignore its input, or leave a child holding its output.
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        stdin.write(given)
        stdin.seek(0)
        command = _command(hook.handler, environment)
        child = subprocess.Popen(
            command, stdin=stdin, stdout=out, stderr=err, cwd=folder, env=environment, start_new_session=True
        )

        def kill() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)

        timed_out = threading.Event()

        def time_out() -> None:
            timed_out.set()
            kill()

        timer = threading.Timer(hook.seconds, time_out)
        timer.daemon = True
        timer.start()
        with cancel.waking(kill):
            child.wait()
        timer.cancel()
        cancel.check()
        if timed_out.is_set():
            return HandlerRun(None, stderr=f"timed out after {hook.seconds:g} s")
        if os.fstat(out.fileno()).st_size > MAX_OUTPUT_BYTES:
            return HandlerRun(2 if child.returncode == 2 else None, stderr=_text(err) or "printed over 10 MB")
        return HandlerRun(child.returncode, _text(out), _text(err))


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode("utf-8-sig", "replace").strip()


def _post(hook: Hook, given: bytes, environment: Mapping[str, str]) -> HandlerRun:
    import httpx2
    import socksio

    if fault := proxy_fault():
        return HandlerRun(None, stderr=f"could not be reached: {fault}")

    def variable(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return environment.get(name, "") if name in hook.handler.allowed_env_vars else ""

    headers = {
        key: re.sub(r"\$\{(\w+)\}|\$(\w+)", variable, each) for key, each in hook.handler.headers.items()
    }
    try:
        response = httpx2.post(
            hook.handler.url,
            content=given,
            headers={"content-type": "application/json", **headers},
            timeout=hook.seconds,
        )
    except httpx2.TimeoutException:
        return HandlerRun(None, stderr=f"timed out after {hook.seconds:g} s")
    except (httpx2.HTTPError, httpx2.InvalidURL, socksio.SOCKSError, UnicodeError) as error:
        return HandlerRun(None, stderr=f"could not be reached: {error}")
    if not response.is_success:
        return HandlerRun(None, stderr=f"answered {response.status_code}")
    return HandlerRun(0, response.text[:MAX_OUTPUT_BYTES].strip())


def tool_input_variable(arguments: Mapping[str, object]) -> str:
    """A variable may hold 128 kB at most, so long values are cut. It stays valid JSON; stdin has it all."""

    def encoded(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    whole = encoded(arguments)
    if len(whole.encode()) <= 100_000:
        return whole
    cut = {
        key: each if len(encoded(each)) <= 4000 else f"{str(each)[:4000]}…" for key, each in arguments.items()
    }
    return encoded(cut) if len(encoded(cut).encode()) <= 100_000 else "{}"
