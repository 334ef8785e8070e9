"""Hooks as one actor fires them: the fields that every event carries, and what their answers do."""

import os
import subprocess
import tempfile
from collections.abc import Callable

from arreio.agent.equipment import Equipment
from arreio.agent.reporting import Reporting, unusable
from arreio.agent.turn import Turn
from arreio.core.messages import JsonObject, Section
from arreio.core.text import well_formed
from arreio.hooks.outcome import HookOutcome
from arreio.tools.workspace import Workspace

MAX_CONTEXT_CHARACTERS = 10_000


class ActorHooks:
    """Fires the session's hooks in one actor's name."""

    def __init__(
        self, equipment: Equipment, workspace: Workspace, reporting: Reporting, identity: JsonObject
    ) -> None:
        self._reporting = reporting
        self._equipment = equipment
        self._workspace = workspace
        self._identity = identity
        self.context_limit = MAX_CONTEXT_CHARACTERS

    def fire(
        self,
        event: str,
        fields: JsonObject,
        turn: Turn,
        satisfies: Callable[[str], bool] = lambda _: False,
        variables: dict[str, str] | None = None,
    ) -> HookOutcome:
        equipment = self._equipment
        if not equipment.hooks.listens_to(event):
            return HookOutcome()
        common = {
            "session_id": equipment.log.stem,
            "transcript_path": str(equipment.log),
            "cwd": str(self._workspace.folder),
            "permission_mode": equipment.permissions.mode,
        }
        outcome = equipment.hooks.fire(
            event, common | self._identity | fields, turn.emit, turn.cancel, satisfies, variables
        )
        if outcome.halt:
            turn.halt_request(outcome.halt)
        if outcome.reports or outcome.report_problems:
            subject = fields.get("tool_input", {}).get("file_path")
            told = self._reporting.from_hooks(outcome.reports, outcome.reporters, subject, self.context_limit)
            # At a stop, any context sends the model back. Open entries do that by themselves.
            if outcome.blocks or event not in ("Stop", "SubagentStop"):
                outcome.contexts += filter(None, [told, *map(unusable, outcome.report_problems[:1])])
        for texts in (outcome.contexts, outcome.blocks):
            texts[:] = [equipment.outputs.clip(well_formed(text), self.context_limit) for text in texts]
        return outcome

    def start_session(self, source: str, model: str, turn: Turn) -> list[Section]:
        if not self._equipment.hooks.listens_to("SessionStart"):
            return []
        with tempfile.NamedTemporaryFile() as exports:
            fields, variables = {"source": source, "model": model}, {"CLAUDE_ENV_FILE": exports.name}
            outcome = self.fire("SessionStart", fields, turn, variables=variables)
            if os.path.getsize(exports.name):
                self._take_exports(exports.name)
        return as_sections("SessionStart hook", outcome)

    def _take_exports(self, path: str) -> None:
        equipment = self._equipment
        before = equipment.environment()
        command = ["bash", "-c", '. "$1" >/dev/null 2>&1; exec /usr/bin/env -0', "bash", path]
        printed = subprocess.run(
            command, cwd=equipment.project.folder, env=before, input=b"", capture_output=True
        ).stdout
        for name, _, value in (each.partition("=") for each in os.fsdecode(printed).split("\0") if each):
            if before.get(name) != value and name not in ("_", "SHLVL", "PWD", "OLDPWD"):
                equipment.sandbox.variables[name] = value


def as_sections(source: str, outcome: HookOutcome) -> list[Section]:
    return [Section(source, "\n".join(outcome.contexts))] if outcome.contexts else []
