"""What a session's main agent and its subagents share."""

from collections.abc import Sequence

from arreio.agent.reviews import Reviews
from arreio.agent.safety import Safety
from arreio.config.merge import Configuration
from arreio.context.agents import load_roles
from arreio.context.instructions import Instructions
from arreio.context.skills import load_skills
from arreio.context.sources import Sources
from arreio.conversations.conversation import Conversation
from arreio.core.events import Emit, Notice
from arreio.core.messages import Usage
from arreio.core.text import well_formed
from arreio.core.tools import Tool
from arreio.hooks.runner import HookRunner
from arreio.mcp.connection import Connection
from arreio.mcp.hub import Hub
from arreio.safety.sandbox.sandbox import Sandbox, environment_without_keys
from arreio.snapshots.turn import TurnRecorder
from arreio.storage.folders import cache_folder, repository_root
from arreio.storage.outputs import OutputStore
from arreio.tools.bash import Shell


class Services:
    def __init__(
        self,
        configuration: Configuration,
        conversation: Conversation,
        own_tools: Sequence[Tool],
        builtin_tools: bool,
        sandbox: Sandbox | None = None,
    ) -> None:
        self.configuration = configuration
        self.settings = configuration.settings
        self.project = project = configuration.project
        self.log = log = conversation.path
        self.reviews = Reviews(conversation)
        self.own_tools = own_tools
        self.builtin_tools = builtin_tools
        self.warnings = list(configuration.warnings)
        self.outputs = OutputStore(cache_folder() / "output" / log.stem)
        self.safety = Safety(configuration, self.outputs.folder, sandbox)
        self._owns_sandbox = sandbox is None
        root = repository_root(project)
        self.sources = Sources(
            project, root, self.safety.is_readable, configuration.trust.allows, self.warnings
        )
        self.instructions = Instructions(self.sources, self.settings.claude_md_excludes)
        self.skills = load_skills(self.sources)
        self.roles = load_roles(self.sources)
        self.safety.boundaries.readable += [skill.path.parent.resolve() for skill in self.skills.values()]
        configuration.trust.settle()
        self.hooks = HookRunner(configuration.hooks, project, self.environment)
        servers = configuration.servers.items()
        self.hub = Hub([Connection(name, config, project, self.environment()) for name, config in servers])
        self.shells: list[Shell] = []
        # These three belong to the current turn.
        self.recorder: TurnRecorder | None = None
        self.halt: str | None = None
        self.side_usage = Usage()
        """Of subagents and summaries."""

    def environment(self) -> dict[str, str]:
        """For hooks and MCP servers."""
        return environment_without_keys() | self.safety.sandbox.variables

    def take_warnings(self) -> list[str]:
        """Each is said once."""
        new = list(
            dict.fromkeys([*self.warnings, *self.configuration.trust.take_notice(), *self.hub.new_failures()])
        )
        self.warnings.clear()
        return new

    def emit_warnings(self, emit: Emit) -> None:
        for warning in self.take_warnings():
            emit(Notice(well_formed(warning)))

    def close(self) -> None:
        self.hub.close()
        self.hooks.close()
        for shell in self.shells:
            shell.close()
        if self._owns_sandbox:
            self.safety.sandbox.close()
