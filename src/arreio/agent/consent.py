"""Putting a decision to the user, and keeping what they allow."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from arreio.agent.hooks import ActorHooks
from arreio.agent.leave import NetworkLeave
from arreio.agent.permissions import Permissions
from arreio.agent.turn import turn_of
from arreio.core.errors import ToolError
from arreio.core.events import ApprovalRequested
from arreio.core.messages import JsonObject
from arreio.core.model import PermissionMode
from arreio.core.tools import ToolContext
from arreio.safety.permissions.decision import Decision


class Consent:
    """One actor's way to the user. Each refusal is a `ToolError`, with what the model is told."""

    def __init__(
        self, permissions: Permissions, hooks: ActorHooks, mode: Callable[[], PermissionMode]
    ) -> None:
        self._permissions = permissions
        self._hooks = hooks
        self._mode = mode

    def refuse_if_settled(self, decision: Decision) -> None:
        if decision.effect == "ask" and self._mode() == "dontAsk":
            decision = Decision("deny", f"it needs approval ({decision.reason}), and the mode is dontAsk")
        if decision.effect == "deny":
            raise ToolError(f"Refused: {decision.reason}. Do not work around it; go on without it.")

    def require(
        self,
        decision: Decision,
        name: str,
        arguments: JsonObject,
        context: ToolContext,
        diff: str | None = None,
    ) -> None:
        self.refuse_if_settled(decision)
        if decision.effect == "allow":
            return
        turn = turn_of(context)
        notice = {"notification_type": "permission_prompt", "title": "Arreio", "message": decision.reason}
        self._hooks.fire("Notification", notice, turn)
        request = ApprovalRequested(context.call_id, name, arguments, decision.reason, decision.always, diff)
        answer = turn.approvals.ask(request, turn.emit, turn.cancel)
        if answer is None:
            raise ToolError(
                f"Not run: it needs approval ({request.reason}) and nobody is here to give it. "
                "Do what you can without it, then say what is left."
            )
        if answer.choice == "no":
            raise ToolError(
                f"The user said no. {answer.reason or 'Do not try it another way; ask what they want.'}"
            )
        if answer.choice != "once" and request.always:
            self._permissions.allow(request.always, is_for_good=answer.choice == "always")

    def network_leave(
        self, arguments: JsonObject, context: ToolContext, paused: Callable[[], AbstractContextManager[None]]
    ) -> NetworkLeave:
        command = arguments["command"]

        def ask(decision: Decision) -> None:
            with paused():
                self.require(decision, "Bash", {"command": command}, context)

        return NetworkLeave(command, lambda wanted: self._permissions.judge_host(wanted, self._mode()), ask)
