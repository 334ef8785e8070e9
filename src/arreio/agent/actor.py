"""The main agent, or one subagent."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from arreio.agent.briefing import Briefing, brief, fallback_mode, first_mode
from arreio.agent.consent import Consent
from arreio.agent.equipment import Equipment
from arreio.agent.hooks import MAX_CONTEXT_CHARACTERS, ActorHooks
from arreio.agent.reporting import Reporting
from arreio.agent.turn import Turn
from arreio.context.agents import Role, is_claude_model
from arreio.context.budget import Tally
from arreio.context.compaction import request_tokens
from arreio.conversations.conversation import Conversation
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.messages import JsonObject, Section, ToolMode
from arreio.core.model import ModelInfo, PermissionMode
from arreio.core.profile import Profile
from arreio.core.tools import Tool
from arreio.hooks.config import Hook
from arreio.hooks.handlers import HandlerRun
from arreio.mcp.hub import Hub
from arreio.providers.model import ChatModel
from arreio.tools.bash import Shell
from arreio.tools.workspace import Workspace


class Actor:
    """A model, a toolbox and a history. It is connected by `get_ready` or `use`, and can then take turns."""

    model: ChatModel
    briefing: Briefing

    def __init__(
        self,
        equipment: Equipment,
        conversation: Conversation,
        built_in_tools: Callable[["Actor"], list[Tool]],
        parent: "Actor | None" = None,
        role: Role | None = None,
    ) -> None:
        self.equipment = equipment
        self.conversation = conversation
        self.is_ready = False
        self.model_name = role.model if role else equipment.project.settings.model
        self.roles: list[Role] = [*parent.roles, role] if parent and role else []
        """Its own, last, and its callers'. The main agent has none."""
        self.workspace = Workspace(equipment.project.folder, equipment.permissions.searchable)
        self.reporting: Reporting = Reporting(
            equipment.reviews, self.workspace, equipment.outputs, parent.reporting if parent else None
        )
        identity = {"agent_id": conversation.id, "agent_type": role.name} if role else {}
        self.hooks: ActorHooks = ActorHooks(
            equipment, self.workspace, self.reporting, identity, self._run_hook
        )
        self.hooks.add([each for each in parent.hooks.own if "Stop" not in each.event] if parent else [])
        played = role or equipment.customs.persona
        self.hooks.add(played.hooks if played else [])
        self._own_servers = equipment.connections_to(
            equipment.customs.servers_of.get(role.name, {}) if role else {}
        )
        self.hub: Hub = parent.hub if parent else equipment.hub
        if self._own_servers:
            self.hub = self.hub.with_more(self._own_servers)
        self.skill_parts: dict[str, list[str]] = {}
        """Of each long skill, as it was last expanded."""
        self.workspace.as_commands_see = equipment.sandbox.as_commands_see
        self.workspace.buffer = lambda path: equipment.buffers(path)
        self.consent = Consent(equipment.permissions, self.hooks, lambda: self.mode)
        self.shell = Shell(
            self.workspace,
            equipment.sandbox,
            equipment.outputs,
            equipment.jobs,
            equipment.spare_shell,
            self.reporting.from_command,
            self.consent.network_leave,
        )
        self.steering: deque[str] = deque()
        self._built_in_tools = built_in_tools
        self._parent = parent
        self._owns_model = False
        self._delivered: set[Section] = set()
        self._tally = Tally()

    @property
    def info(self) -> ModelInfo:
        return self.model.info

    @property
    def profile(self) -> Profile:
        return self.briefing.preamble.profile

    @property
    def can_be_led(self) -> bool:
        if not self.profile.leads or not self.equipment.has_built_in_tools or self.roles:
            return False
        if self.equipment.customs.limits:  # The harness's own steps would need tools that are left out.
            return False
        # A choice needs a schema, and a small question leaves no room to think.
        return self.info.enforces_schema and not self.equipment.project.settings.wants_thinking

    @property
    def mode(self) -> PermissionMode:
        own = [each.mode for each in (*self.equipment.customs.limits, *self.roles) if each.mode]
        if "plan" in own:
            return self.equipment.permissions.mode_for("plan")
        return self.equipment.permissions.mode_for(own[-1] if own else None)

    def subagent(self, role: Role) -> "Actor":
        path = self.equipment.log.with_suffix("") / f"{os.urandom(6).hex()}.jsonl"
        conversation = Conversation(self.equipment.project.folder, path)
        actor = Actor(self.equipment, conversation, self._built_in_tools, self, role)
        actor.workspace.folder = self.workspace.folder
        return actor

    def get_ready(self, emit: Emit, cancel: Cancel) -> None:
        if self.is_ready:
            return
        for connection in self._own_servers:
            connection.start()
        for connection in self._own_servers:
            connection.wait(cancel)
            if connection.failure:
                emit(Notice(connection.failure))
        if (
            self._parent
            and is_claude_model(self.model_name or "")
            and not is_claude_model(self._parent.info.name)
        ):
            self.model_name = None
        if self._parent and not self.model_name:
            self.model = self._parent.model
            self.renew_briefing(self._parent.briefing.preamble.tool_mode)
        else:
            self.use(self.equipment.project.open_model(self.model_name, emit, cancel))

    def prefer(self, name: str, emit: Emit, cancel: Cancel) -> None:
        """That model, unless the server has another and none of that name."""
        with suppress(ArreioError):
            self.get_ready(emit, cancel)
        if not self.is_ready or name in (each.removesuffix(":latest") for each in self.info.alternatives):
            self.model_name, self.is_ready = name, False
        elif self.info.name.removesuffix(":latest") != name:
            emit(Notice(f"The server has no model {name}, so {self.info.name} is used."))

    def use(self, model: ChatModel) -> None:
        """Take over this model, in place of any other."""
        mode = first_mode(model.info, self.equipment.project.settings)
        self._release_model()
        self.model, self._owns_model = model, True
        self.renew_briefing(mode)

    def renew_briefing(self, mode: ToolMode) -> None:
        """It is otherwise fixed, so that every request extends the last."""
        equipment = self.equipment
        built_in = self._built_in_tools(self) if equipment.has_built_in_tools else []
        self.briefing = brief(
            equipment, self.hub, self.info, mode, [*built_in, *equipment.own_tools], self.roles
        )
        self.hooks.context_limit = min(MAX_CONTEXT_CHARACTERS, self.info.result_limit)
        self.is_ready = True

    def leave_native_mode(self) -> bool:
        """Whether it could: the user's own choice of mode stands."""
        if self.equipment.project.settings.tool_mode or self.briefing.preamble.tool_mode != "native":
            return False
        self.renew_briefing(fallback_mode(self.info))
        return True

    def tokens(self) -> int:
        """In the next request."""
        return request_tokens(self.conversation, self.briefing.sections, self._tally)

    def take_steering(self) -> list[str]:
        return [self.steering.popleft() for _ in range(len(self.steering))]

    def is_known(self, section: Section) -> bool:
        """Calls that run side by side may each find the same section. Only the first delivers it."""
        is_known = section in self._delivered or any(
            section in getattr(message, "kept", ()) for message in self.conversation.messages
        )
        self._delivered.add(section)
        return is_known

    def forget_deliveries(self) -> None:
        self._delivered.clear()

    def close(self) -> None:
        self.conversation.close()
        self._release_model()
        for connection in self._own_servers:
            connection.close()

    def _run_hook(self, turn: Turn, hook: Hook, given: JsonObject, cancel: Cancel) -> HandlerRun:
        from arreio.agent.inner_hooks import run_inside

        if not self.is_ready:
            return HandlerRun(None, stderr="has no model to ask")
        return run_inside(self.model, self.hub, turn.count, hook, given, cancel)

    def _release_model(self) -> None:
        if self._owns_model:
            self.model.provider.close()
