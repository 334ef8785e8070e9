"""One agent, main or sub: a conversation with its own model, tools and context."""

import os
from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.agent.delegation import delegating_tools
from arreio.agent.gate import ToolGate
from arreio.agent.hooking import MAX_CONTEXT_CHARACTERS, AgentHooks, as_sections
from arreio.agent.reporting import REMINDER_CHARACTERS, Reporting
from arreio.agent.services import Services
from arreio.agent.toolbox import Toolbox
from arreio.config.profiles import choose_profile
from arreio.context import environment
from arreio.context.agents import Role
from arreio.context.compaction import Compactor
from arreio.context.instructions import Instructions
from arreio.context.memory import memory_sections
from arreio.context.skills import catalogue
from arreio.context.system import SYSTEM_PROMPT
from arreio.conversations.conversation import Conversation
from arreio.conversations.records import Setup
from arreio.core.cancel import Cancel
from arreio.core.errors import ContextOverflow
from arreio.core.events import Emit, Notice, Retrying
from arreio.core.messages import Message, Section, ToolResult, UserMessage
from arreio.core.model import ModelInfo, PermissionMode
from arreio.core.tools import Tool
from arreio.extensions.coaching import Coach
from arreio.extensions.until import Until
from arreio.loop.run import Halted, Run
from arreio.providers.connect import Target, connect
from arreio.providers.model import ChatModel
from arreio.providers.wire import ModelOptions
from arreio.tools.bash import Shell
from arreio.tools.edit import edit_tool
from arreio.tools.glob import glob_tool
from arreio.tools.grep import grep_tool
from arreio.tools.read import read_tool
from arreio.tools.todo import todo_tool
from arreio.tools.web import web_tool
from arreio.tools.workspace import Workspace
from arreio.tools.write import write_tool

MAX_STOP_BLOCKS = 8


def open_model(
    services: Services, name: str | None, emit: Emit, cancel: Cancel, may_fetch: bool = True
) -> ChatModel:
    settings = services.settings
    target = Target(
        settings.provider,
        settings.base_url,
        settings.discovery_ports,
        settings.embedded_idle_seconds,
        may_fetch,
    )
    options = ModelOptions(name, settings.context_window, settings.max_output_tokens, settings.thinking)
    return ChatModel(connect(target, options, emit, cancel), settings.tool_mode, settings.temperature)


class Worker:
    def __init__(
        self,
        services: Services,
        conversation: Conversation,
        parent: "Worker | None" = None,
        role: Role | None = None,
    ) -> None:
        self.services = services
        self.conversation = conversation
        self.roles: list[Role] = [*parent.roles, role] if parent and role else []
        self.workspace = Workspace(services.project, services.safety.searchable)
        self.compactor = Compactor(self, services.outputs)
        identity = {"agent_id": conversation.id, "agent_type": role.name} if role else {}
        self.reporting = Reporting(services.reviews, self.workspace, services.outputs)
        self.hooks = AgentHooks(services, self.workspace, self.reporting, identity)
        self.model: ChatModel | None = None
        self.model_name = role.model if role else services.settings.model
        self.steering: deque[str] = deque()
        self._parent = parent
        self.shell = Shell(
            self.workspace, services.safety.sandbox, services.outputs, self.reporting.from_command
        )
        services.shells.append(self.shell)
        self._fixed: list[Section] = []
        self._delivered: set[Section] = set()
        self._stop_blocks = 0
        self.until: Until | None = None
        self._coach: Coach
        self.gate: ToolGate

    @property
    def info(self) -> ModelInfo:
        assert self.model is not None
        return self.model.info

    def subagent(self, role: Role) -> "Worker":
        path = self.services.log.with_suffix("") / f"{os.urandom(6).hex()}.jsonl"
        worker = Worker(self.services, Conversation(self.services.project, path), self, role)
        worker.workspace.folder = self.workspace.folder
        return worker

    def get_ready(self, emit: Emit, cancel: Cancel) -> None:
        if self.model is None:
            name = self.model_name
            inherited = self._parent.model if self._parent and not name else None
            self.use(inherited.sibling() if inherited else open_model(self.services, name, emit, cancel))

    def change_model(self, name: str, emit: Emit, cancel: Cancel) -> None:
        old = self.model
        self.use(open_model(self.services, name, emit, cancel))
        self.model_name = name
        if old:
            old.close()

    def take_steering(self) -> list[str]:
        return [self.steering.popleft() for _ in range(len(self.steering))]

    def forget_deliveries(self) -> None:
        self._delivered.clear()

    def use(self, model: ChatModel) -> None:
        """Take this model, and fix the tools and the system prompt for it."""
        services, window = self.services, model.info.window
        self.model = model
        profile = choose_profile(model.info.name, model.tool_mode, services.settings.profile)
        model.profile = (
            replace(profile, max_reply_tokens=0) if services.settings.max_output_tokens else profile
        )
        model.on_new_mode = lambda: self.use(model)
        self._coach = Coach(profile, services.project, services.safety.searchable)
        self.hooks.context_limit = min(MAX_CONTEXT_CHARACTERS, model.info.result_limit)
        skills = [(each.name, each.description) for each in services.skills.values() if each.is_for_model]
        unlisted = [*["Skill"] * (not skills), *profile.unlisted]
        toolbox = Toolbox(services, self._tools(), unlisted, self.roles, window)
        listed = {spec.name for spec in toolbox.listed}
        role = self.roles[-1] if self.roles else None
        sections = [
            Section("system prompt", role.prompt if role else profile.system or SYSTEM_PROMPT),
            *services.instructions.at_start,
        ]
        if "Skill" in listed:
            sections += catalogue("skills", "Skills (load one with Skill when it fits):", skills, window)
        if "Agent" in listed and any(not each.is_built_in for each in services.roles.values()):
            roles = [(each.name, each.description) for each in services.roles.values()]
            sections += catalogue("subagents", "Subagent types:", roles, window // 2)
        sections += toolbox.sections
        if services.safety.boundaries.memory and not role and toolbox.offers("Write"):
            sections += memory_sections(
                services.sources, services.safety.boundaries.memory, window, profile.saves_notes
            )
        model.system, model.tools = "\n\n".join(section.text for section in sections), toolbox.listed
        self._fixed = [*sections, *model.tool_sections()]
        self.gate = ToolGate(
            services, toolbox, self.workspace, self.hooks, model.info, self._mode(), self._is_known
        )

    def begin(self, prompt: UserMessage, max_turns: int | None, emit: Emit, cancel: Cancel) -> Run:
        assert self.model is not None
        self._stop_blocks = 0
        if self.until:
            self.until.tries = 0
        self.reporting.begin(is_subagent=bool(self.roles))
        self._record_setup()
        self.conversation.append(replace(prompt, kept=(*self.opening_sections(prompt.text), *prompt.kept)))
        return Run(self.conversation, self.model, self.gate, self, emit, cancel, max_turns)

    def opening_sections(self, prompt: str = "") -> list[Section]:
        if self.model and self.model.profile.listing_characters and self.services.builtin_tools:
            return [self._coach.opening(prompt)]
        if environment.SOURCE in self.conversation.ledger.kept or not self.services.builtin_tools:
            return []
        project = self.services.project
        names = self.services.safety.searchable(project, environment.visible_names(project))
        return [
            environment.environment_section(project, names, (self.services.sources.root / ".git").exists())
        ]

    def close(self) -> None:
        self.conversation.close()
        if self.model:
            self.model.close()

    # What the loop asks of its supervisor.

    def before_request(self, emit: Emit, cancel: Cancel) -> None:
        self._check_halt()
        self.services.emit_warnings(emit)
        for text in self.take_steering():
            outcome = self.hooks.fire("UserPromptSubmit", {"prompt": text}, emit, cancel)
            self._check_halt()
            if not outcome.blocks:
                kept = tuple(as_sections("UserPromptSubmit hook", outcome))
                self.conversation.append(UserMessage(text, kept=kept, is_steering=True))
        self.compactor.before_request(emit, cancel)
        self._record_setup()

    def make_room(self, overflow: ContextOverflow, emit: Emit, cancel: Cancel) -> None:
        self.compactor.after_overflow(overflow, emit, cancel)
        self._record_setup()

    def objection(self, answer: str, emit: Emit, cancel: Cancel) -> str | None:
        last = self.conversation.messages[-2]
        if self.model and self.model.profile.retries and isinstance(last, ToolResult) and last.is_error:
            emit(Notice("The model's last step failed, whatever its answer says."))
        fields = {"stop_hook_active": self._stop_blocks > 0, "last_assistant_message": answer}
        if self.roles:
            fields["agent_transcript_path"] = str(self.conversation.path)
        outcome = self.hooks.fire("SubagentStop" if self.roles else "Stop", fields, emit, cancel)
        self._check_halt()
        if not (feedback := "\n".join([*outcome.blocks, *outcome.contexts])):
            if omission := self._coach.omission(answer):
                return omission
            if self.services.safety.mode_for(self._mode()) == "plan":  # It may change nothing.
                return None
            # A Stop hook's entries are news to the model, so they get more room than a reminder.
            room = self.info.result_limit if outcome.reports else REMINDER_CHARACTERS
            return self.reporting.objection(room, emit) or (
                self.until.objection(emit, cancel) if self.until else None
            )
        self._stop_blocks += 1
        if self._stop_blocks > MAX_STOP_BLOCKS:
            raise Halted(f"A Stop hook still objects after {MAX_STOP_BLOCKS} more tries: {feedback[:300]}")
        return f"Not finished yet. {feedback}"

    # What compaction asks of a conversation's owner.

    def fixed_sections(self) -> list[Section]:
        return self._fixed

    def summarise(self, messages: Sequence[Message], emit: Emit, cancel: Cancel) -> str:
        assert self.model is not None
        reply = self.model.reply(
            messages,
            lambda event: emit(event) if isinstance(event, Retrying) else None,
            cancel,
            answer_only=True,
        )
        self.services.side_usage += reply.usage
        return reply.text

    def changed_files(self) -> list[str]:
        return self.services.recorder.changed_files() if self.services.recorder else []

    def may_summarise(self, trigger: str, focus: str, emit: Emit, cancel: Cancel) -> bool:
        outcome = self.hooks.fire(
            "PreCompact", {"trigger": trigger, "custom_instructions": focus}, emit, cancel
        )
        self._check_halt()
        return not outcome.blocks

    def after_summary(self, trigger: str, summary: str, emit: Emit, cancel: Cancel) -> None:
        """The cache is lost anyway, so this is the moment to reload instructions, memory and tools."""
        assert self.model is not None
        services = self.services
        self.forget_deliveries()
        services.instructions = Instructions(services.sources, services.settings.claude_md_excludes)
        self.use(self.model)
        outcome = self.hooks.fire(
            "PostCompact", {"trigger": trigger, "compact_summary": summary}, emit, cancel
        )
        added = as_sections("PostCompact hook", outcome)
        added += [] if self.roles else self.hooks.start_session("compact", self.info.name, emit, cancel)
        if added := [section for section in added if not self._is_known(section)]:
            self.conversation.append(UserMessage("Go on.", from_harness=True, kept=tuple(added)))

    def _is_known(self, section: Section) -> bool:
        """Calls that run side by side may each find the same section. Only the first delivers it."""
        is_known = section in self._delivered or any(
            section in getattr(message, "kept", ()) for message in self.conversation.messages
        )
        self._delivered.add(section)
        return is_known

    def _mode(self) -> PermissionMode | None:
        modes = [each.mode for each in self.roles if each.mode]
        return "plan" if "plan" in modes else next(reversed(modes), None)

    def _check_halt(self) -> None:
        if self.services.halt:
            raise Halted(f"A hook stopped the run: {self.services.halt}")

    def _record_setup(self) -> None:
        assert self.model is not None
        model, info = self.model, self.info
        setup = Setup(
            info.provider,
            info.name,
            info.window,
            model.tool_mode,
            model.system,
            tuple(model.tools),
            model.temperature,
            self._fixed_sizes(),
            info.vision,
            *model.wire(),
            model.profile,
        )
        if setup != self.conversation.setup:
            self.conversation.append(setup)

    def _fixed_sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for section in self._fixed:
            sizes[section.source] = sizes.get(section.source, 0) + len(section.text)
        return sizes

    def _tools(self) -> list[Tool]:
        if not self.services.builtin_tools:
            return list(self.services.own_tools)
        on_files = [make(self.workspace) for make in (read_tool, write_tool, edit_tool, glob_tool, grep_tool)]
        return [
            self._coach.watching(self.shell.tool),
            *on_files,
            *delegating_tools(self),
            todo_tool(),
            web_tool(),
            *self.services.own_tools,
        ]
