"""The status line, and what the harness is doing now. It loads fast, so the prompt can appear first."""

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arreio.core.messages import Usage


class StatusLine:
    """The latest figures and activity, kept to be fitted to the window at each redraw."""

    def __init__(self) -> None:
        self.model = "starting"
        self.window_share: float | None = None
        self.mode = ""
        self.sandbox = ""
        self.activity = ""
        self.users_own = ""
        """What their `statusLine` command printed. It may hold colours."""
        self._since = 0.0
        self._cache = ""
        self._speed = ""
        self._spent = 0.0
        self._spent_this_turn = 0.0

    def doing(self, activity: str) -> None:
        self.activity, self._since = activity, time.monotonic()

    def note_usage(self, usage: "Usage", seconds_writing: float) -> None:
        # Ollama does not report its cache, and an unreported one is not an unused one.
        if usage.input_tokens and (usage.cached_tokens or self._cache):
            self._cache = f"cache {usage.cached_tokens / usage.input_tokens:.0%}"
        self._spent_this_turn += usage.cost_usd or 0
        if usage.output_tokens > 1 and seconds_writing > 0:
            self._speed = f"{(usage.output_tokens - 1) / seconds_writing:.0f} tok/s"

    def note_turn(self, usage: "Usage") -> None:
        """Its subagents and summaries are counted only now."""
        self._spent, self._spent_this_turn = self._spent + (usage.cost_usd or 0), 0

    @property
    def spent(self) -> float:
        return self._spent + self._spent_this_turn

    def _cost(self) -> str:
        if not (spent := self.spent):
            return ""
        from arreio.core.money import dollars

        return dollars(spent)

    def activity_line(self) -> str:
        seconds = time.monotonic() - self._since
        return f"{'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'[int(seconds * 5) % 10]} {self.activity} · {seconds:.0f}s · Esc stops"

    def line(self, width: int) -> str:
        """In a narrow window the figures go first, then the model's name shortens. Mode and sandbox stay."""
        window = "" if self.window_share is None else f"window {self.window_share:.0%}"
        figures, safety = [window, self._cost(), self._cache, self._speed], [self.mode, self.sandbox]
        name = self.model.rpartition("/")[2]
        while figures and len(" · ".join(filter(None, [name[:12], *figures, *safety]))) >= width:
            figures.pop()
        rest = " · ".join(filter(None, [*figures, *safety]))
        room = width - len(rest) - 4
        if len(name) > room:
            name = f"{name[: room - 1]}…" if room > 3 else ""
        return " · ".join(filter(None, [name, rest]))
