"""Turning a skill into the text that an actor follows."""

import os

from arreio.agent.actor import Actor
from arreio.agent.gate import ToolGate
from arreio.agent.turn import Turn
from arreio.context.skills import Skill, expand
from arreio.core.errors import ToolError
from arreio.core.messages import Section, ToolCall, new_call_id
from arreio.core.text import shorten, well_formed


def skill_variables(actor: Actor) -> dict[str, str]:
    return {
        "CLAUDE_PROJECT_DIR": well_formed(str(actor.equipment.project.folder)),
        "CLAUDE_SESSION_ID": actor.equipment.log.stem,
    }


def skill_body(actor: Actor, turn: Turn, skill: Skill, arguments: str) -> Section:
    """Its grants hold from here to the end of `turn`. Its commands and files pass the gate."""
    equipment = actor.equipment

    def through_gate(tool: str, **given: object) -> str:
        result = ToolGate(actor, turn).run(ToolCall(new_call_id(), tool, given))
        turn.cancel.check()
        if result.is_error and tool == "Bash":
            raise ToolError(
                f"The skill's command `{shorten(str(given['command']), 80)}` failed: {result.output}"
            )
        return result.output

    turn.grants += equipment.permissions.as_grants(skill.grants)
    text = expand(
        skill,
        arguments,
        skill_variables(actor),
        lambda command: through_gate("Bash", command=command),
        lambda path: through_gate("Read", file_path=well_formed(str(path))),
    )
    has_files = skill.path.name.lower() == "skill.md" and len(os.listdir(skill.path.parent)) > 1
    where = f" (its files are in {actor.workspace.name(skill.path.parent)})" if has_files else ""
    text = equipment.outputs.clip(well_formed(text), actor.info.window * 3 // 2)
    return Section(f"skill {skill.name}", f"Follow the skill {skill.name}{where}:\n{text}")
