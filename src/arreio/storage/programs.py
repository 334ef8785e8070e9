"""Running the helper programs that Arreio itself needs, outside any sandbox."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from arreio.core.errors import ArreioError
from arreio.core.text import shorten


def find_program(name: str, writable: Sequence[Path]) -> str | None:
    """Never one that the agent could have written, as in a project's activated virtual environment."""
    unsafe = [folder for folder in writable if folder != folder.parent]
    for folder in filter(os.path.isabs, os.get_exec_path()):
        found = shutil.which(name, path=folder)
        if found and not any(map(Path(os.path.realpath(folder)).is_relative_to, unsafe)):
            return found
    return None


class Git:
    """git without the caller's GIT_* variables, and without anything that runs a repository's programs."""

    def __init__(self, writable: Sequence[Path]) -> None:
        self._writable = writable
        self._program: str | None = None

    def run(
        self,
        *arguments: str,
        cwd: Path | str,
        given: bytes = b"",
        env: Mapping[str, str] | None = None,
        codes: Sequence[int] = (0,),
    ) -> bytes:
        self._program = self._program or find_program("git", self._writable)
        if self._program is None:
            raise ArreioError("git is not installed. Install it.")
        clean = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        done = subprocess.run(
            [self._program, "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", *arguments],
            cwd=cwd,
            input=given,
            capture_output=True,
            env=clean | {"GIT_OPTIONAL_LOCKS": "0", **(env or {})},
            start_new_session=True,  # A Ctrl-C at the terminal must not stop it halfway.
        )
        if done.returncode not in codes:
            raise ArreioError(f"git failed: {shorten(done.stderr.decode(errors='replace'), 200)}")
        return done.stdout

    def names(self, *arguments: str, cwd: Path | str, env: Mapping[str, str] | None = None) -> list[str]:
        """The output of a command run with -z."""
        return os.fsdecode(self.run(*arguments, cwd=cwd, env=env)).split("\0")[:-1]
