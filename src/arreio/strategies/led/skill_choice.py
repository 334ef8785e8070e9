"""Which skill with numbered steps a request is for, and with what arguments."""

import json
from contextlib import suppress

from arreio.agent.actor import Actor
from arreio.context.catalogue import named
from arreio.context.skill_steps import procedure_in
from arreio.context.skills import Skill
from arreio.core.question import Question
from arreio.core.ranking import ranked
from arreio.finding.words import stems, telling_stems

MAX_OFFERED = 5
NONE = "none"


def sounds_like(request: str, name: str, description: str) -> bool:
    wanted = telling_stems(request)
    return bool(wanted & stems(name)) or len(wanted & stems(description)) > 1


def has_steps(skill: Skill) -> bool:
    is_forked = skill.document.text("context").lower() == "fork"
    return not is_forked and procedure_in(skill.document.body) is not None


def typed_skill(actor: Actor, request: str) -> Skill | None:
    """As in `/name arguments`."""
    name = request.split(None, 1)[0] if request.strip() else ""
    skill = named(actor.equipment.skills, name) if name.startswith("/") else None
    return skill if skill and skill.is_for_user else None


def likely_skills(actor: Actor, request: str) -> list[Skill]:
    """The likeliest first, since only a few are offered."""
    skills = actor.equipment.skills.values()
    likely = [
        each for each in skills if each.is_for_model and sounds_like(request, each.name, each.description)
    ]
    if len(likely) <= MAX_OFFERED:
        return likely
    order = ranked(request, [(each.name, each.description) for each in likely])
    return [likely[at] for at in dict.fromkeys([*order, *range(len(likely))])]


def which_skill(skills: list[Skill], request: str) -> Question:
    offered = skills[:MAX_OFFERED]
    lines = [f"{each.name}: {each.description[:300]}" for each in offered]
    text = "\n".join([*lines, f"{NONE}: anything else", "", f"Request: {request}"])
    choices = (*(each.name for each in offered), NONE)
    return Question("Choose the skill that fits the request.", text, choices=choices, max_tokens=60)


def which_arguments(skill: Skill, request: str) -> Question | None:
    hint = skill.document.text("argumenthint").strip("[]<> ") or " ".join(skill.document.items("arguments"))
    if not hint:
        return None
    schema = {"type": "object", "properties": {hint: {"type": "string"}}, "required": [hint]}
    text = f"Request: {request}\n\nField: {hint}"
    return Question(
        "Copy the field's value from the request, in as few words as you can.", text, schema=schema
    )


def arguments_in(reply: str) -> str:
    with suppress(ValueError, AttributeError, StopIteration):
        return str(next(iter(json.loads(reply).values()))).strip()
    return ""
