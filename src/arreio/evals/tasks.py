"""A task: NAME.toml, optionally a folder NAME with more starting files, and a project that tasks share."""

import os
import shutil
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeVar

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.safety.boundaries import Boundaries
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.storage.outputs import OutputStore
from arreio.tools.scripts import Ran, failure, run_script

SHIPPED = Path(__file__).with_name("suite")
MAX_BYTES = 5_000_000
SCRIPT_SECONDS = 120
# The user's own signing, hooks or ignored files would give each machine another history.
PLAIN_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.excludesFile",
    "GIT_CONFIG_VALUE_0": os.devnull,
}


class PrepareFailed(ArreioError):
    """A task's `prepare` script failed, which says nothing about the model."""


class _WrittenProject(Struct, forbid_unknown_fields=True, kw_only=True):
    """The keys that a project's TOML file may have."""

    files: dict[str, str] = {}
    prepare: str = ""


class _Written(_WrittenProject):
    """The keys that a task's TOML file may have."""

    prompt: str
    check: str
    solution: str = ""
    tags: tuple[str, ...] = ()
    held_out: bool = False
    project: str | None = None
    until: str | None = None


_Keys = TypeVar("_Keys", bound=_WrittenProject)


class StartingFiles(Struct, frozen=True):
    """Starting files: those of a folder, which need not exist, and then those written out."""

    folder: Path | None
    files: dict[str, str]

    def write(self, target: Path) -> None:
        if self.folder and self.folder.is_dir():
            shutil.copytree(self.folder, target, symlinks=True, dirs_exist_ok=True)
        for name, content in self.files.items():
            path = target / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
            if content.startswith("#!"):
                path.chmod(0o755)


class Task(Struct, frozen=True):
    """A prompt, the files that it starts from, and the script that says whether it was solved."""

    name: str
    prompt: str
    check: str
    """A bash script, run with `-e`. The agent's answer is in `$ANSWER`."""
    solution: str
    """A bash script that solves the task. What it prints is its answer."""
    tags: tuple[str, ...]
    held_out: bool
    layers: tuple[StartingFiles, ...]
    """The project's files, and then the task's own."""
    prepare: str
    """The project's script, and then the task's own."""
    until: str | None

    def write_files(self, target: Path, sandbox: str = "on", cancel: Cancel | None = None) -> None:
        """Leaves `target` as the agent finds it, prepared. Raises `PrepareFailed`."""
        for layer in self.layers:
            layer.write(target)
        if self.prepare.strip():
            ran = run_task_script(self.prepare, target, sandbox, cancel or Cancel(), PLAIN_GIT)
            if not ran.ok:
                raise PrepareFailed(failure(f"The prepare script of {self.name} fails", ran))


def run_task_script(
    script: str,
    folder: Path,
    sandbox_kind: str,
    cancel: Cancel,
    variables: Mapping[str, str],
    added: Sequence[Path] = (),
) -> Ran:
    """With `-e`, in a sandbox of its own that holds `folder` and the `added` ones."""
    with tempfile.TemporaryDirectory() as outputs:
        limits = Boundaries(folder.resolve(), added, Path(outputs), (), False, (), None)
        sandbox = Sandbox(sandbox_kind, limits, variables)
        try:
            store = OutputStore(Path(outputs))
            return run_script(sandbox, f"set -e\n{script}", folder, SCRIPT_SECONDS, store, cancel)
        finally:
            sandbox.close()


def load_tasks(folder: Path) -> list[Task]:
    if not folder.is_dir():
        raise ArreioError(f"{folder} is not a folder of tasks.")
    paths = [
        path for path in sorted(folder.iterdir()) if path.suffix.lower() == ".toml" and path.name[0] != "."
    ]
    if not paths:
        raise ArreioError(f"{folder} has no task. Each is a NAME.toml with a prompt and a check.")
    return [_load(path) for path in paths]


def _load(path: Path) -> Task:
    written = _read(path, _Written)
    if not written.prompt.strip() or not written.check.strip() or "\0" in written.check + written.solution:
        raise ArreioError(f"{path} needs a prompt and a check, without NUL characters.")
    if written.until is not None and (not written.until.strip() or "\0" in written.until):
        raise ArreioError(f"{path}: `until` needs a command, without NUL characters.")
    layers, prepare = [StartingFiles(path.with_suffix(""), written.files)], written.prepare
    if written.project is not None:
        shared, shared_prepare = _load_project(path, written.project)
        layers.insert(0, shared)
        prepare = f"{shared_prepare}\n{prepare}"
    return Task(
        name=path.stem,
        prompt=written.prompt,
        check=written.check,
        solution=written.solution,
        tags=written.tags,
        held_out=written.held_out,
        layers=tuple(layers),
        prepare=prepare,
        until=written.until,
    )


def _load_project(task: Path, name: str) -> tuple[StartingFiles, str]:
    """Its files and its `prepare` script."""
    if not _is_inside(name):
        raise ArreioError(f"{task}: the project {name!r} must lie inside the tasks' folder.")
    path = task.parent / name
    if os.path.isdir(path):
        return StartingFiles(path, {}), ""
    if not os.path.isfile(path):
        raise ArreioError(f"{task}: the project {name!r} is neither a folder nor a file in {task.parent}.")
    written = _read(path, _WrittenProject)
    return StartingFiles(None, written.files), written.prepare


def _read(path: Path, keys: type[_Keys]) -> _Keys:
    if path.stat().st_size > MAX_BYTES:
        raise ArreioError(f"{path} is over {MAX_BYTES // 10**6} MB. Put its files in the folder {path.stem}.")
    try:
        written = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), keys)
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise ArreioError(f"{path}: {error}.") from error
    if "\0" in written.prepare:
        raise ArreioError(f"{path}: `prepare` may not hold NUL characters.")
    for name in written.files:
        if not _is_inside(name):
            raise ArreioError(f"{path}: the file {name!r} must lie inside the task's folder.")
    return written


def _is_inside(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return bool(parts) and not name.startswith("/") and ".." not in parts and "\0" not in name
