"""Turning a skill into the text that an actor follows."""

import os

from arreio.agent.actor import Actor
from arreio.agent.gate import ToolGate
from arreio.agent.turn import Turn
from arreio.context.placeholders import Placeholders, expand
from arreio.context.skills import Skill
from arreio.core.errors import ToolError
from arreio.core.messages import Section, ToolCall, new_call_id
from arreio.core.text import counted, shorten, well_formed


def skill_variables(actor: Actor) -> dict[str, str]:
    return {
        "CLAUDE_PROJECT_DIR": well_formed(str(actor.equipment.project.folder)),
        "CLAUDE_SESSION_ID": actor.equipment.log.stem,
    }


def skill_body(actor: Actor, turn: Turn, skill: Skill, arguments: str) -> Section:
    """Its grants hold from here to the end of `turn`. Its commands and files pass the gate.

    Of a long one, this is the first part.
    """
    equipment = actor.equipment

    def through_gate(tool: str, **given: object) -> str:
        if tool == "Bash" and equipment.project.locks.disable_skill_shell_execution:
            return "[Not run: a setting forbids commands in skills.]"
        result = ToolGate(actor, turn).run(ToolCall(new_call_id(), tool, given))
        turn.cancel.check()
        if result.is_error and tool == "Bash":
            raise ToolError(
                f"The skill's command `{shorten(str(given['command']), 80)}` failed: {result.output}"
            )
        return result.output

    placeholders = Placeholders(skill, "", skill_variables(actor))
    turn.grants += equipment.permissions.as_refusals(skill.document.items("disallowedtools"))
    turn.grants += equipment.permissions.as_grants([placeholders.in_rule(each) for each in skill.grants])
    text = expand(
        skill,
        arguments,
        skill_variables(actor),
        lambda command: through_gate("Bash", command=command),
        lambda path: through_gate("Read", file_path=well_formed(str(path))),
    )
    actor.skill_parts[skill.name] = in_parts(well_formed(text), actor.info.window * 3 // 2)
    return skill_part(actor, skill, 1)


def skill_part(actor: Actor, skill: Skill, number: int) -> Section:
    parts, name = actor.skill_parts[skill.name], skill.name
    if not 0 < number <= len(parts):
        raise ToolError(f"{name} has {counted(len(parts), 'part')}.")
    text = parts[number - 1]
    if number < len(parts):
        text += (
            f'\n[Part {number} of {len(parts)}. For the next, call Skill with skill="{name}#{number + 1}".]'
        )
    if number > 1:
        return Section(f"skill {name}#{number}", f"The skill {name} goes on:\n{text}")
    has_files = skill.path.name.lower() == "skill.md" and len(os.listdir(skill.path.parent)) > 1
    where = f" (its files are in {actor.workspace.name(skill.path.parent)})" if has_files else ""
    return Section(f"skill {name}", f"Follow the skill {name}{where}:\n{text}")


def in_parts(text: str, limit: int) -> list[str]:
    """Together they are the whole. Each ends before a heading, or else at the nearest break."""
    parts, start = [], 0
    while len(text) - start > limit:
        breaks = (text.rfind(each, start + limit // 2, start + limit) for each in ("\n#", "\n\n", "\n", " "))
        end = next((each + 1 for each in breaks if each >= 0), start + limit)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]
