"""The setting `statusLine`: a command of the user's, whose output stands above Arreio's status line."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress

from arreio.api import Session
from arreio.core.cancel import Cancel
from arreio.core.errors import Interrupted
from arreio.core.version import __version__
from arreio.display.safe import printable
from arreio.hooks.config import Handler, Hook
from arreio.hooks.handlers import run_handler

SECONDS_TO_ANSWER = 5
SECONDS_BETWEEN_RUNS = 0.3
MAX_LINES = 3
_COLOUR = r"(\x1b\[[\d;]*m)"
_LINK = r"\x1b\]8;[^\x07\x1b]*(?:\x07|\x1b\\)"


class OwnStatus:
    """Runs it on a thread, one run at a time, so that a slow one holds nothing up."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._latest: Callable[[], None] | None = None
        self._is_due = threading.Event()
        self._closing = Cancel()

    def refresh(self, session: Session, dollars: float) -> None:
        if not (setting := session.project.settings.status_line) or not setting.command:
            return
        given, folder = json.dumps(_facts(session, dollars)).encode(), session.project.folder
        environment = session.inspector.environment() | {"CLAUDE_PROJECT_DIR": str(folder)}
        hook = Hook("statusLine", "", Handler(command=setting.command, timeout=SECONDS_TO_ANSWER), "")

        def run() -> None:
            ran = run_handler(hook, given, folder, environment, self._closing)
            self._show(
                _with_only_colours(
                    ran.stdout or f"statusLine: {ran.stderr[-100:]}" if ran.exit_code != 0 else ran.stdout
                )
            )

        if self._latest is None:
            threading.Thread(target=self._serve, daemon=True).start()
        self._latest = run
        self._is_due.set()

    def close(self) -> None:
        self._closing.set()

    def _serve(self) -> None:
        with suppress(Interrupted):
            while self._is_due.wait() and self._latest:
                self._is_due.clear()
                self._latest()
                self._closing.sleep(SECONDS_BETWEEN_RUNS)


def _facts(session: Session, dollars: float) -> dict[str, object]:
    """Under Claude Code's names."""
    overview, project = session.inspector.overview(), session.project
    name, used = overview.model.name if overview.model else "", round(100 * (overview.window_share or 0))
    return {
        "session_id": session.id,
        "transcript_path": str(overview.log),
        "cwd": str(project.folder),
        "workspace": {"current_dir": str(project.folder), "project_dir": str(project.folder)},
        "model": {"id": name, "display_name": name.rpartition("/")[2]},
        "version": __version__,
        "output_style": {"name": project.settings.output_style or "default"},
        "cost": {"total_cost_usd": dollars},
        "context_window": {
            "context_window_size": overview.model.window if overview.model else 0,
            "used_percentage": used,
            "remaining_percentage": 100 - used,
        },
    }


def _with_only_colours(text: str) -> str:
    lines = re.sub(_LINK, "", text[:2000]).splitlines()[:MAX_LINES]
    pieces = re.split(_COLOUR, "\n".join(lines))
    return "".join(each if at % 2 else printable(each) for at, each in enumerate(pieces))
