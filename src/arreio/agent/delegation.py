"""The Skill and Agent tools, and `/name` at the start of a prompt."""

import os
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from arreio.agent.hooking import as_sections
from arreio.context.agents import GENERAL, Role
from arreio.context.skills import Skill, expand, lookup_key
from arreio.core import events
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, ToolError
from arreio.core.messages import Section, ToolCall, UserMessage
from arreio.core.text import shorten, well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools.typed import typed_tool

if TYPE_CHECKING:
    from arreio.agent.worker import Worker

MAX_DEPTH = 3
DEFAULT_MAX_TURNS = 200

_OWN_VOICE = (
    events.TextDelta,
    events.ThinkingDelta,
    events.StepStarted,
    events.ReplyStarted,
    events.ReplyFinished,
    events.Retrying,
)


class SkillArguments(Struct):
    skill: str
    args: str = ""


class AgentArguments(Struct):
    prompt: str
    subagent_type: str = GENERAL
    description: str = ""
    model: str = ""
    run_in_background: bool = False


def delegating_tools(worker: "Worker") -> list[Tool]:
    roles = worker.services.roles
    skill = typed_tool(
        "Skill",
        "Load a skill's instructions, then follow them.",
        SkillArguments,
        partial(_use_skill, worker),
        is_internal=True,
        subject=lambda given: f"{lookup_key(given['skill'])} {given.get('args', '')}".strip(),
    )
    has_own_roles = any(not role.is_built_in for role in roles.values())
    agent = typed_tool(
        "Agent",
        "Give a task to a fresh subagent.",
        AgentArguments,
        partial(_use_agent, worker),
        is_internal=True,
        unlisted=("description", "model", "run_in_background", *["subagent_type"] * (not has_own_roles)),
        subject=lambda given: lookup_key(given.get("subagent_type") or GENERAL),
    )
    return [skill, *[agent] * (len(worker.roles) < MAX_DEPTH)]


def slash_command(worker: "Worker", prompt: str, emit: events.Emit, cancel: Cancel) -> list[Section]:
    """What `/name arguments` stands for. A prompt that starts with anything else, such as a path, is text."""
    name, arguments = (*prompt.strip().split(None, 1), "")[:2]
    if not name.startswith("/"):
        return []
    skill = worker.services.skills.get(lookup_key(name))
    try:
        if skill and skill.is_for_user:
            call_id = _new_id()
            emit(events.ToolStarted(call_id, "Skill", {"skill": skill.name, "args": arguments}))
            output = _loaded(worker, skill, arguments, emit, cancel)
            emit(events.ToolFinished(call_id, "Skill", output.text, output.is_error))
            return list(output.kept) or [
                Section(f"skill {skill.name}", f"Report this result:\n{output.text}")
            ]
        if text := worker.services.hub.prompt(name[1:], arguments, cancel):
            return [Section(f"prompt {name}", text)]
    except ToolError as error:
        raise ArreioError(f"{name} failed: {error}") from error
    if (
        "/" not in name[1:]
        and name[1:].replace("-", "").replace(":", "").isidentifier()
        and not os.path.exists(name)
    ):
        names = ", ".join(f"/{each.name}" for each in worker.services.skills.values() if each.is_for_user)
        raise ArreioError(
            f"There is no command {name}. The skills here are: {shorten(names, 400) or 'none'}."
        )
    return []


def _new_id() -> str:
    return os.urandom(5).hex()[:9]


def _use_skill(worker: "Worker", arguments: SkillArguments, context: ToolContext) -> ToolOutput:
    skill = worker.services.skills.get(lookup_key(arguments.skill))
    if skill is None or not skill.is_for_model:
        names = ", ".join(each.name for each in worker.services.skills.values() if each.is_for_model)
        raise ToolError(
            f"You have no skill {shorten(arguments.skill, 60)}. The skills are: {names or 'none'}."
        )
    return _loaded(worker, skill, arguments.args, context.emit, context.cancel)


def _body(worker: "Worker", skill: Skill, arguments: str, emit: events.Emit, cancel: Cancel) -> Section:
    services = worker.services

    def through_gate(tool: str, **given: object) -> str:
        result = worker.gate.run(ToolCall(_new_id(), tool, given), emit, cancel)
        cancel.check()
        if result.is_error and tool == "Bash":
            raise ToolError(
                f"The skill's command `{shorten(str(given['command']), 80)}` failed: {result.output}"
            )
        return result.output

    services.safety.grant(skill.grants)
    variables = {
        "CLAUDE_PROJECT_DIR": well_formed(str(services.project)),
        "CLAUDE_SESSION_ID": services.log.stem,
    }
    text = expand(
        skill,
        arguments,
        variables,
        lambda command: through_gate("Bash", command=command),
        lambda path: through_gate("Read", file_path=well_formed(str(path))),
    )
    has_files = skill.path.name.lower() == "skill.md" and len(os.listdir(skill.path.parent)) > 1
    where = f" (its files are in {worker.workspace.name(skill.path.parent)})" * has_files
    text = services.outputs.clip(well_formed(text), worker.info.window * 3 // 2)
    return Section(f"skill {skill.name}", f"Follow the skill {skill.name}{where}:\n{text}")


def _loaded(worker: "Worker", skill: Skill, arguments: str, emit: events.Emit, cancel: Cancel) -> ToolOutput:
    body = _body(worker, skill, arguments, emit, cancel)
    if skill.document.text("context").lower() == "fork" and len(worker.roles) < MAX_DEPTH:
        return _delegate(
            worker, _role(worker, skill.document.text("agent") or GENERAL), body.text, emit, cancel
        )
    return ToolOutput(f"Loaded {skill.name}.", kept=(body,))


def _role(worker: "Worker", name: str) -> Role:
    if role := worker.services.roles.get(lookup_key(name)):
        return role
    raise ToolError(
        f"subagent_type must be one of: {', '.join(each.name for each in worker.services.roles.values())}."
    )


def _use_agent(worker: "Worker", arguments: AgentArguments, context: ToolContext) -> ToolOutput:
    if not arguments.prompt.strip():
        raise ToolError("prompt must describe the whole task: the subagent sees nothing else.")
    role = _role(worker, arguments.subagent_type or GENERAL)
    return _delegate(worker, role, arguments.prompt, context.emit, context.cancel)


def _delegate(parent: "Worker", role: Role, prompt: str, emit: events.Emit, cancel: Cancel) -> ToolOutput:
    def quietly(event: events.Event) -> None:
        if not isinstance(event, _OWN_VOICE):  # The caller's answer is the only one that a front end shows.
            emit(event)

    services, worker = parent.services, parent.subagent(role)
    try:
        worker.get_ready(quietly, cancel)
        kept = as_sections("SubagentStart hook", worker.hooks.fire("SubagentStart", {}, quietly, cancel))
        skills = [skill for name in role.skills if (skill := services.skills.get(lookup_key(name)))]
        kept += [_body(worker, skill, "", quietly, cancel) for skill in skills]
        turns = role.max_turns or services.settings.max_turns or DEFAULT_MAX_TURNS
        run = worker.begin(UserMessage(prompt, kept=tuple(kept)), turns, quietly, cancel)
        try:
            status, reason = run.until_finished()
        finally:
            services.side_usage += run.usage
    finally:
        worker.close()
    cancel.check()
    details = {"agent_id": worker.conversation.id}
    answer = "\n".join(filter(None, [run.answer, worker.reporting.handed_back()]))
    if status == "done":
        return ToolOutput(answer, details=details)
    return ToolOutput(f"The subagent did not finish. {reason}\n{answer}".strip(), True, details=details)
