"""The one gate that every tool call passes, however it arrived."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted, ToolError
from arreio.core.events import Emit, Notice, ToolFinished, ToolProgress, ToolStarted
from arreio.core.messages import JsonObject, ToolCall, ToolResult
from arreio.core.model import ModelInfo
from arreio.core.text import shorten, well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.runtime.safety import Safety
from arreio.snapshots.turn import TurnRecorder
from arreio.storage.outputs import OutputStore
from arreio.tools.arguments import fit_arguments, squashed

PUT_BACK = (
    "[The sandbox removed a protected file that a command made (.claude, .arreio, .mcp.json, git hooks "
    "or config). If it is needed, use Write, which asks the user.]"
)


class ToolGate:
    def __init__(
        self,
        tools: Sequence[Tool],
        outputs: OutputStore,
        model: ModelInfo,
        safety: Safety,
        recorder: TurnRecorder,
    ) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._outputs = outputs
        self._model = model
        self._safety = safety
        self._recorder = recorder

    def is_read_only(self, call: ToolCall) -> bool:
        tool = self._find(call.name)
        return tool is not None and tool.read_only

    def run(self, call: ToolCall, emit: Emit, cancel: Cancel) -> ToolResult:
        repairs = list(call.repairs)
        emit(ToolStarted(call.id, call.name, call.arguments))
        context = ToolContext(
            cancel,
            self._model.result_limit,
            self._model.vision,
            lambda text: emit(ToolProgress(call.id, text)),
        )
        try:
            tool, arguments = self._understand(call, repairs)
            output = self._guarded(call.id, tool, arguments, context, emit)
        except Interrupted:
            output = ToolOutput("Interrupted by the user.", is_error=True)
        except ArreioError as error:
            if self._safety.sandbox.is_broken:  # No later call could work either.
                raise
            output = ToolOutput(str(error), is_error=True)
        except ToolError as error:
            output = ToolOutput(str(error), is_error=True)
        except OSError as error:
            output = ToolOutput(f"Failed: {error}", is_error=True)
        except Exception as error:  # A user's tool may raise anything, and the run must go on.
            output = ToolOutput(f"{call.name} failed: {type(error).__name__}: {error}", is_error=True)
        text = self._outputs.clip(well_formed(output.text), context.output_limit) or "(no output)"
        if repairs:
            text += f"\n[Repaired your call: {shorten('; '.join(repairs), 200)}.]"
        emit(ToolFinished(call.id, call.name, text, output.is_error, output.diff))
        return ToolResult(call.id, call.name, text, output.is_error, output.images, output.details)

    def _guarded(
        self, call_id: str, tool: Tool, arguments: JsonObject, context: ToolContext, emit: Emit
    ) -> ToolOutput:
        safety = self._safety
        judgement = safety.judge(tool, arguments, emit)
        target = Path(os.path.realpath(tool.target(arguments))) if tool.target else None
        safety.enforce(judgement.decision, call_id, tool, arguments, emit, context.cancel)
        if judgement.may_change_files:
            self._recorder.before_change(target)
        context.cancel.check()
        if tool.target and target != Path(os.path.realpath(tool.target(arguments))):
            raise ToolError("Not run: the path now leads somewhere else. Try again.")
        moved = safety.sandbox.put_back()
        output = tool.run(arguments, context)
        if judgement.decision.effect == "ask" and (target or arguments.get("dangerouslyDisableSandbox")):
            safety.sandbox.accept_changes()
        if not (moved := moved + safety.sandbox.put_back()):
            return output
        emit(Notice(f"A sandboxed command wrote files that run code later. Moved {', '.join(moved)}."))
        return replace(output, text=f"{output.text}\n{PUT_BACK}", is_error=True)

    def _find(self, name: str) -> Tool | None:
        if name in self._tools:
            return self._tools[name]
        meant = squashed(name.removeprefix("functions."))
        similar = [tool for known, tool in self._tools.items() if squashed(known) == meant]
        return similar[0] if len(similar) == 1 else None

    def _understand(self, call: ToolCall, repairs: list[str]) -> tuple[Tool, JsonObject]:
        if call.problem:
            raise ToolError(call.problem)
        if not (tool := self._find(call.name)):
            raise ToolError(
                f"There is no tool {shorten(call.name, 60)}. The tools are: {', '.join(self._tools)}."
            )
        if tool.spec.name != call.name:
            repairs.append(f"took {call.name} as {tool.spec.name}")
        arguments, fitted = fit_arguments(tool.spec, call.arguments)
        repairs += fitted
        return tool, arguments
