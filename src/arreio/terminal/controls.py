"""What a slash command may use."""

from typing import Protocol

from rich.console import RenderableType

from arreio.api import Session
from arreio.core.cancel import Cancel
from arreio.core.events import Event
from arreio.core.model import PermissionMode
from arreio.terminal.screen import Screen


class Terminal(Protocol):
    """What a command may use. The controller is one."""

    session: Session
    screen: Screen
    cancel: Cancel
    working_mode: PermissionMode

    def show(self, *renderables: RenderableType) -> None: ...

    def note(self, text: str) -> None: ...

    def emit(self, event: Event) -> None: ...

    def prepare(self) -> None: ...

    def switch(self, reason: str, resume: str | bool) -> None: ...

    def run(self, prompt: str) -> None: ...

    def may_end_jobs(self) -> bool: ...

    def ask_to_leave(self) -> None: ...
