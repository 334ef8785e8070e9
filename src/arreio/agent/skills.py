"""The Skill tool, and `/name` at the start of a prompt."""

import os
import re
from functools import partial

from msgspec import Struct

from arreio.agent.actor import Actor
from arreio.agent.hooks import as_sections
from arreio.agent.playbook import Playbook
from arreio.agent.skill_bodies import skill_body, skill_part
from arreio.agent.subagents import can_delegate, delegate, role_named
from arreio.agent.turn import Turn, turn_of
from arreio.context.agents import GENERAL
from arreio.context.catalogue import full_key, named, nearest
from arreio.context.skills import Skill
from arreio.core.errors import ArreioError, ToolError
from arreio.core.events import ToolFinished, ToolStarted
from arreio.core.messages import Section, new_call_id
from arreio.core.stopping import Stopped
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
        subject=lambda given: (
            f"{full_key(actor.equipment.skills, _split(given['skill'])[0])} {given.get('args', '')}".strip()
        ),
    )


def slash_command(playbook: Playbook, actor: Actor, turn: Turn) -> list[Section]:
    """What `/name arguments` stands for. A prompt that starts with anything else, such as a path, is text."""
    name, arguments = (*turn.prompt.strip().split(None, 1), "")[:2]
    if not name.startswith("/"):
        return []
    skills = actor.equipment.skills
    skill = named(skills, name)
    try:
        if skill and skill.is_for_user:
            asked = {"expansion_type": "slash_command", "command_name": skill.name, "command_args": arguments}
            outcome = actor.hooks.fire("UserPromptExpansion", asked | {"prompt": turn.prompt}, turn)
            if outcome.blocks or turn.halted():
                raise Stopped("halted", f"A hook refused {name}: {' '.join(outcome.blocks) or turn.halted()}")
            call_id = new_call_id()
            turn.emit(ToolStarted(call_id, "Skill", {"skill": skill.name, "args": arguments}))
            output = _load(playbook, actor, turn, skill, arguments)
            turn.emit(ToolFinished(call_id, "Skill", output.text, output.is_error))
            loaded = output.kept or [Section(f"skill {skill.name}", f"Report this result:\n{output.text}")]
            return [*loaded, *as_sections("UserPromptExpansion hook", outcome)]
        if text := actor.hub.prompt(name[1:], arguments, turn.cancel):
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


def _split(written: str) -> tuple[str, int]:
    """`name#2` is a long skill's second part."""
    found = re.fullmatch(r"(?s)(.*?) *#(\d{1,4})", written.strip())
    return (found[1], int(found[2])) if found else (written, 1)


def _run(playbook: Playbook, actor: Actor, arguments: SkillArguments, context: ToolContext) -> ToolOutput:
    skills, (name, part) = actor.equipment.skills, _split(arguments.skill)
    skill, turn = named(skills, name), turn_of(context)
    # The user may have begun one that the model could not have.
    if skill is None or not (skill.is_for_model or (part != 1 and skill.name in actor.skill_parts)):
        offered = [(each.name, each.description) for each in skills.values() if each.is_for_model]
        raise ToolError(f"You have no skill {shorten(name, 60)}. {nearest(name, offered)}")
    if part == 1:
        return _load(playbook, actor, turn, skill, arguments.args)
    if skill.name not in actor.skill_parts:
        actor.hooks.add(skill.hooks)
        skill_body(actor, turn, skill, arguments.args)
    return ToolOutput(f"Loaded part {part} of {skill.name}.", kept=(skill_part(actor, skill, part),))


def _load(playbook: Playbook, actor: Actor, turn: Turn, skill: Skill, arguments: str) -> ToolOutput:
    if skill.document.text("context").lower() != "fork" or not can_delegate(actor):
        body = skill_body(actor, turn, skill, arguments)
        actor.hooks.add(skill.hooks)
        count = len(actor.skill_parts[skill.name])
        return ToolOutput(f"Loaded {skill.name}{f', part 1 of {count}' if count > 1 else ''}.", kept=(body,))
    role = role_named(actor, skill.document.text("agent") or GENERAL)
    child = turn.child()  # The skill's grants are then the subagent's alone.
    child.prompt = skill_body(actor, child, skill, arguments).text
    subagent = actor.subagent(role)
    subagent.hooks.add(skill.hooks)
    subagent.skill_parts[skill.name] = actor.skill_parts.pop(skill.name)
    return delegate(playbook, subagent, child)
