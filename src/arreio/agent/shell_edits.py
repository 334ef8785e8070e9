"""A command's changes to files, as the Write and Edit calls that they stand for.

A profile without those tools edits through Bash, and the user's rules and hooks on them must still hold.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.turn import Turn
from arreio.core.errors import ToolError
from arreio.core.events import Notice
from arreio.core.messages import JsonObject
from arreio.core.text import well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.hooks.outcome import HookOutcome
from arreio.rewriting.edits import edit_strings
from arreio.safety.permissions.decision import ALLOW, Decision
from arreio.snapshots.store import Snapshot
from arreio.tools.edit import edit_tool
from arreio.tools.textfile import MAX_EDITABLE_BYTES
from arreio.tools.write import write_tool

MAX_HOOKED_FILES = 50

Fire = Callable[[str, Tool, JsonObject, ToolContext, JsonObject], HookOutcome]


class ShellEdits:
    """What a command changed is known only afterwards, so a change that is refused is put back."""

    def __init__(self, actor: Actor, turn: Turn, fire: Fire) -> None:
        self._actor = actor
        self._recorder = turn.recorder
        self._permissions = actor.equipment.permissions
        self._fire = fire

    def checkpoint(self) -> Snapshot | None:
        """`None` if there is nothing to hold the command to."""
        if not self._recorder or "Edit" not in self._actor.profile.unlisted:
            return None
        hooks = (each for each in self._actor.hooks.all() if each.event.endswith("ToolUse"))
        is_hooked = any(each.matches("Write") or each.matches("Edit") for each in hooks)
        return self._recorder.checkpoint() if is_hooked or self._permissions.restricts_edits() else None

    def review(
        self, checkpoint: Snapshot, approved: Sequence[Path], output: ToolOutput, context: ToolContext
    ) -> ToolOutput:
        """The gate has already put the `approved` paths to the rules."""
        assert self._recorder
        project, notes, refused = self._actor.equipment.project.folder, list[str](), []
        names = self._recorder.changed_since(checkpoint)
        for at, name in enumerate(names):
            decision = self._permissions.edit_restriction(project / name, project / name in approved)
            try:
                if decision != ALLOW or at < MAX_HOOKED_FILES:
                    notes += self._review_one(
                        project / name, self._recorder.content_before(name, checkpoint), decision, context
                    )
            except ToolError as error:
                refused.append(name)
                notes.append(well_formed(f"[{name} was put back. {error}]"))
        if refused:
            self._recorder.go_back(checkpoint, refused)
        if len(names) > MAX_HOOKED_FILES:
            context.emit(
                Notice(f"Hooks on Write and Edit saw {MAX_HOOKED_FILES} of {len(names)} changed files.")
            )
        text = "\n".join([output.text, *notes[:10]])
        return replace(output, text=text, is_error=output.is_error or bool(refused))

    def _review_one(
        self, path: Path, before: bytes | None, decision: Decision, context: ToolContext
    ) -> list[str]:
        name, arguments = _as_call(path, before)
        tool = (write_tool if name == "Write" else edit_tool)(self._actor.workspace)
        first = self._fire("PreToolUse", tool, arguments, context, {})
        if first.blocks or first.halt:
            raise ToolError(f"Refused by a hook: {' '.join(first.blocks) or first.halt}")
        if first.permission in ("ask", "defer") and decision == ALLOW:
            decision = Decision("ask", first.permission_reason or "a hook asks first")
        self._actor.consent.require(decision, name, arguments, context)
        response = {"filePath": arguments["file_path"], "success": True}
        last = self._fire("PostToolUse", tool, arguments, context, {"tool_response": response})
        return [*first.contexts, *(f"[Hook: {text}]" for text in last.blocks), *last.contexts]


def _as_call(path: Path, before: bytes | None) -> tuple[str, JsonObject]:
    is_readable = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_EDITABLE_BYTES
    old, new = (
        each.decode(errors="replace") for each in (before or b"", path.read_bytes() if is_readable else b"")
    )
    name = well_formed(str(path))
    if path.exists() and (not old or set(old.splitlines()).isdisjoint(new.splitlines())):
        return "Write", {"file_path": name, "content": new}
    old_string, new_string = edit_strings(old, new)
    return "Edit", {"file_path": name, "old_string": old_string, "new_string": new_string}
