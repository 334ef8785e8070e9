"""What a front end may learn about a session."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from arreio.agent import doctor
from arreio.agent.actor import Actor
from arreio.agent.context_report import ContextReport, context_report
from arreio.agent.findings import Finding
from arreio.context.skills import Skill
from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import ArreioError, ToolError
from arreio.core.events import Emit, Notice
from arreio.core.messages import AssistantMessage, JsonObject, Section
from arreio.core.model import ModelInfo, PermissionMode
from arreio.core.parts import Part
from arreio.core.profile import Profile
from arreio.core.text import well_formed
from arreio.core.verdicts import Held, OpenEntry
from arreio.finding.passages import Passage
from arreio.providers.absent import AbsentProvider
from arreio.providers.model import ChatModel
from arreio.safety.permissions.rules import Rule
from arreio.tools.listing import files_under


class Overview(Struct, frozen=True):
    """A session at one moment."""

    model: ModelInfo | None
    model_name: str | None
    """As it was chosen, if it was."""
    window_share: float | None
    mode: PermissionMode
    """In effect: without a sandbox, `auto` is `default`."""
    sandbox_problem: str | None
    """Known once the sandbox has been tried."""
    has_network: bool
    rules: list[Rule]
    writable: list[Path]
    scratch: Path
    memory: tuple[Path, ...]
    """Our folder of notes, then Claude Code's. Empty if memory is off."""
    instructions: list[str]
    skills: list[Skill]
    turns: int
    requests: list[str]
    dropped_turns: int
    log: Path
    last_answer: str


class Inspector:
    """Looks at a session, and tries its parts. Nothing here sends a prompt or changes the conversation."""

    def __init__(self, main: Actor, next_opening: Callable[[], list[Section]]) -> None:
        self._main = main
        self._equipment = main.equipment
        self._next_opening = next_opening

    def overview(self) -> Overview:
        main, equipment, boundaries = self._main, self._equipment, self._equipment.boundaries
        requests, messages = main.conversation.ledger.requests, main.conversation.messages
        last = messages[-1] if messages else None
        return Overview(
            model=main.info if main.is_ready else None,
            model_name=main.model_name,
            window_share=main.tokens() / main.info.window if main.is_ready else None,
            mode=main.mode,
            sandbox_problem=equipment.sandbox.problem,
            has_network=boundaries.network,
            rules=[*equipment.permissions.rules],
            writable=[*boundaries.writable],
            scratch=boundaries.scratch,
            memory=boundaries.memory or (),
            instructions=[section.source for section in equipment.instructions.at_start],
            skills=[*equipment.skills.values()],
            turns=len(requests),
            requests=[each.message.text for each in requests],
            dropped_turns=len(main.conversation.dropped_turns),
            log=main.conversation.path,
            last_answer=last.text if isinstance(last, AssistantMessage) else "",
        )

    def servers(self) -> list[str]:
        """The addresses at which the user can open those that commands started."""
        return [f"http://127.0.0.1:{port}" for port in self._equipment.sandbox.servers().values()]

    def commands(self) -> dict[str, str]:
        """The slash commands that skills and MCP prompts give, each with what it does."""
        skills = {
            f"/{each.name}": each.description for each in self._equipment.skills.values() if each.is_for_user
        }
        return skills | {f"/{name}": prompt.description for name, _, prompt in self._equipment.hub.prompts()}

    def offerings(self) -> JsonObject:
        """What a ready session has, under the names that Claude Code's first message gives them."""
        equipment, style = self._equipment, self._equipment.customs.style
        servers = [
            {
                "name": each.name,
                "status": "failed" if each.failure else "connected" if each.settled.is_set() else "pending",
            }
            for each in equipment.hub.connections
        ]
        return {
            "tools": [each.name for each in self._main.briefing.preamble.tools],
            "mcp_servers": servers,
            "slash_commands": [name[1:] for name in self.commands()],
            "skills": [each.name for each in equipment.skills.values()],
            "agents": [each.name for each in equipment.roles.values()],
            "plugins": [
                {"name": each.name, "path": well_formed(str(each.root))} for each in equipment.project.plugins
            ],
            "output_style": style.name if style else "default",
        }

    def folder(self) -> Path:
        """Where the shell is."""
        return self._main.workspace.folder

    def parts(self) -> list[Part]:
        return list(self._equipment.customs.inventory.parts)

    def environment(self) -> dict[str, str]:
        """For a program of the user's, such as their status line."""
        return self._equipment.environment()

    def profile(self) -> Profile:
        """Once the session is ready."""
        return self._main.profile

    def can_be_led(self) -> bool:
        return self._main.can_be_led

    def try_sandbox(self, emit: Emit | None = None) -> bool:
        """Whether it works. With `emit`, the user is told what its absence means."""
        return self._equipment.permissions.check_sandbox(emit) if emit else self._equipment.sandbox.works()

    def take_warnings(self) -> list[str]:
        return self._equipment.take_warnings()

    def files(self) -> list[str]:
        """Those under the shell's folder that the model may see."""
        with suppress(ToolError):
            return files_under(self._main.workspace, self._main.workspace.folder, Cancel())
        return []

    def passages(self, request: str, cancel: Cancel) -> list[Passage]:
        """Those that a small model would be shown for this request, the likeliest first."""
        project = self._equipment.project.folder
        listing = ThreadTask(lambda: files_under(self._main.workspace, project, cancel))
        # Its parsers would slow every start. Here they load while git lists the files.
        from arreio.finding.search import search, worth_showing

        return worth_showing(project, search(project, listing.result(cancel), request, cancel).passages)

    def shown(self, held: Held) -> OpenEntry:
        return self._main.reporting.shown(held)

    def context_report(self, emit: Emit, cancel: Cancel) -> ContextReport:
        """With no model at hand, it fetches none and assumes a window."""
        main, equipment, settings = self._main, self._equipment, self._equipment.project.settings
        if not main.is_ready:
            equipment.hub.start()
            try:
                model = equipment.project.open_model(main.model_name, emit, cancel, may_fetch=False)
            except ArreioError as error:
                if settings.provider or settings.base_url:
                    raise
                emit(Notice(str(error)))
                model = ChatModel(AbsentProvider(settings.context_window))
            for connection in (each for each in equipment.hub.connections if not each.catalogue):
                connection.wait(cancel)
            main.use(model)
            equipment.emit_warnings(emit)
        return context_report(main, self._next_opening())

    def examine(self, sends_requests: bool, cancel: Cancel) -> Iterator[Finding]:
        return doctor.examine(self._main, sends_requests, cancel)

    def examine_servers(self, cancel: Cancel) -> Iterator[Finding]:
        return doctor.servers(self._equipment, cancel)

    def log_in(self, server: str, open_url: Callable[[str], Awaitable[object]]) -> None:
        connection = next((each for each in self._equipment.hub.connections if each.name == server), None)
        if connection is None or not connection.config.url:
            raise ArreioError(f"There is no trusted HTTP or SSE server {server}. See: arreio mcp list")
        connection.open_url = open_url
        connection.wait(Cancel())
        if connection.failure:
            raise ArreioError(connection.failure)
