"""One conversation, wired to its model and tools."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from arreio.context.overflow import shrink_results
from arreio.context.system import SYSTEM_PROMPT
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted
from arreio.core.events import ApprovalRequested, Emit, Notice, Result, RunStarted, Status, exit_code_for
from arreio.core.messages import UserMessage
from arreio.core.text import counted, well_formed
from arreio.core.tools import Tool, ToolSpec
from arreio.loop.run import Run
from arreio.permissions.policy import NETWORK_RULE
from arreio.providers.connect import Target, connect
from arreio.providers.model import ChatModel
from arreio.providers.wire import ModelOptions
from arreio.runtime.boundaries import snapshot_store
from arreio.runtime.configuration import Configuration
from arreio.runtime.gate import ToolGate
from arreio.runtime.safety import Safety
from arreio.sessions.conversation import Conversation
from arreio.sessions.records import Setup
from arreio.snapshots.turn import TurnRecorder
from arreio.storage.folders import cache_folder
from arreio.storage.outputs import OutputStore
from arreio.tools.bash import Shell
from arreio.tools.edit import edit_tool
from arreio.tools.glob import glob_tool
from arreio.tools.grep import grep_tool
from arreio.tools.read import read_tool
from arreio.tools.workspace import Workspace
from arreio.tools.write import write_tool

MOST_CHARACTERS_PER_TOKEN = 10
"""No tokenizer does better on real text, so a prompt past this cannot fit."""


class Session:
    def __init__(
        self,
        configuration: Configuration,
        own_tools: Sequence[Tool],
        builtin_tools: bool,
        resume: Path | None,
    ) -> None:
        project = self._project = configuration.project
        self._settings = configuration.settings
        self._warnings = list(configuration.warnings)
        self.conversation = Conversation(project, resume)
        self._outputs = OutputStore(cache_folder() / "output" / self.conversation.id)
        workspace = Workspace(project)
        if self.conversation.project == well_formed(str(project)):
            workspace.restore(self.conversation.messages)
        else:
            self._warnings.append(f"This conversation began in {self.conversation.project}, not here.")
        self.safety = Safety(configuration, workspace, self._outputs.folder)
        self._shell = Shell(workspace, self.safety.sandbox, self._outputs)
        makers = (read_tool, write_tool, edit_tool, glob_tool, grep_tool)
        builtin = [self._shell.tool, *(make(workspace) for make in makers)] if builtin_tools else []
        self._tools = list({tool.spec.name: tool for tool in [*builtin, *own_tools]}.values())
        self._model: ChatModel | None = None

    def run(self, prompt: UserMessage, emit: Emit, cancel: Cancel) -> Result:
        """Expected failures come back as a result with the status `error`."""
        run = None
        status: Status
        recorder = TurnRecorder(snapshot_store(self._project), self.conversation.id, prompt.text, emit)
        self.safety.unanswered.clear()
        try:
            run = self._prepare(prompt, recorder, emit, cancel)
            status, reason = run.until_finished()
        except Interrupted:
            status, reason = "interrupted", "Interrupted."
        except (ArreioError, OSError) as error:
            status, reason = "error", well_formed(str(error))
        finally:
            recorder.finish()
        unapproved = tuple(self.safety.unanswered)
        if unapproved and status in ("done", "stalled"):
            status, reason = "needs_approval", _explain_unapproved(unapproved)
        if run is None:
            return Result(status, exit_code_for(status), reason=reason)
        return Result(
            status,
            exit_code_for(status),
            run.answer,
            reason,
            self.conversation.id,
            run.steps,
            run.usage,
            unapproved,
        )

    def close(self) -> None:
        self._shell.close()
        self.conversation.close()
        if self._model:
            self._model.close()

    def _prepare(self, prompt: UserMessage, recorder: TurnRecorder, emit: Emit, cancel: Cancel) -> Run:
        while self._warnings:
            emit(Notice(well_formed(self._warnings.pop(0))))
        model = self._model = self._model or self._connect(emit, cancel)
        info, conversation = model.info, self.conversation
        if len(prompt.text) > info.window * MOST_CHARACTERS_PER_TOKEN:
            raise ArreioError(
                f"The prompt has {len(prompt.text)} characters, too many for a window of {info.window} "
                "tokens. Put the text in a file and name the file instead."
            )
        specs = self._listed_tools()
        setup = Setup(info.provider, info.name, info.window, model.tool_mode, SYSTEM_PROMPT, specs)
        emit(RunStarted(conversation.id, info.provider, info.name, info.window, model.tool_mode))
        if unfinished := conversation.answer_open_calls():
            emit(Notice(f"Last time left {counted(len(unfinished), 'call')} unfinished. None is run again."))
        if setup != conversation.setup:
            conversation.append(setup)
        conversation.append(prompt)
        gate = ToolGate(self._tools, self._outputs, info, self.safety, recorder)
        make_room = partial(shrink_results, conversation, self._outputs)
        return Run(conversation, model, gate, make_room, emit, cancel, self._settings.max_turns)

    def _listed_tools(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self._tools if not self.safety.is_hidden(tool))

    def _connect(self, emit: Emit, cancel: Cancel) -> ChatModel:
        settings = self._settings
        target = Target(
            settings.provider, settings.base_url, settings.discovery_ports, settings.embedded_idle_seconds
        )
        options = ModelOptions(
            settings.model, settings.context_window, settings.max_output_tokens, settings.thinking
        )
        provider = connect(target, options, emit, cancel)
        return ChatModel(
            provider, SYSTEM_PROMPT, self._listed_tools(), settings.tool_mode, settings.temperature
        )


def _explain_unapproved(requests: Sequence[ApprovalRequested]) -> str:
    reasons = "; ".join(list(dict.fromkeys(f"{each.name}: {each.reason}" for each in requests))[:5])
    rules = list(dict.fromkeys(rule for each in requests for rule in each.always))[:5]
    flags = " ".join(
        "--allow-network" if rule == NETWORK_RULE else f"--allow {shlex.quote(rule)}" for rule in rules
    )
    remedy = f"Approve interactively{f', or add {flags}' if flags else ''}."
    return f"{counted(len(requests), 'call')} needed approval and did not run ({reasons}). {remedy}"
