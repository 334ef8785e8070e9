"""The user's PostToolBatch and CwdChanged hooks."""

from arreio.agent.actor import Actor
from arreio.agent.playbook import ActorExtension
from arreio.agent.turn import Turn
from arreio.core.messages import JsonObject, ToolCall
from arreio.core.tools import ToolOutput


class StepHooks(ActorExtension):
    """Tells them what the calls of one step did."""

    def __init__(self, actor: Actor, turn: Turn) -> None:
        super().__init__(actor, turn)
        self._calls: list[JsonObject] = []
        self._folder = actor.workspace.folder

    def applies(self) -> bool:
        return any(map(self.actor.hooks.listens_to, ("PostToolBatch", "CwdChanged")))

    def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        self._calls.append(
            {
                "tool_name": call.name,
                "tool_input": call.arguments,
                "tool_use_id": call.id,
                "tool_response": output.text,
            }
        )
        old, self._folder = self._folder, self.actor.workspace.folder
        if old != self._folder:
            self.actor.hooks.fire_with_exports(
                "CwdChanged", {"old_cwd": str(old), "new_cwd": str(self._folder)}, self.turn
            )
        return output

    def news(self) -> str | None:
        calls, self._calls = self._calls, []
        if not calls:
            return None
        outcome = self.actor.hooks.fire("PostToolBatch", {"tool_calls": calls}, self.turn)
        if outcome.blocks:
            self.turn.halt_request(" ".join(outcome.blocks))
        self.turn.require_no_halt()
        return "\n".join(outcome.contexts) or None
