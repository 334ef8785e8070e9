"""The Skill tool, and `/name` at the start of a prompt."""

import os
from functools import partial

from msgspec import Struct

from arreio.agent.actor import Actor
from arreio.agent.playbook import Playbook
from arreio.agent.skill_bodies import skill_body
from arreio.agent.subagents import can_delegate, delegate, role_named
from arreio.agent.turn import Turn, turn_of
from arreio.context.agents import GENERAL
from arreio.context.skills import Skill, lookup_key
from arreio.core.errors import ArreioError, ToolError
from arreio.core.events import ToolFinished, ToolStarted
from arreio.core.messages import Section, new_call_id
from arreio.core.text import shorten
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools.typed import typed_tool


class SkillArguments(Struct):
    """A skill's name, and the text that follows it."""

    skill: str
    args: str = ""


def skill_tool(playbook: Playbook, actor: Actor) -> Tool:
    return typed_tool(
        "Skill",
        "Load a skill's instructions, then follow them.",
        SkillArguments,
        partial(_run, playbook, actor),
        is_internal=True,
        subject=lambda given: f"{lookup_key(given['skill'])} {given.get('args', '')}".strip(),
    )


def slash_command(playbook: Playbook, actor: Actor, turn: Turn) -> list[Section]:
    """What `/name arguments` stands for. A prompt that starts with anything else, such as a path, is text."""
    name, arguments = (*turn.prompt.strip().split(None, 1), "")[:2]
    if not name.startswith("/"):
        return []
    skills = actor.equipment.skills
    skill = skills.get(lookup_key(name))
    try:
        if skill and skill.is_for_user:
            call_id = new_call_id()
            turn.emit(ToolStarted(call_id, "Skill", {"skill": skill.name, "args": arguments}))
            output = _load(playbook, actor, turn, skill, arguments)
            turn.emit(ToolFinished(call_id, "Skill", output.text, output.is_error))
            return list(output.kept) or [
                Section(f"skill {skill.name}", f"Report this result:\n{output.text}")
            ]
        if text := actor.equipment.hub.prompt(name[1:], arguments, turn.cancel):
            return [Section(f"prompt {name}", text)]
    except ToolError as error:
        raise ArreioError(f"{name} failed: {error}") from error
    is_a_name = name[1:].replace("-", "").replace(":", "").isidentifier()
    if is_a_name and not os.path.exists(name):
        names = ", ".join(f"/{each.name}" for each in skills.values() if each.is_for_user)
        raise ArreioError(
            f"There is no command {name}. The skills here are: {shorten(names, 400) or 'none'}."
        )
    return []


def _run(playbook: Playbook, actor: Actor, arguments: SkillArguments, context: ToolContext) -> ToolOutput:
    skills = actor.equipment.skills
    skill = skills.get(lookup_key(arguments.skill))
    if skill is None or not skill.is_for_model:
        names = ", ".join(each.name for each in skills.values() if each.is_for_model)
        raise ToolError(
            f"You have no skill {shorten(arguments.skill, 60)}. The skills are: {names or 'none'}."
        )
    return _load(playbook, actor, turn_of(context), skill, arguments.args)


def _load(playbook: Playbook, actor: Actor, turn: Turn, skill: Skill, arguments: str) -> ToolOutput:
    if skill.document.text("context").lower() != "fork" or not can_delegate(actor):
        return ToolOutput(f"Loaded {skill.name}.", kept=(skill_body(actor, turn, skill, arguments),))
    role = role_named(actor, skill.document.text("agent") or GENERAL)
    child = turn.child()  # The skill's grants are then the subagent's alone.
    child.prompt = skill_body(actor, child, skill, arguments).text
    return delegate(playbook, actor.subagent(role), child)
