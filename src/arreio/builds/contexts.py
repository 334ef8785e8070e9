"""Fresh contexts. Every role gets the same loop, tools and system prompt, and only its opening differs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from arreio.api import Prompt, Session, SessionOptions, open_session
from arreio.api.errands import Errand, Workbench
from arreio.builds.options import STEPS_PER_CONTEXT, BuildRole, Options
from arreio.builds.site import Site
from arreio.core.errors import ArreioError, ContextOverflow, Interrupted
from arreio.core.events import ApprovalRequested, Emit, Event, ReplyFinished, Result
from arreio.core.model import ModelInfo
from arreio.core.profile import Profile
from arreio.core.tools import Tool

_INSTRUCTIONS = ("**/CLAUDE*.md", "**/AGENTS*.md")


@dataclass(frozen=True)
class Watcher:
    """Follows a job's progress, for the screen and the budget."""

    stage: Callable[[str], None]
    emit: Emit
    spend: Callable[[int], None]
    """Takes tokens as they are used."""


class Context:
    """One role's conversation, which nobody is there to answer for."""

    def __init__(self, session: Session, site: Site, watcher: Watcher, held: list[str]) -> None:
        self._held = held
        self._session = session
        self._site = site
        self._watcher = watcher
        self._counted = 0

    def model(self) -> ModelInfo:
        return self._session.get_ready(self._show, self._site.cancel)

    def profile(self) -> Profile:
        self.model()
        return self._session.inspector.profile()

    def is_led(self) -> bool:
        self.model()
        return self._session.inspector.can_be_led()

    def say(self, prompt: str) -> Result:
        return self._play(Prompt(prompt))

    def lead(self, prompt: str, leader: Callable[[Workbench], str]) -> Result:
        """`leader` asks the small questions and gives the answer. The prompt is only for the log."""
        return self._play(Prompt(prompt, strategy=Errand(leader)))

    def _play(self, prompt: Prompt) -> Result:
        """A context that gets nowhere is a result. A failure that no other would escape is raised."""
        self._counted = 0
        if self._session.id not in self._held:
            self._held.append(self._session.id)
        result = self._session.run(prompt, self._show, self._site.cancel)
        self._watcher.spend(max(0, result.usage.total - self._counted))
        if result.status == "interrupted":
            raise Interrupted
        if result.status == "error" and not (
            isinstance(self._session.error, ContextOverflow) and result.num_turns > 1
        ):
            raise ArreioError(result.reason)
        return result

    def _show(self, event: Event) -> None:
        if isinstance(event, ApprovalRequested):  # Nobody watches a long run, so nothing waits.
            self._session.pass_over(event)
        elif isinstance(event, ReplyFinished):
            self._counted += event.usage.total
            self._watcher.spend(event.usage.total)
        self._watcher.emit(event)


@dataclass(frozen=True)
class Contexts:
    """Opens a fresh conversation for each role at one site."""

    site: Site
    options: Options
    watcher: Watcher
    job: str
    conversations: list[str] = field(default_factory=list)
    """The ids of those that were held."""

    def is_led(self, role: BuildRole) -> bool:
        with self.open(role) as context:
            return context.is_led()

    def has_reviewer(self) -> bool:
        """One that cannot tell good work from bad would only block."""
        if not self.options.reviews:
            return False
        with self.open("reviewer") as context:
            return context.profile().reviews_builds

    @contextmanager
    def open(
        self, role: BuildRole, tools: Sequence[Tool] = (), trusts_instructions: bool = True
    ) -> Iterator[Context]:
        given = self.site.project.settings
        settings = replace(
            given,
            model=self.options.models.get(role, given.model),
            max_turns=given.max_turns or STEPS_PER_CONTEXT,
            default_mode="plan" if role == "reviewer" else given.default_mode,
            auto_memory_enabled=False,  # A note could steer the reviewer, and would change the system prompt.
            claude_md_excludes=(*given.claude_md_excludes, *(() if trusts_instructions else _INSTRUCTIONS)),
        )
        options = SessionOptions(
            [*self.site.tools, *tools],
            sandbox=self.site.sandbox,
            can_be_undone=False,  # Commits and side refs do that.
            announces_mode=False,
            may_be_led=False,
            title=f"{role}: {self.job}",
        )
        project = replace(self.site.project, settings=settings, warnings=[])
        with closing(open_session(project, options)) as session:
            yield Context(session, self.site, self.watcher, self.conversations)
