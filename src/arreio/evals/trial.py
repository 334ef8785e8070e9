"""One task, tried once by the real agent in a fresh copy, and then checked."""

import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from arreio.api import Prompt, Session, SessionOptions, load_project, open_session
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, ContextOverflow
from arreio.core.events import Emit, Result, RunStarted
from arreio.evals.checking import is_solved
from arreio.evals.results import Trial
from arreio.evals.tasks import StartingFiles, Task
from arreio.safety.boundaries import remove_scratch
from arreio.safety.permissions.rules import escaped_path
from arreio.snapshots.store import snapshot_store
from arreio.storage.files import open_private, try_lock
from arreio.storage.folders import cache_folder, make_private

DEFAULT_TURNS = 12


@dataclass(frozen=True)
class TrialSetup:
    """What is the same for every trial of one run."""

    options: dict[str, Any]
    """For `load_project`."""
    files: Path | None
    """Instructions, skills and settings to copy into each task."""
    hidden: Sequence[Path]
    seconds: float
    max_tokens: int | None
    replies: Path | None = None
    """Where the model's replies are recorded, to be used again."""


def _remove(folder: Path) -> None:
    for path in folder.rglob("*") if folder.exists() else ():
        if path.is_dir() and not path.is_symlink():
            path.chmod(0o700)  # A command may have locked it.
    if folder.exists():
        shutil.rmtree(folder)


@contextmanager
def _fresh_folder() -> Iterator[Path]:
    """The same path each time, since the model reads it and a new one would change its replies."""
    for number in count(1):
        place = make_private(cache_folder() / "eval" / str(number))
        with open_private(place / "lock") as lock:
            if try_lock(lock):
                _remove(place / "project")
                try:
                    yield make_private(place / "project").resolve()
                finally:
                    _remove(place / "project")
                return


def run_trial(task: Task, repeat: int, setup: TrialSetup, emit: Emit, cancel: Cancel) -> Trial:
    """A server's failure is raised, since it says nothing about the model."""
    with _fresh_folder() as folder:
        # Read while the folder is empty, so that the user alone says where `prepare` runs.
        sandbox = load_project(folder, **setup.options).settings.sandbox
        task.write_files(folder, sandbox, cancel)
        StartingFiles(setup.files, {}).write(folder)
        hiding = [f"Read({escaped_path(path.resolve())})" for path in setup.hidden]
        options: dict[str, Any] = setup.options | {"deny": [*setup.options["deny"], *hiding]}
        options["max_turns"] = options["max_turns"] or DEFAULT_TURNS
        project = replace(load_project(folder, **options), replies=setup.replies)
        session_options = SessionOptions(max_tokens=setup.max_tokens)
        with closing(open_session(project, session_options, until=task.until)) as session:
            session.inspector.try_sandbox()
            overview = session.inspector.overview()
            if overview.sandbox_problem:
                raise ArreioError(f"{overview.sandbox_problem} Or add --sandbox off --allow Bash.")
            remove_scratch(overview.scratch)
            for left in (*overview.memory[:1], snapshot_store(folder).folder):
                _remove(left)  # No task may learn from the last.
            result, seconds = _timed(session, task.prompt, setup.seconds, emit, cancel)
        solved = is_solved(task, folder, result.answer, project.settings.sandbox, cancel, setup.files)
    usage = result.usage
    status = "timed_out" if result.status == "interrupted" else result.status
    tokens = usage.input_tokens, usage.output_tokens, usage.cached_tokens
    facts = task.name, repeat, task.tags, task.held_out
    return Trial(*facts, solved, status, result.num_turns, *tokens, round(seconds, 2), result.session_id)


def _timed(session: Session, prompt: str, limit: float, emit: Emit, cancel: Cancel) -> tuple[Result, float]:
    """The clock starts once the model is loaded."""
    timer, started = threading.Timer(limit, session.interrupt), time.monotonic()
    try:
        with cancel.waking(session.interrupt):
            for event in session.stream(Prompt(prompt)):
                if isinstance(event, RunStarted):
                    started = time.monotonic()
                    timer.start()
                emit(event)
    finally:
        timer.cancel()
    cancel.check()
    assert isinstance(event, Result)
    if event.status == "error" and not isinstance(session.error, ContextOverflow):
        raise ArreioError(event.reason)
    return event, time.monotonic() - started
