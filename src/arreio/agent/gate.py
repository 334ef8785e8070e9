"""The one gate that every tool call passes: repairs, hooks, rules, approval, a snapshot, then the tool."""

import os
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.shell_edits import ShellEdits
from arreio.agent.turn import Turn, TurnContext
from arreio.core.errors import ArreioError, Interrupted, ToolError
from arreio.core.events import Notice, ToolFinished, ToolStarted
from arreio.core.messages import JsonObject, ToolCall, ToolResult
from arreio.core.text import shorten, well_formed
from arreio.core.tools import NO_OUTPUT, Tool, ToolContext, ToolOutput
from arreio.hooks.outcome import HookOutcome
from arreio.safety.permissions.decision import ALLOW, Decision
from arreio.safety.permissions.policy import Judgement
from arreio.tools import textfile
from arreio.tools.arguments import fit_arguments

PUT_BACK = (
    "[The sandbox removed a protected file or setting that a command made (.claude, .arreio, .mcp.json, "
    "a git hook, or git config that runs a program). If it is needed, use Write, which asks the user.]"
)
HISTORY_PUT_BACK = "[That damaged the git history, which was put back. Leave .git to git.]"
MAX_READS_AT_ONCE = 8


def about_moved(moved: list[str]) -> Notice:
    return Notice(
        well_formed(f"A sandboxed command wrote files that run code later. Moved {', '.join(moved)}.")
    )


class ToolGate:
    """Runs one actor's calls within one turn. A failed or refused call is a result, not an exception."""

    def __init__(self, actor: Actor, turn: Turn) -> None:
        self._actor = actor
        self._turn = turn
        self._equipment = actor.equipment
        self._permissions = actor.equipment.permissions
        self._workspace = actor.workspace

    def company(self, call: ToolCall) -> tuple[str, int]:
        """The call's kind, and how many neighbours of that kind may run at once."""
        actor, toolbox = self._actor, self._actor.briefing.toolbox
        tool = toolbox.known(toolbox.unwrapped(call).name)
        if tool and tool.read_only:
            return "reads", MAX_READS_AT_ONCE
        if tool and tool.uses_model and not actor.roles:  # A subagent has only the slot that it runs in.
            return "subagents", self._equipment.project.settings.slots or actor.info.slots
        return "changes", 1

    def run(self, call: ToolCall) -> ToolResult:
        turn, info, toolbox = self._turn, self._actor.info, self._actor.briefing.toolbox
        meant = toolbox.unwrapped(call)
        repairs = list(call.repairs)
        turn.emit(ToolStarted(call.id, meant.name, meant.arguments))
        fire = partial(self._actor.hooks.fire, turn=turn)
        context = TurnContext(call.id, turn.emit, turn.cancel, info.result_limit, info.vision, turn, fire)
        notes: list[str] = []
        try:
            tool, arguments = toolbox.understand(meant, repairs, turn.cancel)
            output = self._with_hooks(tool, arguments, context, notes)
        except Interrupted:
            output = ToolOutput(f"Interrupted by {turn.cancel.by}.", is_error=True)
        except (ToolError, OSError) as error:
            output = ToolOutput(str(error), is_error=True)
        if repairs:
            notes.append(f"[Repaired your call: {shorten('; '.join(repairs), 200)}.]")
        if "changed" in output.details:
            turn.written.add(output.details["changed"])
        text = self._equipment.outputs.clip(well_formed(output.text), context.output_limit) or NO_OUTPUT
        text = "\n".join([text, *notes])
        turn.emit(ToolFinished(call.id, meant.name, text, output.is_error, output.diff))
        return ToolResult(
            call.id, call.name, text, output.is_error, output.images, output.details, output.kept
        )

    def _with_hooks(
        self, tool: Tool, arguments: JsonObject, context: ToolContext, notes: list[str]
    ) -> ToolOutput:
        if self._turn.halted():
            raise ToolError("Not run: a hook stopped the run.")
        before = self._fire("PreToolUse", tool, arguments, context, {})
        notes += before.contexts
        arguments = self._after_hook(tool, arguments, before)
        arguments, target, judgement = self._permit(tool, arguments, before, context)
        started = time.monotonic()
        output = self._execute(tool, arguments, context, judgement)
        after = self._report(tool, arguments, output, context, time.monotonic() - started)
        notes += [f"[Hook: {text}]" for text in after.blocks] + after.contexts
        if after.updated_output is not None:
            output = replace(output, text=after.updated_output)
        if target and not output.is_error and target.is_file():
            nested = [
                each
                for each in self._equipment.instructions.for_path(target)
                if not self._actor.is_known(each)
            ]
            output = replace(output, kept=(*output.kept, *nested))
        return output

    def _after_hook(self, tool: Tool, arguments: JsonObject, outcome: HookOutcome) -> JsonObject:
        if outcome.blocks:
            raise ToolError(f"Refused by a hook: {' '.join(outcome.blocks)}")
        if outcome.halt:
            raise ToolError("Not run: a hook stopped the run.")
        return arguments if outcome.updated_input is None else fit_arguments(tool, outcome.updated_input)[0]

    def _permit(
        self,
        tool: Tool,
        arguments: JsonObject,
        hooked: HookOutcome,
        context: ToolContext,
        has_asked_hooks: bool = False,
    ) -> tuple[JsonObject, Path | None, Judgement]:
        """The arguments to run with, and the real path that they name. Raises if the call may not run."""
        turn, folder = self._turn, self._workspace.folder
        judgement = self._permissions.judge(tool, arguments, folder, self._actor.mode, turn)
        target = Path(os.path.realpath(tool.target(arguments))) if tool.target else None
        decision = _with_hooks_word(self._with_doubts(judgement.decision, tool, arguments), hooked)
        self._actor.consent.refuse_if_settled(decision)
        if decision.effect == "ask" and not has_asked_hooks:
            asked = self._fire("PermissionRequest", tool, arguments, context, {"permission_suggestions": []})
            if asked.blocks or asked.halt or asked.permission == "allow":
                return self._permit(tool, self._after_hook(tool, arguments, asked), asked, context, True)
        if decision.effect == "ask":
            diff = tool.preview(arguments) if tool.preview else None
            self._actor.consent.require(decision, tool.spec.name, arguments, context, diff)
        if target and not tool.read_only and (unsaved := self._workspace.unsaved(target)) is not None:
            textfile.load_for_change(target, self._workspace.name(target))  # It may be read-only.
            textfile.save(target, unsaved)  # Before the snapshot, so that undo keeps the user's typing.
        if judgement.may_change_files and turn.recorder:
            turn.recorder.before_change(target, judgement.targets)
        context.cancel.check()
        if tool.target and target != Path(os.path.realpath(tool.target(arguments))):
            raise ToolError("Not run: the path now leads somewhere else. Try again.")
        return arguments, target, judgement

    def _with_doubts(self, decision: Decision, tool: Tool, arguments: JsonObject) -> Decision:
        if decision.effect == "allow" and self._actor.mode != "bypassPermissions":
            for extension in self._turn.active_extensions():
                if doubt := extension.doubt(ToolCall("", tool.spec.name, arguments)):
                    return Decision("ask", doubt)
        return decision

    def _with_extensions(
        self, tool: Tool, arguments: JsonObject, context: ToolContext, judgement: Judgement
    ) -> ToolOutput:
        call, extensions = (
            ToolCall(context.call_id, tool.spec.name, arguments),
            self._turn.active_extensions(),
        )
        for extension in extensions:
            if stand_in := extension.before_call(call):
                return stand_in
        is_edit = (tool.target and not tool.read_only) or judgement.only_changes_files
        edits = ShellEdits(self._actor, self._turn, self._fire)
        checkpoint = edits.checkpoint() if tool.runs_commands and judgement.may_change_files else None
        with self._equipment.editing() if is_edit else nullcontext():
            output = tool.run(arguments, context)
        if checkpoint:
            output = edits.review(checkpoint, judgement.targets, output, context)
        for extension in extensions:
            output = extension.after_call(call, output)
        return output

    def _execute(
        self, tool: Tool, arguments: JsonObject, context: ToolContext, judgement: Judgement
    ) -> ToolOutput:
        sandbox, recorder = self._equipment.sandbox, self._turn.recorder
        # These act outside the sandbox, and got here only with leave to touch protected files.
        writes_protected = (
            tool.target and not tool.read_only and self._permissions.is_protected(tool.target(arguments))
        )
        is_outside = bool(
            writes_protected or (tool.runs_commands and arguments.get("dangerouslyDisableSandbox"))
        )
        moved = sandbox.put_back(is_last=is_outside)
        try:
            output = self._with_extensions(tool, arguments, context, judgement)
        except Interrupted:
            raise
        except (ToolError, ArreioError) as error:
            output = ToolOutput(str(error), is_error=True)
        except OSError as error:
            output = ToolOutput(f"Failed: {error}", is_error=True)
        except Exception as error:  # A user's tool may raise anything, and the run must go on.
            output = ToolOutput(f"{tool.spec.name} failed: {type(error).__name__}: {error}", is_error=True)
        if is_outside:
            sandbox.accept_changes()
        elif (
            tool.runs_commands
            and recorder
            and sandbox.works()
            and recorder.mend_history(".git" in arguments["command"])
        ):
            output = replace(output, text=f"{output.text}\n{HISTORY_PUT_BACK}", is_error=True)
        moved += sandbox.put_back()
        if not moved:
            return output
        context.emit(about_moved(moved))
        return replace(output, text=f"{output.text}\n{PUT_BACK}", is_error=True)

    def _report(
        self, tool: Tool, arguments: JsonObject, output: ToolOutput, context: ToolContext, seconds: float
    ) -> HookOutcome:
        if context.cancel.is_set():
            return HookOutcome()
        fields: JsonObject = {"duration_ms": round(seconds * 1000)}
        if output.is_error:
            code = output.details.get("exit_code")
            fields |= {
                "error": f"Exit code {code}\n{output.text}" if code else output.text,
                "is_interrupt": False,
            }
        elif tool.runs_commands:
            fields["tool_response"] = {
                "stdout": output.text,
                "stderr": "",
                "interrupted": False,
                "isImage": False,
            }
        else:
            path = {"filePath": os.path.normpath(tool.target(arguments))} if tool.target else {}
            fields["tool_response"] = {"output": output.text, "success": True, **path}
        return self._fire(
            "PostToolUseFailure" if output.is_error else "PostToolUse", tool, arguments, context, fields
        )

    def _fire(
        self, event: str, tool: Tool, arguments: JsonObject, context: ToolContext, more: JsonObject
    ) -> HookOutcome:
        if not self._actor.hooks.listens_to(event):
            return HookOutcome()
        given = dict(arguments)
        for key in ("file_path", "path"):  # Hooks compare absolute paths.
            if tool.target and given.get(key):
                given[key] = well_formed(
                    os.path.normpath(self._workspace.locate(given[key], "content" in given))
                )
        fields = {"tool_name": tool.spec.name, "tool_input": given, "tool_use_id": context.call_id, **more}
        return self._actor.hooks.fire(
            event,
            fields,
            self._turn,
            lambda rule: self._permissions.satisfies(rule, tool, arguments, self._workspace.folder),
        )


def _with_hooks_word(decision: Decision, hooked: HookOutcome) -> Decision:
    """A hook may always make a call ask. It may approve only what an allow rule could have."""
    if hooked.permission in ("ask", "defer") and decision.effect != "deny":
        return Decision("ask", hooked.permission_reason or "a hook asks first")
    if hooked.permission == "allow" and decision.effect == "ask" and not decision.is_firm:
        return ALLOW
    return decision
