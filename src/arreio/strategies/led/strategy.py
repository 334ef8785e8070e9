"""The way of working for a small model."""

from arreio.agent.actor import Actor
from arreio.agent.playbook import Strategy
from arreio.agent.turn import Turn
from arreio.core.messages import UserMessage
from arreio.finding.words import stems, telling_stems

MAX_REQUEST_CHARACTERS = 1000
"""A longer request is several steps, or brings its own text to work on."""
_ROUTINE_SECTIONS = {"files", "environment", "--until", "mode"}


class HarnessLeads(Strategy):
    """Code finds, applies, checks and retries. The model answers one small question at a time."""

    def applies(self, actor: Actor, turn: Turn) -> bool:
        if not actor.profile.leads or not actor.equipment.has_built_in_tools or actor.roles or turn.shape:
            return False
        # A choice needs a schema, and a small question leaves no room to think.
        if not actor.info.enforces_schema or actor.equipment.project.settings.thinking:
            return False
        is_short = len(turn.prompt) <= MAX_REQUEST_CHARACTERS
        return is_short and not _brings_more(actor) and not _sounds_like_a_tool(actor, turn.prompt)

    def drive(self, actor: Actor, turn: Turn) -> None:
        from arreio.strategies.led.leading import lead  # Its parsers would slow every start.

        lead(actor, turn)


def _brings_more(actor: Actor) -> bool:
    """A small question would leave out an attachment, a skill's text or what a hook added."""
    message = actor.conversation.messages[-1]
    assert isinstance(message, UserMessage)
    return bool(message.images) or any(each.source not in _ROUTINE_SECTIONS for each in message.kept)


def _sounds_like_a_tool(actor: Actor, request: str) -> bool:
    """Only the free loop offers the user's skills, tools and MCP servers."""
    equipment, wanted = actor.equipment, telling_stems(request)
    offers = [(each.name, each.description) for each in equipment.skills.values() if each.is_for_model]
    offers += [
        (each.spec.name, each.spec.description) for each in (*equipment.own_tools, *equipment.hub.tools())
    ]
    return any(wanted & stems(name) or len(wanted & stems(description)) > 1 for name, description in offers)
