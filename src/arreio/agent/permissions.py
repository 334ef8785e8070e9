"""A conversation's mode, rules and sandbox, joined into one question: may this call go ahead?"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from arreio.agent.project import Project
from arreio.agent.turn import Turn
from arreio.config.trust import record_allowed
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.messages import JsonObject
from arreio.core.model import PermissionMode
from arreio.core.tools import Tool
from arreio.safety.boundaries import Boundaries
from arreio.safety.permissions.decision import Decision, by_rule, strictest
from arreio.safety.permissions.files import FileJudge
from arreio.safety.permissions.network import judge_host
from arreio.safety.permissions.policy import Judgement, Situation, judge
from arreio.safety.permissions.rules import Rule
from arreio.safety.sandbox.destinations import Destination
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.storage.entries import Entries
from arreio.storage.files import staging_folder
from arreio.storage.folders import remove_left_by_the_dead, remove_older_than

SCRATCH_DAYS = 14


class Permissions:
    """A conversation's mode and rules, which the user's answers may change."""

    def __init__(self, project: Project, boundaries: Boundaries, sandbox: Sandbox) -> None:
        self.mode: PermissionMode = project.settings.default_mode
        self.rules = list(project.rules)
        self._project = project.folder
        self._boundaries = boundaries
        self._sandbox = sandbox
        self._has_warned = False
        self._has_auto_mode = not project.locks.disable_auto_mode

    def ask_before_agents(self, names: Iterable[str]) -> None:
        self.rules += [Rule("ask", f"Agent({each})", self._project, self._project) for each in names]

    def as_refusals(self, rules: Sequence[str]) -> list[Rule]:
        return [Rule("deny", written, self._project, self._project) for written in rules]

    def as_grants(self, rules: Sequence[str]) -> list[Rule]:
        """One that is malformed grants nothing."""
        grants = []
        for written in rules:
            with suppress(ArreioError):
                grants.append(Rule("allow", written, self._project, self._project))
        return grants

    def allow(self, rules: tuple[str, ...], is_for_good: bool) -> None:
        self.rules += [Rule("allow", written, self._project, self._project) for written in rules]
        self._boundaries.follow(self.rules)
        if is_for_good:
            record_allowed(self._project, rules)

    def judge_host(self, destination: Destination, mode: PermissionMode) -> Decision:
        is_open = self._boundaries.opens_network or mode == "bypassPermissions"
        return judge_host(destination.name, destination.spellings, self.rules, is_open)

    def restricts_edits(self) -> bool:
        return any(rule.restricts and rule.access == "Edit" for rule in self.rules)

    def edit_restriction(self, path: Path, was_judged: bool) -> Decision:
        """For a change that a command made, which may stand for either tool."""
        whole = [
            rule for rule in self.rules if rule.restricts and rule.access == "Edit" and not rule.specifier
        ]
        if was_judged:
            return strictest(by_rule(rule) for rule in whole if rule.tool != "Edit")
        return strictest([*map(by_rule, whole), self._files(self.mode).restriction("Edit", path)])

    def is_hidden(self, tool: Tool) -> bool:
        return any(each.effect == "deny" and each.matches_call(tool.spec.name, {}) for each in self.rules)

    def mode_for(self, own: PermissionMode | None) -> PermissionMode:
        """A subagent's own mode cannot lift plan mode, or bypass what its caller may not."""
        mode = self.mode if own in (None, "bypassPermissions") or self.mode == "plan" else own
        assert mode is not None
        return "default" if mode == "auto" and (self._sandbox.problem or not self._has_auto_mode) else mode

    def judge(
        self, tool: Tool, arguments: JsonObject, folder: Path, mode: PermissionMode, turn: Turn
    ) -> Judgement:
        has_sandbox = not (tool.read_only or tool.is_internal) and self.check_sandbox(turn.emit)
        places, network = self._boundaries.places(), self._boundaries.network
        situation = Situation(
            self.mode_for(mode), places, folder, has_sandbox, network, self._sandbox.asks_for_hosts
        )
        return judge(tool, arguments, [*self.rules, *turn.grants], situation)

    def satisfies(self, written: str, tool: Tool, arguments: JsonObject, folder: Path) -> bool:
        """Whether a call matches one rule, or might."""
        situation = Situation("bypassPermissions", self._boundaries.places(), folder, False, False)
        rule = Rule("ask", written, self._project, self._project)
        return (
            rule.names_tool(tool.spec.name)
            and judge(tool, arguments, [rule], situation).decision.effect != "allow"
        )

    def searchable(self, under: Path | Entries, names: list[str]) -> list[str]:
        return self._files(self.mode).searchable(under, names)

    def is_readable(self, path: Path) -> bool:
        return self.reading_test()(path)

    def reading_test(self) -> Callable[[Path], bool]:
        """`is_readable`, for one pass over many files."""
        return self._files("auto").reading_test()

    def may_read_unasked(self, path: Path) -> bool:
        return self._files(self.mode).judge("Read", path).effect == "allow"

    def is_protected(self, path: Path) -> bool:
        return self._files(self.mode).is_protected(path)

    def _files(self, mode: PermissionMode) -> FileJudge:
        return FileJudge(self.rules, self._boundaries.places(), mode)

    def check_sandbox(self, emit: Emit) -> bool:
        works = self._sandbox.works()
        if not self._has_warned:
            self._has_warned = True
            for folder in (self._boundaries.scratch, self._boundaries.scratch.parent):
                remove_older_than(folder, "*", SCRATCH_DAYS)
            remove_left_by_the_dead(self._sandbox.handover_folder(works), ".command-")
            remove_left_by_the_dead(staging_folder(), ".arreio-")
            if not works:
                cause = self._sandbox.problem or "it is turned off."
                asks = (
                    ""
                    if self.mode == "bypassPermissions"
                    else " Whatever is not read-only or allowed asks first."
                )
                emit(Notice(f"No sandbox: {cause} Commands run unconfined.{asks}"))
            for rule in self._boundaries.unsearchable_rules() if works else ():
                emit(Notice(f"The sandbox applies {rule.written} only inside the project's folders."))
        return works
