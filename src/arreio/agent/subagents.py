"""The Agent tool: a task for a fresh actor, in a turn of its own."""

from contextlib import closing
from functools import partial

from msgspec import Struct

from arreio.agent.actor import Actor
from arreio.agent.background import BackgroundSubagents
from arreio.agent.hooks import as_sections
from arreio.agent.playbook import Playbook
from arreio.agent.skill_bodies import skill_body
from arreio.agent.turn import Turn, turn_of
from arreio.context.agents import GENERAL, Role, is_claude_alias, is_claude_model
from arreio.context.catalogue import full_key, named, nearest
from arreio.core.errors import ArreioError, ToolError
from arreio.core.messages import UserMessage
from arreio.core.stopping import Stopped
from arreio.core.text import shorten
from arreio.core.tools import NEED_FOR_ITS_ARGUMENT, Tool, ToolContext, ToolOutput
from arreio.providers.model import ChatModel
from arreio.tools.typed import typed_tool

MAX_DEPTH = 3
DEFAULT_MAX_STEPS = 200


class AgentArguments(Struct):
    """A task, and who is to do it."""

    prompt: str
    subagent_type: str = GENERAL
    description: str = ""
    model: str = ""
    run_in_background: bool = False


def can_delegate(actor: Actor) -> bool:
    return len(actor.roles) < MAX_DEPTH


def agent_tool(playbook: Playbook, actor: Actor) -> Tool | None:
    if not can_delegate(actor):
        return None
    unlisted = ["description", "model", "run_in_background"]
    if all(role.is_built_in for role in actor.equipment.roles.values()):
        unlisted += "subagent_type", NEED_FOR_ITS_ARGUMENT
    return typed_tool(
        "Agent",
        "Run a subagent.",
        AgentArguments,
        partial(_run, playbook, actor),
        is_internal=True,
        uses_model=True,
        unlisted=tuple(unlisted),
        subject=lambda given: full_key(actor.equipment.roles, given.get("subagent_type") or GENERAL),
    )


def role_named(actor: Actor, name: str) -> Role:
    roles = actor.equipment.roles
    if role := named(roles, name):
        return role
    kinds = [(each.name, each.description) for each in roles.values()]
    raise ToolError(f"There is no subagent_type {shorten(name, 60)}. {nearest(name, kinds)}")


def delegate(playbook: Playbook, subagent: Actor, turn: Turn) -> ToolOutput:
    """Plays the subagent's only turn, and closes it."""
    equipment, role = subagent.equipment, subagent.roles[-1]
    turn.max_steps = role.max_steps or equipment.project.settings.max_turns or DEFAULT_MAX_STEPS
    unfinished = ""
    with closing(subagent):
        subagent.get_ready(turn.emit, turn.cancel)
        kept = as_sections("SubagentStart hook", subagent.hooks.fire("SubagentStart", {}, turn))
        for skill in filter(None, (named(equipment.skills, name) for name in role.skills)):
            subagent.hooks.add(skill.hooks)
            kept.append(skill_body(subagent, turn, skill, ""))
        try:
            playbook.play(subagent, turn, UserMessage(turn.prompt, kept=tuple(kept)))
        except Stopped as stopped:
            unfinished = f"The subagent did not finish. {stopped}"
    turn.cancel.check()
    text = "\n".join(filter(None, [unfinished, turn.answer, subagent.reporting.handed_back()]))
    return ToolOutput(text, is_error=bool(unfinished), details={"agent_id": subagent.conversation.id})


def _run(playbook: Playbook, actor: Actor, arguments: AgentArguments, context: ToolContext) -> ToolOutput:
    if not arguments.prompt.strip():
        raise ToolError("prompt must describe the whole task: the subagent sees nothing else.")
    turn, role = turn_of(context), role_named(actor, arguments.subagent_type or GENERAL)
    # A subagent's own subagents are waited for, so that none can outlive its caller's turn.
    in_background = (arguments.run_in_background or role.in_background) and not actor.roles
    if in_background:
        turn.extension(BackgroundSubagents).require_room()
    subagent = actor.subagent(role)
    name = arguments.model.strip()
    if (
        name.lower() == "inherit"
        or name == actor.info.name
        or (is_claude_model(name) and not is_claude_model(actor.info.name))
    ):
        subagent.model_name = None
    elif name and not is_claude_alias(name):
        subagent.use(_other_model(actor, turn, name))

    def work(child: Turn) -> ToolOutput:
        child.prompt = arguments.prompt
        return delegate(playbook, subagent, child)

    if in_background:
        return turn.extension(BackgroundSubagents).start(arguments.description or arguments.prompt, work)
    return work(turn.child())


def _other_model(actor: Actor, turn: Turn, name: str) -> ChatModel:
    """The model chose this name, so it may start no download, and take the work to no other provider."""
    others = shorten(", ".join(actor.info.alternatives), 300)
    remedy = f"Leave model out, or use one of: {others}" if others else "Leave model out."
    try:
        model = actor.equipment.project.open_model(name, turn.emit, turn.cancel, may_fetch=False)
    except ArreioError as error:
        raise ToolError(f"The model {shorten(name, 80)} is not available. {remedy}") from error
    if not model.info.is_local and (actor.info.is_local or model.info.address != actor.info.address):
        model.provider.close()
        raise ToolError(f"The model {shorten(name, 80)} does not run on this server. {remedy}")
    return model
