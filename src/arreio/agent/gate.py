"""The one gate that every tool call passes: repairs, hooks, rules, approval, a snapshot, then the tool."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from arreio.agent.hooking import AgentHooks
from arreio.agent.services import Services
from arreio.agent.toolbox import Toolbox
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted, ToolError
from arreio.core.events import ApprovalRequested, Emit, Notice, ToolFinished, ToolStarted
from arreio.core.messages import JsonObject, Section, ToolCall, ToolResult
from arreio.core.model import ModelInfo, PermissionMode
from arreio.core.text import shorten, well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.hooks.outcome import HookOutcome
from arreio.safety.permissions.decision import ALLOW, Decision
from arreio.tools.arguments import fit_arguments
from arreio.tools.workspace import Workspace

PUT_BACK = (
    "[The sandbox removed a protected file that a command made (.claude, .arreio, .mcp.json, git hooks "
    "or config). If it is needed, use Write, which asks the user.]"
)


class ToolGate:
    def __init__(
        self,
        services: Services,
        toolbox: Toolbox,
        workspace: Workspace,
        hooks: AgentHooks,
        model: ModelInfo,
        mode: PermissionMode | None,
        is_known: Callable[[Section], bool],
    ) -> None:
        """`mode` overrides the session's. `is_known` says that the model already has a section."""
        self._services = services
        self._safety = services.safety
        self._toolbox = toolbox
        self._workspace = workspace
        self._hooks = hooks
        self._model = model
        self._mode = mode
        self._is_known = is_known

    def is_read_only(self, call: ToolCall) -> bool:
        tool = self._toolbox.known(self._toolbox.unwrapped(call).name)
        return tool is not None and tool.read_only

    def run(self, call: ToolCall, emit: Emit, cancel: Cancel) -> ToolResult:
        meant = self._toolbox.unwrapped(call)
        repairs = list(call.repairs)
        emit(ToolStarted(call.id, meant.name, meant.arguments))
        context = ToolContext(call.id, emit, cancel, self._model.result_limit, self._model.vision)
        notes: list[str] = []
        try:
            tool, arguments = self._toolbox.understand(meant, repairs, cancel)
            output = self._with_hooks(tool, arguments, context, notes)
        except Interrupted:
            output = ToolOutput("Interrupted by the user.", is_error=True)
        except (ToolError, OSError) as error:
            output = ToolOutput(str(error), is_error=True)
        text = self._services.outputs.clip(well_formed(output.text), context.output_limit) or "(no output)"
        text = "\n".join(
            [text, *notes, *[f"[Repaired your call: {shorten('; '.join(repairs), 200)}.]"] * bool(repairs)]
        )
        emit(ToolFinished(call.id, meant.name, text, output.is_error, output.diff))
        return ToolResult(
            call.id, call.name, text, output.is_error, output.images, output.details, output.kept
        )

    def _with_hooks(
        self, tool: Tool, arguments: JsonObject, context: ToolContext, notes: list[str]
    ) -> ToolOutput:
        if self._services.halt:
            raise ToolError("Not run: a hook stopped the run.")
        before = self._fire("PreToolUse", tool, arguments, context, {})
        notes += before.contexts
        arguments = self._after_hook(tool, arguments, before)
        arguments, target = self._permit(tool, arguments, before, context)
        started = time.monotonic()
        output = self._execute(tool, arguments, context)
        after = self._report(tool, arguments, output, context, time.monotonic() - started)
        notes += [f"[Hook: {text}]" for text in after.blocks] + after.contexts
        if after.updated_output is not None:
            output = replace(output, text=after.updated_output)
        if target and not output.is_error and target.is_file():
            nested = [
                each for each in self._services.instructions.for_path(target) if not self._is_known(each)
            ]
            output = replace(output, kept=(*output.kept, *nested))
        return output

    def _after_hook(self, tool: Tool, arguments: JsonObject, outcome: HookOutcome) -> JsonObject:
        if outcome.blocks:
            raise ToolError(f"Refused by a hook: {' '.join(outcome.blocks)}")
        if outcome.halt:
            raise ToolError("Not run: a hook stopped the run.")
        return (
            arguments if outcome.updated_input is None else fit_arguments(tool.spec, outcome.updated_input)[0]
        )

    def _permit(
        self,
        tool: Tool,
        arguments: JsonObject,
        hooked: HookOutcome,
        context: ToolContext,
        has_asked_hooks: bool = False,
    ) -> tuple[JsonObject, Path | None]:
        """The arguments to run with, and the real path that they name. Raises if the call may not run."""
        safety, folder = self._safety, self._workspace.folder
        judgement = safety.judge(tool, arguments, folder, self._mode, context.emit)
        target = Path(os.path.realpath(tool.target(arguments))) if tool.target else None
        decision = _with_hooks_word(judgement.decision, hooked)
        if decision.effect == "ask" and safety.mode_for(self._mode) == "dontAsk":
            decision = Decision("deny", f"it needs approval ({decision.reason}), and the mode is dontAsk")
        if decision.effect == "deny":
            raise ToolError(f"Refused: {decision.reason}. Do not work around it; go on without it.")
        if decision.effect == "ask" and not has_asked_hooks:
            asked = self._fire("PermissionRequest", tool, arguments, context, {"permission_suggestions": []})
            if asked.blocks or asked.halt or asked.permission == "allow":
                return self._permit(tool, self._after_hook(tool, arguments, asked), asked, context, True)
        if decision.effect == "ask":
            diff = tool.preview(arguments) if tool.preview else None
            notice = {"notification_type": "permission_prompt", "title": "Arreio", "message": decision.reason}
            self._hooks.fire("Notification", notice, context.emit, context.cancel)
            request = ApprovalRequested(
                context.call_id, tool.spec.name, arguments, decision.reason, decision.always, diff
            )
            safety.ask(request, context.emit, context.cancel)
        if judgement.may_change_files and self._services.recorder:
            self._services.recorder.before_change(target)
        context.cancel.check()
        if tool.target and target != Path(os.path.realpath(tool.target(arguments))):
            raise ToolError("Not run: the path now leads somewhere else. Try again.")
        return arguments, target

    def _execute(self, tool: Tool, arguments: JsonObject, context: ToolContext) -> ToolOutput:
        sandbox = self._safety.sandbox
        moved = sandbox.put_back()
        try:
            output = tool.run(arguments, context)
        except Interrupted:
            raise
        except (ToolError, ArreioError) as error:
            output = ToolOutput(str(error), is_error=True)
        except OSError as error:
            output = ToolOutput(f"Failed: {error}", is_error=True)
        except Exception as error:  # A user's tool may raise anything, and the run must go on.
            output = ToolOutput(f"{tool.spec.name} failed: {type(error).__name__}: {error}", is_error=True)
        # These act outside the sandbox, and got here only with leave to touch protected files.
        writes_protected = (
            tool.target and not tool.read_only and self._safety.is_protected(tool.target(arguments))
        )
        if writes_protected or (tool.runs_commands and arguments.get("dangerouslyDisableSandbox")):
            sandbox.accept_changes()
        if not (moved := moved + sandbox.put_back()):
            return output
        context.emit(
            Notice(f"A sandboxed command wrote files that run code later. Moved {', '.join(moved)}.")
        )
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
        if not self._services.hooks.listens_to(event):
            return HookOutcome()
        given = dict(arguments)
        for key in ("file_path", "path"):  # Hooks compare absolute paths.
            if tool.target and given.get(key):
                given[key] = well_formed(os.path.normpath(self._workspace.locate(given[key])))
        fields = {"tool_name": tool.spec.name, "tool_input": given, "tool_use_id": context.call_id, **more}
        return self._hooks.fire(
            event,
            fields,
            context.emit,
            context.cancel,
            lambda rule: self._safety.satisfies(rule, tool, arguments, self._workspace.folder),
        )


def _with_hooks_word(decision: Decision, hooked: HookOutcome) -> Decision:
    """A hook may always make a call ask. It may approve only what an allow rule could have."""
    if hooked.permission in ("ask", "defer") and decision.effect != "deny":
        return Decision("ask", hooked.permission_reason or "a hook asks first")
    return (
        ALLOW
        if hooked.permission == "allow" and decision.effect == "ask" and not decision.is_firm
        else decision
    )
