"""A session's rules, sandbox and approvals, joined into one question: may this call go ahead?"""

import json
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.core.errors import ToolError
from arreio.core.events import ApprovalRequested, Emit, Notice
from arreio.core.messages import JsonObject
from arreio.core.model import PermissionMode
from arreio.core.tools import Tool
from arreio.permissions.decision import Decision
from arreio.permissions.files import FileJudge
from arreio.permissions.policy import NETWORK_RULE, Judgement, Situation, judge
from arreio.permissions.rules import Rule
from arreio.runtime.approvals import Approvals
from arreio.runtime.boundaries import Boundaries
from arreio.runtime.configuration import Configuration
from arreio.runtime.trust import record_allowed
from arreio.sandbox.sandbox import Sandbox
from arreio.storage.folders import remove_older_than
from arreio.tools.workspace import Workspace

SCRATCH_DAYS = 14


class Safety:
    def __init__(self, configuration: Configuration, workspace: Workspace, outputs: Path) -> None:
        settings = configuration.settings
        self.mode: PermissionMode = settings.default_mode
        self.rules = list(configuration.rules)
        self.approvals = Approvals()
        self.unanswered: list[ApprovalRequested] = []
        self._workspace = workspace
        self._has_warned = False
        self.boundaries = boundaries = Boundaries(
            configuration.project, configuration.added_folders, outputs, self.rules, settings.allow_network
        )
        self._follow_network_rules()
        variables = {
            name: each if isinstance(each, str) else json.dumps(each) for name, each in settings.env.items()
        }
        self.sandbox = Sandbox(settings.sandbox, boundaries, variables)
        workspace.searchable = self._searchable

    def is_hidden(self, tool: Tool) -> bool:
        return any(each.effect == "deny" and each.matches_call(tool.spec.name, {}) for each in self.rules)

    def judge(self, tool: Tool, arguments: JsonObject, emit: Emit) -> Judgement:
        has_sandbox = not tool.read_only and self._check_sandbox(emit)
        mode = "default" if self.mode == "auto" and self.sandbox.problem else self.mode
        places, network = self.boundaries.places(), self.boundaries.network
        return judge(
            tool, arguments, self.rules, Situation(mode, places, self._workspace.folder, has_sandbox, network)
        )

    def enforce(
        self, decision: Decision, call_id: str, tool: Tool, arguments: JsonObject, emit: Emit, cancel: Cancel
    ) -> None:
        """Returns if the call may run. Otherwise raises `ToolError` with what the model is told."""
        if decision.effect == "deny":
            raise ToolError(f"Refused: {decision.reason}. Do not work around it; go on without it.")
        if decision.effect == "allow":
            return
        diff = tool.preview(arguments) if tool.preview else None
        request = ApprovalRequested(
            call_id, tool.spec.name, arguments, decision.reason, decision.always, diff
        )
        answer = self.approvals.ask(request, emit, cancel)
        if answer is None:
            self.unanswered.append(request)
            raise ToolError(
                f"Not run: it needs approval ({decision.reason}) and nobody is here to give it. "
                "Do what you can without it, then say what is left."
            )
        if answer.choice == "no":
            raise ToolError(
                f"The user said no. {answer.reason or 'Do not try it another way; ask what they want.'}"
            )
        if answer.choice == "always" and decision.always:
            project = self._workspace.project
            self.rules += [Rule("allow", written, project, project) for written in decision.always]
            self._follow_network_rules()
            record_allowed(project, decision.always)

    def _searchable(self, folder: Path, names: list[str]) -> list[str]:
        return FileJudge(self.rules, self.boundaries.places(), self.mode).searchable(folder, names)

    def _follow_network_rules(self) -> None:
        if effects := {rule.effect for rule in self.rules if rule.tool == NETWORK_RULE}:
            self.boundaries.network = effects == {"allow"}

    def _check_sandbox(self, emit: Emit) -> bool:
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
