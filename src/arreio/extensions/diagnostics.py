"""Telling the model the errors that its change brought in, as a language server sees them."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from arreio.agent.actor import Actor
from arreio.agent.playbook import ActorExtension
from arreio.agent.symbols import visible_files
from arreio.agent.turn import Turn
from arreio.core.errors import ToolError
from arreio.core.messages import ToolCall
from arreio.core.text import shorten
from arreio.core.tools import ToolOutput
from arreio.extensions.survey import command_of, with_notes
from arreio.lsp.changes import NewError, TextChange, new_errors, source_text
from arreio.lsp.pool import SECONDS_OF_A_STEP, LanguageServer, ServerJob
from arreio.snapshots.store import Snapshot

MAX_SHOWN = 5
MAX_CHANGED_FILES = 10


class Diagnostics(ActorExtension):
    """With the change's result if the server is quick, and otherwise before a later step."""

    def __init__(self, actor: Actor, turn: Turn) -> None:
        super().__init__(actor, turn)
        self._servers = actor.equipment.language_servers
        self._old: dict[Path, str] = {}
        self._checkpoint: Snapshot | None = None
        self._jobs: list[ServerJob[list[NewError]]] = []
        self._step = -1
        self._seconds_left = 0.0

    def applies(self) -> bool:
        return bool(self._servers.all) and self.actor.profile.shows_diagnostics

    def before_call(self, call: ToolCall) -> None:
        if call.name in ("Write", "Edit"):
            with suppress(ToolError):
                path = Path(os.path.realpath(self.actor.workspace.target_of(call.arguments)))
                self._old = {path: source_text(path)} if self._servers.for_file(path) else {}
        elif (command := command_of(call)) and self._servers.fit_the_project and self.turn.recorder:
            from arreio.safety.permissions.commands import changes_nothing
            from arreio.safety.permissions.shell import analyse

            self._checkpoint = None if changes_nothing(analyse(command)) else self.turn.recorder.checkpoint()

    def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        if call.name not in ("Write", "Edit", "Bash"):
            return output
        old, self._old = self._changed_by_command() if call.name == "Bash" else self._old, {}
        is_behind = any(not each.done.is_set() for each in self._jobs)
        self._submit({path: TextChange(text, source_text(path)) for path, text in old.items()})
        if old and not is_behind:
            self._wait()
        return with_notes(output, f"[{said}]") if (said := self.news()) else output

    def news(self) -> str | None:
        finished = [each for each in self._jobs if each.done.is_set()]
        self._jobs = [each for each in self._jobs if each not in finished]
        errors = [error for job in finished for error in job.result or ()]
        lines = list(dict.fromkeys(filter(None, map(self._described, errors))))
        more = [f"… and {len(lines) - MAX_SHOWN} more"] if len(lines) > MAX_SHOWN else []
        return (
            "\n".join(["Your change brought in these errors:", *lines[:MAX_SHOWN], *more]) if lines else None
        )

    def objection(self, answer: str) -> str | None:
        self._wait()
        return f"{said}\nMend them, or say why they stay." if (said := self.news()) else None

    def _changed_by_command(self) -> dict[Path, str]:
        recorder, checkpoint, self._checkpoint = self.turn.recorder, self._checkpoint, None
        if not (recorder and checkpoint):
            return {}
        project = self._servers.project
        names = [
            each for each in recorder.changed_since(checkpoint) if self._servers.for_file(project / each)
        ]
        names = self.actor.workspace.searchable(project, names[:MAX_CHANGED_FILES])
        contents = {project / each: recorder.content_before(each, checkpoint) or b"" for each in names}
        return {
            path: each.decode("utf-8-sig", "replace").replace("\r\n", "\n") for path, each in contents.items()
        }

    def _submit(self, changes: Mapping[Path, TextChange]) -> None:
        groups: dict[LanguageServer, dict[Path, TextChange]] = {}
        for path, change in changes.items():
            if (
                change.old != change.new
                and (server := self._servers.for_file(path))
                and server.config.diagnostics
            ):
                groups.setdefault(server, {})[path] = change
        for server, own in groups.items():
            self._jobs.append(
                server.submit(partial(new_errors, changes=own, files=partial(self._files_for, server)))
            )

    def _files_for(self, server: LanguageServer) -> list[Path]:
        with suppress(ToolError):
            return [each for each in visible_files(self.actor) if server.config.language_of(each)]
        return []

    def _wait(self) -> None:
        if self._step != self.turn.steps:
            self._step, self._seconds_left = self.turn.steps, SECONDS_OF_A_STEP
        deadline = time.monotonic() + self._seconds_left
        for job in self._jobs:
            while not job.done.wait(0.02) and time.monotonic() < deadline:
                self.turn.cancel.check()
            if not job.done.is_set():
                job.server.note_slowness()
                break
        self._seconds_left = deadline - time.monotonic()

    def _described(self, error: NewError) -> str | None:
        """At its line of today. `None` if the model has changed that line since."""
        line, now = error.line, source_text(error.path)
        if now != error.text:
            written = "".join(error.text.split("\n")[line - 1 : line])
            same = [at for at, each in enumerate(now.split("\n"), 1) if each == written]
            if not same:
                return None
            line = min(same, key=lambda at: abs(at - error.line))
        return f"{self.actor.workspace.name(error.path)}:{line}: {shorten(error.message, 200)}"
