"""The one gate that every tool call passes, however it arrived."""

from collections.abc import Sequence

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted, ToolError
from arreio.core.events import Emit, ToolFinished, ToolProgress, ToolStarted
from arreio.core.messages import JsonObject, ToolCall, ToolResult
from arreio.core.model import ModelInfo
from arreio.core.text import shorten, well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.storage.outputs import OutputStore
from arreio.tools.arguments import fit_arguments, squashed


class ToolGate:
    def __init__(self, tools: Sequence[Tool], outputs: OutputStore, model: ModelInfo) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._outputs = outputs
        self._model = model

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
            output = tool.run(arguments, context)
        except Interrupted:
            output = ToolOutput("Interrupted by the user.", is_error=True)
        except (ToolError, ArreioError) as error:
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
