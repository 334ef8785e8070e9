"""A session's rules, sandbox and approvals, joined into one question: may this call go ahead?"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from arreio.agent.approvals import Approvals
from arreio.config.merge import Configuration
from arreio.config.trust import record_allowed
from arreio.context.memory import memory_folders
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, ToolError
from arreio.core.events import ApprovalRequested, Emit, Notice
from arreio.core.messages import JsonObject
from arreio.core.model import PermissionMode
from arreio.core.tools import Tool
from arreio.safety.boundaries import Boundaries
from arreio.safety.permissions.files import FileJudge
from arreio.safety.permissions.policy import NETWORK_RULE, Judgement, Situation, judge
from arreio.safety.permissions.rules import Rule
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.storage.folders import remove_older_than, repository_root

SCRATCH_DAYS = 14


class Safety:
    def __init__(self, configuration: Configuration, outputs: Path, sandbox: Sandbox | None = None) -> None:
        """With `sandbox`, commands run beside its owner's, and can reach the servers there."""
        settings = configuration.settings
        self.mode: PermissionMode = settings.default_mode
        self.rules = list(configuration.rules)
        self.approvals = Approvals()
        self.unanswered: list[ApprovalRequested] = []
        self._project = project = configuration.project
        self._granted: list[Rule] = []
        self._has_warned = False
        root = repository_root(project)
        memory = (
            memory_folders(root, settings.auto_memory_directory) if settings.auto_memory_enabled else None
        )
        added, network = configuration.added_folders, settings.allow_network
        self.boundaries = Boundaries(
            project, added, outputs, self.rules, network, configuration.scripts, memory
        )
        self._follow_network_rules()
        self.sandbox = sandbox or Sandbox(settings.sandbox, self.boundaries, settings.variables)

    def begin_turn(self) -> None:
        self.unanswered.clear()
        self._granted.clear()

    def grant(self, rules: Sequence[str]) -> None:
        """Allow these for the rest of the turn. One that is malformed grants nothing."""
        for written in rules:
            with suppress(ArreioError):
                self._granted.append(Rule("allow", written, self._project, self._project))

    def is_hidden(self, tool: Tool) -> bool:
        return any(each.effect == "deny" and each.matches_call(tool.spec.name, {}) for each in self.rules)

    def mode_for(self, own: PermissionMode | None) -> PermissionMode:
        """A subagent's own mode cannot lift plan mode, or bypass what its caller may not."""
        mode = self.mode if own in (None, "bypassPermissions") or self.mode == "plan" else own
        assert mode is not None
        return "default" if mode == "auto" and self.sandbox.problem else mode

    def judge(
        self, tool: Tool, arguments: JsonObject, folder: Path, mode: PermissionMode | None, emit: Emit
    ) -> Judgement:
        has_sandbox = not (tool.read_only or tool.is_internal) and self.check_sandbox(emit)
        places, network = self.boundaries.places(), self.boundaries.network
        situation = Situation(self.mode_for(mode), places, folder, has_sandbox, network)
        return judge(tool, arguments, [*self.rules, *self._granted], situation)

    def satisfies(self, written: str, tool: Tool, arguments: JsonObject, folder: Path) -> bool:
        """Whether a call matches one rule, or might."""
        situation = Situation("bypassPermissions", self.boundaries.places(), folder, False, False)
        rule = Rule("ask", written, self._project, self._project)
        return (
            rule.names_tool(tool.spec.name)
            and judge(tool, arguments, [rule], situation).decision.effect != "allow"
        )

    def ask(self, request: ApprovalRequested, emit: Emit, cancel: Cancel) -> None:
        """Returns if the user approves. Otherwise raises `ToolError` with what the model is told."""
        answer = self.approvals.ask(request, emit, cancel)
        if answer is None:
            self.unanswered.append(request)
            raise ToolError(
                f"Not run: it needs approval ({request.reason}) and nobody is here to give it. "
                "Do what you can without it, then say what is left."
            )
        if answer.choice == "no":
            raise ToolError(
                f"The user said no. {answer.reason or 'Do not try it another way; ask what they want.'}"
            )
        if answer.choice == "always" and request.always:
            self.rules += [Rule("allow", written, self._project, self._project) for written in request.always]
            self._follow_network_rules()
            record_allowed(self._project, request.always)

    def searchable(self, folder: Path, names: list[str]) -> list[str]:
        return self._files(self.mode).searchable(folder, names)

    def is_readable(self, path: Path) -> bool:
        return self._files("auto").judge("Read", path).effect != "deny"

    def is_protected(self, path: Path) -> bool:
        return self._files(self.mode).is_protected(path)

    def _files(self, mode: PermissionMode) -> FileJudge:
        return FileJudge(self.rules, self.boundaries.places(), mode)

    def _follow_network_rules(self) -> None:
        if effects := {rule.effect for rule in self.rules if rule.tool == NETWORK_RULE}:
            self.boundaries.network = effects == {"allow"}

    def check_sandbox(self, emit: Emit) -> bool:
        works = self.sandbox.works()
        if not self._has_warned:
            self._has_warned = True
            for folder in (self.boundaries.scratch, self.boundaries.scratch.parent):
                remove_older_than(folder, "*", SCRATCH_DAYS)
            if not works:
                cause = self.sandbox.problem or "it is turned off."
                asks = (
                    ""
                    if self.mode == "bypassPermissions"
                    else " Whatever is not read-only or allowed asks first."
                )
                emit(Notice(f"No sandbox: {cause} Commands run unconfined.{asks}"))
            for rule in self.boundaries.unsearchable_rules() if works else ():
                emit(Notice(f"The sandbox applies {rule.written} only inside the project's folders."))
        return works
