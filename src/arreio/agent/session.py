"""A session: the main agent's turns, from the first prompt to the end."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from arreio.agent.delegation import slash_command
from arreio.agent.hooking import as_sections
from arreio.agent.services import Services
from arreio.agent.worker import Worker
from arreio.config.merge import Configuration
from arreio.context.instructions import mentioned_files
from arreio.conversations.conversation import Conversation
from arreio.conversations.log import new_path
from arreio.conversations.records import Rewound
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted, ToolError
from arreio.core.events import (
    ApprovalRequested,
    Emit,
    Event,
    Notice,
    Result,
    RunStarted,
    Status,
    ToolFinished,
    ToolStarted,
    exit_code_for,
)
from arreio.core.messages import Section, ToolCall, ToolResult, Usage, UserMessage
from arreio.core.text import counted, well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.loop.run import Halted, Run
from arreio.safety.permissions.policy import NETWORK_RULE
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.snapshots.store import snapshot_store
from arreio.snapshots.turn import TurnRecorder
from arreio.tools.bash import MAX_TIMEOUT_MS

USERS_CALL = "user"
"""The call id of a command that the user typed."""
PLANNING = Section("mode", "Plan mode: only read and search. Change nothing, and answer with your plan.")
MOST_CHARACTERS_PER_TOKEN = 10
"""No tokenizer does better on real text, so a prompt past this cannot fit."""


class Session:
    def __init__(
        self,
        configuration: Configuration,
        own_tools: Sequence[Tool],
        builtin_tools: bool,
        resume: Path | None,
        sandbox: Sandbox | None = None,
    ) -> None:
        project, log = configuration.project, resume or new_path(configuration.project)
        self.conversation = Conversation(project, log)
        try:
            self.services = Services(configuration, self.conversation, own_tools, builtin_tools, sandbox)
        except BaseException:
            self.conversation.close()
            raise
        self.main = Worker(self.services, self.conversation)
        self.start_source = "resume" if resume else "startup"
        self.pending: list[Section] = []
        """What will travel with the next prompt."""
        self.attaches_mentions = False
        """Whether `@file` in a prompt attaches it. Off where prompts may hold piped text."""
        self.can_be_undone = True
        self.announces_mode = True
        self.error: Exception | None = None
        """What ended the last run with the status `error`."""
        self._has_started = False
        if self.conversation.project == well_formed(str(project)):
            self.main.workspace.restore(self.conversation.messages, self.conversation.ledger.folder)
        else:
            self.services.warnings.append(
                f"This conversation began in {self.conversation.project}, not here."
            )

    def run(self, prompt: str, emit: Emit, cancel: Cancel) -> Result:
        """Expected failures come back as a result with the status `error`."""
        services, run = self.services, None
        status: Status
        recorder = TurnRecorder(
            snapshot_store(services.project),
            self.conversation.id,
            prompt,
            emit,
            len(self.conversation.ledger.requests) + 1,
        )
        services.recorder = recorder if self.can_be_undone else None
        services.halt, services.side_usage = None, Usage()
        services.safety.begin_turn()
        try:
            run = self._prepare(prompt, emit, cancel)
            status, reason = run.until_finished()
        except Halted as halted:
            status, reason = "halted", str(halted)
        except Interrupted:
            status, reason = "interrupted", "Interrupted."
        except (ArreioError, OSError) as error:
            status, reason, self.error = "error", well_formed(str(error)), error
        finally:
            recorder.finish()
        self.services.emit_warnings(emit)
        unapproved = tuple(services.safety.unanswered)
        if unapproved and (status in ("done", "stalled") or run is None):
            status, reason = "needs_approval", _explain_unapproved(unapproved)
        waiting = services.reviews.waiting()
        if waiting and status == "done":
            status, reason = "needs_review", self.main.reporting.explain(waiting)
        entries = tuple(each.entry for each in waiting)
        if run is None:
            return Result(
                status, exit_code_for(status), reason=reason, unapproved=unapproved, open_entries=entries
            )
        usage = run.usage + services.side_usage
        return Result(
            status,
            exit_code_for(status),
            run.answer,
            reason,
            self.conversation.id,
            run.steps,
            usage,
            unapproved,
            entries,
        )

    def get_ready(self, emit: Emit, cancel: Cancel) -> None:
        self.services.emit_warnings(emit)
        self.main.get_ready(emit, cancel)
        self.services.hub.start()
        if not self._has_started:
            self._has_started = True
            self.pending += self.main.hooks.start_session(
                self.start_source, self.main.info.name, emit, cancel
            )

    def warm_up(self, cancel: Cancel) -> None:
        main = self.main
        if main.model and main.info.is_local and self.services.settings.warm_start:
            opening = UserMessage(".", kept=(*main.opening_sections(), *self.pending))
            main.model.warm_up([*self.conversation.messages, opening], cancel)

    def rewind(self) -> str:
        """Drop the latest turn from what the model sees, and return its request."""
        request = self.conversation.ledger.requests[-1].message.text
        self.conversation.append(Rewound())
        self.main.forget_deliveries()
        self.main.workspace.restore(self.conversation.messages, self.conversation.ledger.folder)
        return request

    def run_users_command(self, command: str, emit: Emit, cancel: Cancel) -> None:
        """The user typed it, so it needs no gate and no sandbox. The model sees it with the next prompt."""
        limit = self.main.info.result_limit if self.main.model else 4096
        emit(ToolStarted(USERS_CALL, "Bash", {"command": command}))
        arguments = {"command": command, "dangerouslyDisableSandbox": True, "timeout": MAX_TIMEOUT_MS}
        self.services.safety.sandbox.put_back()
        try:
            output = self.main.shell.tool.run(arguments, ToolContext(USERS_CALL, emit, cancel, limit, False))
        except ToolError as error:
            output = ToolOutput(str(error), is_error=True)
        self.services.safety.sandbox.accept_changes()
        emit(ToolFinished(USERS_CALL, "Bash", well_formed(output.text), output.is_error))
        self.pending.append(Section("your command", well_formed(f"The user ran `{command}`:\n{output.text}")))

    def end(self, reason: str) -> list[Event]:
        """Runs the closing hooks, once, and returns what they had to say."""
        said: list[Event] = []
        if self._has_started:
            self._has_started = False
            with suppress(OSError):
                self.main.hooks.fire("SessionEnd", {"reason": reason}, said.append, Cancel())
        return said

    def close(self) -> None:
        self.end("other")
        self.services.close()
        self.main.close()

    def _prepare(self, prompt: str, emit: Emit, cancel: Cancel) -> Run:
        main, conversation = self.main, self.conversation
        self.get_ready(emit, cancel)
        assert main.model is not None
        info = main.info
        if len(prompt) > info.window * MOST_CHARACTERS_PER_TOKEN:
            raise ArreioError(
                f"The prompt has {len(prompt)} characters, too many for a window of {info.window} "
                "tokens. Put the text in a file and name the file instead."
            )
        emit(RunStarted(conversation.id, info.provider, info.name, info.window, main.model.tool_mode))
        if unfinished := conversation.answer_open_calls():
            emit(Notice(f"Last time left {counted(len(unfinished), 'call')} unfinished. None is run again."))
        outcome = main.hooks.fire("UserPromptSubmit", {"prompt": prompt}, emit, cancel)
        if outcome.blocks or self.services.halt:
            raise Halted(f"A hook refused the prompt: {' '.join(outcome.blocks) or self.services.halt}")
        kept = [
            *self.pending,
            *as_sections("UserPromptSubmit hook", outcome),
            *slash_command(main, prompt, emit, cancel),
        ]
        files = self._mentioned(prompt, emit, cancel) if self.attaches_mentions and prompt[0] != "/" else {}
        kept += [Section(f"file {name}", f"{name}:\n{result.output}") for name, result in files.items()]
        kept += [*(section for result in files.values() for section in result.kept), *self._mode_change()]
        images = tuple(image for result in files.values() for image in result.images)
        self.pending = []
        return main.begin(
            UserMessage(prompt, images, kept=tuple(kept)), self.services.settings.max_turns, emit, cancel
        )

    def _mentioned(self, prompt: str, emit: Emit, cancel: Cancel) -> dict[str, ToolResult]:
        workspace = self.main.workspace
        names = list(dict.fromkeys(map(workspace.name, mentioned_files(prompt, workspace.folder))))
        calls = [ToolCall(f"mention{at}", "Read", {"file_path": name}) for at, name in enumerate(names)]
        return {name: self.main.gate.run(call, emit, cancel) for name, call in zip(names, calls, strict=True)}

    def _mode_change(self) -> list[Section]:
        was_planning = self.conversation.ledger.kept.get(PLANNING.source) == PLANNING
        if not self.announces_mode or was_planning == (self.services.safety.mode == "plan"):
            return []
        return [Section(PLANNING.source, "Plan mode is off.") if was_planning else PLANNING]


def _explain_unapproved(requests: Sequence[ApprovalRequested]) -> str:
    reasons = "; ".join(list(dict.fromkeys(f"{each.name}: {each.reason}" for each in requests))[:5])
    rules = list(dict.fromkeys(rule for each in requests for rule in each.always))[:5]
    flags = " ".join(
        "--allow-network" if rule == NETWORK_RULE else f"--allow {shlex.quote(rule)}" for rule in rules
    )
    remedy = f"Approve interactively{f', or add {flags}' if flags else ''}."
    return f"{counted(len(requests), 'call')} needed approval and did not run ({reasons}). {remedy}"
