"""What a session takes from the user's files, beside the settings: skills, roles, a style and more."""

from msgspec.structs import replace

from arreio.agent.permissions import Permissions
from arreio.agent.project import Project
from arreio.config.programs import Programs
from arreio.context.agents import Role, load_roles
from arreio.context.catalogue import named
from arreio.context.skills import load_skills
from arreio.context.sources import Sources
from arreio.context.styles import chosen_style
from arreio.core.errors import ArreioError
from arreio.core.parts import Inventory
from arreio.lsp.known import LanguageServerConfig, language_servers, search_path
from arreio.mcp.catalogue import safe_name
from arreio.mcp.config import Declared, ServerConfig
from arreio.storage.folders import repository_root


class Customs:
    """Read once, when a session opens."""

    def __init__(self, project: Project, permissions: Permissions) -> None:
        settings, locks, selection = project.settings, project.locks, project.selection
        self.inventory = Inventory(project.parts)
        self._programs = Programs(project.folder, settings, locks, project.trust, self.inventory)
        self.sources = Sources(
            project.folder,
            repository_root(project.folder),
            permissions.is_readable,
            project.trust.allows,
            self.inventory,
            project.plugins,
            locks.only_plugins_give,
            self._programs.admit_hooks,
        )
        at_once = replace(self.sources, is_readable=permissions.reading_test())
        may_grant = not locks.allow_managed_permission_rules_only
        self.skills = (
            load_skills(at_once, settings.skill_overrides, may_grant) if selection.has_skills else {}
        )
        self.servers_of: dict[str, dict[str, ServerConfig]] = {}
        """By a role's name."""
        self.roles = {
            key: self._with_servers(role) for key, role in load_roles(at_once, selection.agents).items()
        }
        self.style = chosen_style(self.sources, settings.output_style)
        self.language_servers: dict[str, LanguageServerConfig] = {}
        # A container has its own programs, and no input for them.
        if not settings.sandbox.startswith("docker:"):
            path = search_path(project.folder, settings.variables, settings.sandbox == "on")
            self.language_servers = language_servers(
                settings.lsp_servers, project.plugins, path, self.inventory
            )
        self.scripts = self._programs.scripts
        self.persona = named(self.roles, settings.agent) if settings.agent else None
        """The role that the main agent plays."""
        if settings.agent and not self.persona:
            names = ", ".join(each.name for each in self.roles.values())
            raise ArreioError(f"There is no agent {settings.agent}. The agents are: {names}.")
        self.limits = [self.persona] if self.persona else []
        """Roles that narrow the tools of every actor."""
        if selection.tools is not None:
            self.limits.append(Role("", "", "", [*selection.tools, "mcp__*"]))

    def _with_servers(self, role: Role) -> Role:
        declared = (
            Declared(name, each, role.path, role.is_projects, role.plugin)
            for name, each in role.servers.items()
        )
        admitted = {each.name: self._programs.admit_server(each) for each in declared}
        servers = self.servers_of[role.name] = {name: each for name, each in admitted.items() if each}
        own_tools = [f"mcp__{safe_name(name)}" for name in servers]
        return replace(role, tools=[*role.tools, *own_tools]) if role.tools else role
