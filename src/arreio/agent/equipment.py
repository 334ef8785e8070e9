"""The parts of a session that its actors share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from arreio.agent.customs import Customs
from arreio.agent.eliciting import fill_in
from arreio.agent.permissions import Permissions
from arreio.agent.project import Project
from arreio.agent.reviews import Reviews
from arreio.context.instructions import Instructions
from arreio.conversations.conversation import Conversation
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.text import well_formed
from arreio.core.tools import Tool
from arreio.hooks.runner import HookRunner
from arreio.lsp.pool import LanguageServers
from arreio.mcp.config import ServerConfig
from arreio.mcp.connection import Connection
from arreio.mcp.hub import Hub
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.storage.files import locked
from arreio.storage.folders import cache_folder, make_private, state_folder
from arreio.storage.outputs import OutputStore
from arreio.tools.background import BackgroundJobs
from arreio.tools.spare_shell import SpareShell

SECONDS_TO_AWAIT_AN_EDIT = 20


class Equipment:
    """A session's sandbox, rules, hooks, MCP servers and context files. Nothing here belongs to a turn."""

    def __init__(
        self,
        project: Project,
        conversation: Conversation,
        own_tools: Sequence[Tool],
        has_built_in_tools: bool,
        sandbox: Sandbox | None,
    ) -> None:
        """With `sandbox`, commands run beside its owner's, and can reach the servers there."""
        folder, settings = project.folder, project.settings
        self.project = project
        self.log = conversation.path
        self.reviews = Reviews(conversation)
        self.own_tools = own_tools
        self.has_built_in_tools = has_built_in_tools
        self.warnings = list(project.warnings)
        self.outputs = OutputStore(cache_folder() / "output" / self.log.stem)
        self.boundaries = project.boundaries(self.outputs.folder)
        self.sandbox = sandbox or Sandbox(settings.sandbox, self.boundaries, settings.variables)
        self._owns_sandbox = sandbox is None
        self.permissions = Permissions(project, self.boundaries, self.sandbox)
        self.customs = customs = Customs(project, self.permissions)
        self.sources, self.skills, self.roles = customs.sources, customs.skills, customs.roles
        self.instructions = Instructions(self.sources, settings.claude_md_excludes)
        self.boundaries.show(skill.path.parent for skill in self.skills.values() if not skill.plugin)
        self.boundaries.protect(customs.scripts)
        self.permissions.ask_before_agents(each.name for each in self.roles.values() if each.is_isolated)
        project.trust.settle()
        if project.fences.required_by and not self.sandbox.works():
            cause = self.sandbox.problem or "it is turned off."
            raise ArreioError(
                f"The sandbox settings in {project.fences.required_by} need a sandbox, but {cause}"
            )
        self.hooks = HookRunner(project.hooks, folder, self.environment)
        personas = customs.servers_of.get(customs.persona.name, {}) if customs.persona else {}
        self.hub = Hub(self.connections_to({**project.servers, **personas}), fill_in)
        self.language_servers = LanguageServers(customs.language_servers, self.sandbox, folder, self.announce)
        self.buffers: Callable[[Path], str | None] = lambda _: None
        """A file's text in the user's editor, if there is one."""
        self.jobs = BackgroundJobs(self.announce, self.sandbox.patrol)
        self.spare_shell = SpareShell(self.sandbox)
        self.is_attended = False
        """Whether a person is there to be asked."""
        self.listener: Emit | None = None
        """Hears at once what happens between steps or turns. Without one, that waits for the next step."""
        if self._owns_sandbox:
            self.sandbox.announce = self.announce

    def connections_to(self, servers: Mapping[str, ServerConfig]) -> list[Connection]:
        return [
            Connection(name, each, self.project.folder, self.environment()) for name, each in servers.items()
        ]

    def announce(self, text: str) -> None:
        if listener := self.listener:
            listener(Notice(well_formed(text)))
        else:
            self.warnings.append(text)

    def editing(self) -> AbstractContextManager[None]:
        """Held around an edit, or subagents and runs that work side by side would drop each other's."""
        return locked(make_private(state_folder()) / "editing.lock", SECONDS_TO_AWAIT_AN_EDIT)

    def environment(self) -> dict[str, str]:
        """For hooks and MCP servers."""
        return self.sandbox.environment_for({})

    def reload_instructions(self) -> None:
        self.instructions = Instructions(self.sources, self.project.settings.claude_md_excludes)

    def take_warnings(self) -> list[str]:
        """Each is said once."""
        new = [self.warnings.pop(0) for _ in range(len(self.warnings))]  # Another thread may add one.
        new += [
            *self.customs.inventory.take_summary(),
            *self.project.trust.take_notice(),
            *self.hub.new_failures(),
        ]
        return list(dict.fromkeys(new))

    def emit_warnings(self, emit: Emit) -> None:
        for warning in self.take_warnings():
            emit(Notice(well_formed(warning)))

    def close(self) -> None:
        self.hub.close()
        self.language_servers.close()
        self.hooks.close()
        self.jobs.close()
        self.spare_shell.close()
        if self._owns_sandbox:
            self.sandbox.close()
