"""The harness's own commands, such as checks. They run in the sandbox, and pass no gate."""

import os
import shutil
from pathlib import Path

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.safety.sandbox.launcher import Launch
from arreio.safety.sandbox.sandbox import Latitude, Sandbox
from arreio.storage.outputs import OutputStore
from arreio.storage.programs import find_program
from arreio.tools.bash import UNATTENDED
from arreio.tools.capture import Capture
from arreio.tools.job import Job

OUTPUT_CHARACTERS = 1500


class Ran(Struct, frozen=True):
    """How a script ended, and what it printed."""

    exit_code: int | None
    """None if it was stopped."""
    output: str

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


def failure(what: str, ran: Ran) -> str:
    ending = "" if ran.exit_code is None else f" (exit {ran.exit_code})"
    return f"{what}{ending}:\n{ran.output}" if ran.output else f"{what}{ending}, with no output."


def start_script(sandbox: Sandbox, script: str, folder: Path, capture: Capture) -> Job:
    bash = find_program("bash", sandbox.limits.writable) or shutil.which("bash", path=os.defpath) or "bash"
    # Python trusts its bytecode if the source has the same size and second, as a quick edit may have.
    environment = UNATTENDED | {"PWD": str(folder), "CI": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    latitude = Latitude(script) if sandbox.works() else None
    return Job(
        lambda output: sandbox.start(Launch([bash, "-c", script], folder, environment, output), latitude),
        capture,
    )


def run_script(
    sandbox: Sandbox,
    script: str,
    folder: Path,
    seconds: float,
    outputs: OutputStore,
    cancel: Cancel,
    characters: int = OUTPUT_CHARACTERS,
) -> Ran:
    """Whatever the script leaves running is ended with it."""
    job = start_script(sandbox, script, folder, Capture(outputs, characters))
    try:
        ending = job.follow(seconds, cancel, lambda _: None)
        job.end()
        cancel.check()
        output = job.capture.text(is_final=True)
    finally:
        job.close()
    if ending == "exited":
        return Ran(job.exit_code, output)
    why = f"after {seconds:g} s" if ending == "timed_out" else "for printing too much"
    return Ran(None, f"{output}\n[Stopped {why}.]".strip())
