"""The way of working for a small model."""

from contextlib import suppress

from arreio.agent.actor import Actor
from arreio.agent.playbook import Strategy
from arreio.agent.turn import Turn
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.messages import UserMessage
from arreio.finding.words import refers_back
from arreio.strategies.led.skill_choice import has_steps, likely_skills, sounds_like, typed_skill

MAX_REQUEST_CHARACTERS = 1000
"""A longer request is several steps, or brings its own text to work on."""
_ROUTINE_SECTIONS = {"files", "environment", "--until", "mode"}


class HarnessLeads(Strategy):
    """Code finds, applies, checks and retries. The model answers one small question at a time."""

    def applies(self, actor: Actor, turn: Turn) -> bool:
        if not actor.can_be_led or turn.shape or len(turn.prompt) > MAX_REQUEST_CHARACTERS:
            return False
        follows_steps = actor.mode != "plan" and turn.goal is None
        if typed := typed_skill(actor, turn.prompt):
            return follows_steps and has_steps(typed)
        if _brings_more(actor) or _continues(actor, turn.prompt):
            return False
        if skills := likely_skills(actor, turn.prompt):
            return follows_steps and any(map(has_steps, skills))
        return not _sounds_like_a_tool(actor, turn.prompt)

    def drive(self, actor: Actor, turn: Turn) -> None:
        from arreio.strategies.led.leading import lead  # Its parsers would slow every start.

        lead(actor, turn)

    def warm_up(self, actor: Actor, cancel: Cancel) -> bool:
        if not actor.can_be_led:
            return False
        from arreio.strategies.led.routing import question

        with suppress(ArreioError):  # The real request will say why.
            actor.model.ask(question("."), cancel)
        return True


def _brings_more(actor: Actor) -> bool:
    """A small question would leave out an attachment, a skill's text or what a hook added."""
    message = actor.conversation.messages[-1]
    assert isinstance(message, UserMessage)
    return bool(message.images) or any(each.source not in _ROUTINE_SECTIONS for each in message.kept)


def _continues(actor: Actor, request: str) -> bool:
    """A small question would leave out what "it" stands for."""
    return len(actor.conversation.messages) > 1 and refers_back(request)


def _sounds_like_a_tool(actor: Actor, request: str) -> bool:
    """Only the free loop offers the user's tools and MCP servers."""
    tools = (*actor.equipment.own_tools, *actor.equipment.hub.tools())
    return any(sounds_like(request, each.spec.name, each.spec.description) for each in tools)
