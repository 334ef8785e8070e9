"""Choosing an actor's tool mode, profile, tools and system prompt, for one model."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from arreio.agent.equipment import Equipment
from arreio.agent.toolbox import Toolbox
from arreio.config.profiles import choose_profile, is_small
from arreio.config.settings import Settings
from arreio.context.agents import Role
from arreio.context.catalogue import catalogues
from arreio.context.memory import memory_sections
from arreio.context.system import SYSTEM_PROMPT
from arreio.core.errors import ArreioError
from arreio.core.messages import Section, ToolMode
from arreio.core.model import ModelInfo
from arreio.core.preamble import Preamble
from arreio.core.profile import Profile
from arreio.core.text import well_formed
from arreio.core.tools import Tool
from arreio.mcp.hub import Hub
from arreio.providers.calling.modes import describe_tools


class Briefing(Struct, frozen=True):
    """A preamble, with the tools behind it and the source of each of its parts."""

    preamble: Preamble
    toolbox: Toolbox
    sections: Sequence[Section]


def first_mode(info: ModelInfo, settings: Settings) -> ToolMode:
    chosen = settings.tool_mode
    if chosen == "grammar" and not info.accepts_schema:
        raise ArreioError(
            f"Grammar mode is not available for {info.provider.title()}. Use --tool-mode native."
        )
    # Much of the help for a small model needs its replies held to a schema.
    needs_help = is_small(info) and info.enforces_schema and not isinstance(settings.profile, str)
    return chosen or ("native" if info.native_tools and not needs_help else fallback_mode(info))


def fallback_mode(info: ModelInfo) -> ToolMode:
    return "grammar" if info.enforces_schema else "text"


def brief(
    equipment: Equipment,
    hub: Hub,
    info: ModelInfo,
    mode: ToolMode,
    tools: Sequence[Tool],
    roles: Sequence[Role],
) -> Briefing:
    settings, window = equipment.project.settings, info.window
    profile = choose_profile(is_small(info), mode, settings.profile)
    if settings.max_output_tokens:
        profile = replace(profile, max_reply_tokens=0)
    skills = [each for each in equipment.skills.values() if each.is_for_model]
    unlisted = profile.unlisted if skills else (*profile.unlisted, "Skill")
    if not equipment.is_attended or profile.examples:  # A small model would ask in place of working.
        unlisted = (*unlisted, "AskUserQuestion")
    toolbox = Toolbox(equipment, hub, tools, unlisted, [*equipment.customs.limits, *roles], window)
    listed = {spec.name for spec in toolbox.listed}
    sections = [
        Section("system prompt", _system_prompt(equipment, profile, roles)),
        *equipment.instructions.at_start,
    ]
    has_roles = "Agent" in listed and any(not each.is_built_in for each in equipment.roles.values())
    sections += catalogues(
        [
            (each.name, "" if each.override == "name-only" else each.description)
            for each in skills
            if "Skill" in listed
        ],
        [(each.name, each.description) for each in equipment.roles.values() if has_roles],
        window,
    )
    sections += toolbox.sections
    if equipment.boundaries.memory and not roles and toolbox.offers("Write"):
        sections += memory_sections(
            equipment.sources, equipment.boundaries.memory, window, profile.saves_notes
        )
    system = "\n\n".join(section.text for section in sections)
    skips_thinking = info.can_skip_thinking and not profile.thinks and settings.wants_thinking is None
    temperature = settings.temperature
    # Grammar mode asks for 0, which suits a small model. A larger one may loop at it.
    if temperature is None and mode == "grammar" and not is_small(info):
        temperature = info.stated_temperature
    preamble = Preamble(system, toolbox.listed, mode, profile, temperature, skips_thinking)
    return Briefing(preamble, toolbox, [*sections, *describe_tools(mode, toolbox.listed, profile)])


def _system_prompt(equipment: Equipment, profile: Profile, roles: Sequence[Role]) -> str:
    if roles:
        return roles[-1].prompt
    settings, persona, style = equipment.project.settings, equipment.customs.persona, equipment.customs.style
    parts = [
        settings.system_prompt or (persona.prompt if persona else profile.system or SYSTEM_PROMPT),
        style.text if style else None,
        settings.language and f"Always answer in {settings.language}.",
        settings.append_system_prompt,
    ]
    return well_formed("\n\n".join(filter(None, parts)))
