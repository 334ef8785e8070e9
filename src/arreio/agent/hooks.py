"""Hooks as one actor fires them: the fields that every event carries, and what their answers do."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from arreio.agent.equipment import Equipment
from arreio.agent.reporting import Reporting, unusable
from arreio.agent.turn import Turn
from arreio.core.cancel import Cancel
from arreio.core.messages import JsonObject, Section
from arreio.core.text import well_formed
from arreio.hooks.config import Hook
from arreio.hooks.handlers import HandlerRun
from arreio.hooks.outcome import HookOutcome
from arreio.hooks.runner import Occasion
from arreio.tools.workspace import Workspace

MAX_CONTEXT_CHARACTERS = 10_000


class ActorHooks:
    """Fires the session's hooks in one actor's name."""

    def __init__(
        self,
        equipment: Equipment,
        workspace: Workspace,
        reporting: Reporting,
        identity: JsonObject,
        run_inside: Callable[[Turn, Hook, JsonObject, Cancel], HandlerRun],
    ) -> None:
        self._reporting = reporting
        self._equipment = equipment
        self._workspace = workspace
        self._identity = identity
        self._run_inside = run_inside
        self.context_limit = MAX_CONTEXT_CHARACTERS
        self.own: list[Hook] = []
        """From the front matter of its role and of the skills that it has loaded."""

    def add(self, hooks: Sequence[Hook]) -> None:
        for hook in hooks:
            is_a_subagents_stop = hook.event == "Stop" and self._identity
            hook = replace(hook, event="SubagentStop", matcher="") if is_a_subagents_stop else hook
            self.own += [] if hook in self.own else [hook]

    def all(self) -> list[Hook]:
        return [*self._equipment.hooks.hooks, *self.own]

    def listens_to(self, event: str) -> bool:
        return any(each.event == event for each in self.all())

    def fire(
        self,
        event: str,
        fields: JsonObject,
        turn: Turn,
        satisfies: Callable[[str], bool] = lambda _: False,
        variables: dict[str, str] | None = None,
    ) -> HookOutcome:
        equipment = self._equipment
        if not self.listens_to(event):
            return HookOutcome()
        common = {
            "session_id": equipment.log.stem,
            "transcript_path": str(equipment.log),
            "cwd": str(self._workspace.folder),
            "permission_mode": equipment.permissions.mode,
        }
        inside = partial(self._run_inside, turn)
        occasion = Occasion(turn.emit, turn.cancel, self.own, satisfies, inside, variables or {})
        outcome = equipment.hooks.fire(event, common | self._identity | fields, occasion)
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

    def start_session(self, source: str, model: str, turn: Turn, setup: str = "") -> list[Section]:
        """`setup` is `init` or `maintenance`, if a flag asked for the Setup hooks."""
        prepared = self.fire_with_exports("Setup", {"trigger": setup}, turn) if setup else HookOutcome()
        started = self.fire_with_exports("SessionStart", {"source": source, "model": model}, turn)
        for section in self._equipment.instructions.at_start:
            path = self._equipment.project.folder / os.path.expanduser(section.source)
            self.fire(
                "InstructionsLoaded",
                {"file_path": os.path.normpath(path), "load_reason": "session_start"},
                turn,
            )
        return [*as_sections("Setup hook", prepared), *as_sections("SessionStart hook", started)]

    def fire_with_exports(self, event: str, fields: JsonObject, turn: Turn) -> HookOutcome:
        """What the hooks export through `CLAUDE_ENV_FILE` reaches later commands."""
        if not self.listens_to(event):
            return HookOutcome()
        with tempfile.NamedTemporaryFile() as exports:
            outcome = self.fire(event, fields, turn, variables={"CLAUDE_ENV_FILE": exports.name})
            if os.path.getsize(exports.name):
                self._take_exports(exports.name)
        return outcome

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
