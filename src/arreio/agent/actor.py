"""The main agent, or one subagent."""

import os
from collections import deque
from collections.abc import Callable

from arreio.agent.briefing import Briefing, brief, fallback_mode, first_mode
from arreio.agent.consent import Consent
from arreio.agent.equipment import Equipment
from arreio.agent.hooks import MAX_CONTEXT_CHARACTERS, ActorHooks
from arreio.agent.reporting import Reporting
from arreio.context.agents import Role
from arreio.context.budget import Tally
from arreio.context.compaction import request_tokens
from arreio.conversations.conversation import Conversation
from arreio.core.cancel import Cancel
from arreio.core.events import Emit
from arreio.core.messages import Section, ToolMode
from arreio.core.model import ModelInfo, PermissionMode
from arreio.core.profile import Profile
from arreio.core.tools import Tool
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
        self.hooks = ActorHooks(equipment, self.workspace, self.reporting, identity)
        self.workspace.as_commands_see = equipment.sandbox.as_commands_see
        self.consent = Consent(equipment.permissions, self.hooks, lambda: self.mode)
        self.shell = Shell(
            self.workspace,
            equipment.sandbox,
            equipment.outputs,
            equipment.jobs,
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
        # A choice needs a schema, and a small question leaves no room to think.
        return self.info.enforces_schema and not self.equipment.project.settings.wants_thinking

    @property
    def mode(self) -> PermissionMode:
        own = [each.mode for each in self.roles if each.mode]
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
        if self._parent and not self.model_name:
            self.model = self._parent.model
            self.renew_briefing(self._parent.briefing.preamble.tool_mode)
        else:
            self.use(self.equipment.project.open_model(self.model_name, emit, cancel))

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
        self.briefing = brief(equipment, self.info, mode, [*built_in, *equipment.own_tools], self.roles)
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

    def _release_model(self) -> None:
        if self._owns_model:
            self.model.provider.close()
