"""A task: NAME.toml, and optionally a folder NAME with more starting files."""

import shutil
import tomllib
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError

SHIPPED = Path(__file__).with_name("suite")
MAX_BYTES = 5_000_000


class _Written(Struct, forbid_unknown_fields=True):
    """The keys that a task's TOML file may have."""

    prompt: str
    check: str
    solution: str = ""
    tags: tuple[str, ...] = ()
    held_out: bool = False
    files: dict[str, str] = {}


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
    files: dict[str, str]
    folder: Path

    def write_files(self, target: Path) -> None:
        if self.folder.is_dir():
            shutil.copytree(self.folder, target, symlinks=True, dirs_exist_ok=True)
        for name, content in self.files.items():
            path = target / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode())
            if content.startswith("#!"):
                path.chmod(0o755)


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
    if path.stat().st_size > MAX_BYTES:
        raise ArreioError(f"{path} is over {MAX_BYTES // 10**6} MB. Put its files in the folder {path.stem}.")
    try:
        written = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _Written)
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise ArreioError(f"{path}: {error}.") from error
    if not written.prompt.strip() or not written.check.strip() or "\0" in written.check + written.solution:
        raise ArreioError(f"{path} needs a prompt and a check, without NUL characters.")
    for name in written.files:
        parts = PurePosixPath(name).parts
        if not parts or name.startswith("/") or ".." in parts or "\0" in name:
            raise ArreioError(f"{path}: the file {name!r} must lie inside the task's folder.")
    return Task(path.stem, folder=path.with_suffix(""), **msgspec.structs.asdict(written))
