"""Deciding, while a command runs, which hosts it may reach."""

import threading
from collections.abc import Callable

from arreio.core.errors import Interrupted, ToolError
from arreio.safety.permissions.decision import Decision
from arreio.safety.permissions.fetchers import installs_packages
from arreio.safety.sandbox.destinations import Destination

PAGES_KEPT = 5


class NetworkLeave:
    """One command's. Each host is settled once, so a program that retries is not asked about again."""

    def __init__(
        self, command: str, judge: Callable[[Destination], Decision], ask: Callable[[Decision], None]
    ) -> None:
        """`ask` raises `ToolError` unless the user agrees."""
        self.refusals: dict[str, str] = {}
        self._installs = installs_packages(command)
        self._judge = judge
        self._ask = ask
        self._pages: dict[Destination, list[str]] = {}
        """For each host that it has reached, the last addresses that it asked for in the clear."""
        self._lock = threading.Lock()

    def refusal(self, destination: Destination, url: str) -> str:
        with self._lock:
            if destination not in self._pages and destination.name not in self.refusals:
                try:
                    self._settle(destination)
                    self._pages[destination] = []
                except (ToolError, Interrupted) as error:
                    self.refusals[destination.name] = f"No leave for {destination.name}. {error}".replace(
                        "Not run: it", "It"
                    ).strip()
            if url and destination in self._pages:
                self._pages[destination] = [url, *self._pages[destination][: PAGES_KEPT - 1]]
            return self.refusals.get(destination.name, "")

    def _settle(self, destination: Destination) -> None:
        decision = self._judge(destination)
        if decision.effect == "allow" or (not decision.is_firm and self._holds_packages(destination)):
            return
        if self._installs and not decision.is_firm:
            reason = f"{decision.reason}, and to any host where that one keeps its packages"
            decision = Decision("ask", reason, decision.always)
        self._ask(decision)

    def _holds_packages(self, wanted: Destination) -> bool:
        if not (self._installs and self._pages):
            return False
        from arreio.safety.sandbox.indexes import sends_to

        return any(sends_to(index, pages, wanted) for index, pages in self._pages.items())
