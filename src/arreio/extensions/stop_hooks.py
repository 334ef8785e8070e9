"""The user's Stop and SubagentStop hooks."""

from arreio.agent.playbook import ActorExtension
from arreio.core.stopping import Stopped

MAX_BLOCKS = 8


class StopHooks(ActorExtension):
    """Sends an answer back with whatever a hook says about it, but not for ever."""

    gave_reports = False
    """At the last stop."""
    _blocks = 0

    def objection(self, answer: str) -> str | None:
        actor = self.actor
        fields = {"stop_hook_active": self._blocks > 0, "last_assistant_message": answer}
        if actor.roles:
            fields["agent_transcript_path"] = str(actor.conversation.path)
        outcome = actor.hooks.fire("SubagentStop" if actor.roles else "Stop", fields, self.turn)
        self.turn.require_no_halt()
        self.gave_reports = bool(outcome.reports)
        feedback = "\n".join([*outcome.blocks, *outcome.contexts])
        if not feedback:
            return None
        self._blocks += 1
        if self._blocks > MAX_BLOCKS:
            raise Stopped(
                "halted", f"A Stop hook still objects after {MAX_BLOCKS} more tries: {feedback[:300]}"
            )
        return f"Not finished yet. {feedback}"
