"""Telling the model that a background job has ended."""

from arreio.agent.playbook import ActorExtension
from arreio.core.messages import Section


class JobNews(ActorExtension):
    """Before the next step or prompt. A subagent's jobs outlive it, so only the main agent hears."""

    def applies(self) -> bool:
        return not self.actor.roles

    def opening(self) -> list[Section]:
        # A turn with no prompt only looks at what would be sent.
        return [Section("background jobs", news)] if self.turn.prompt and (news := self.news()) else []

    def news(self) -> str | None:
        return self.actor.equipment.jobs.news() or None
