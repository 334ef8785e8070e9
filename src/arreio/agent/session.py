"""One conversation, and the one door to the agent for every front end, build and eval."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.approvals import Answer
from arreio.agent.built_in import built_in_tools
from arreio.agent.equipment import Equipment
from arreio.agent.gate import about_moved
from arreio.agent.inspection import Inspector
from arreio.agent.playbook import Playbook, Strategy
from arreio.agent.project import Project
from arreio.agent.prompting import first_message, mode_change
from arreio.agent.protocols import Goal, Shape
from arreio.agent.results import result_of
from arreio.agent.summaries import compactor_for
from arreio.agent.turn import Turn
from arreio.conversations.conversation import Conversation
from arreio.conversations.log import copy_log, new_path, remove_log
from arreio.conversations.records import Replayed, Rewound
from arreio.core import events
from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import ArreioError, Interrupted, ToolError
from arreio.core.events import Emit, Event, Result, Status
from arreio.core.messages import Image, Section, UserMessage
from arreio.core.model import ModelInfo, PermissionMode
from arreio.core.stopping import Allowance, Stopped
from arreio.core.text import counted, well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.snapshots.journal import Journal
from arreio.snapshots.store import snapshot_store
from arreio.snapshots.turn import TurnRecorder
from arreio.tools.bash import MAX_TIMEOUT_MS

USERS_CALL = "user"
"""The call id of a command that the user typed."""
MOST_CHARACTERS_PER_TOKEN = 10
"""No tokenizer does better on real text, so a prompt past this cannot fit."""


class SessionOptions(Struct, frozen=True):
    """What differs between the conversations of one project."""

    tools: Sequence[Tool] = ()
    has_built_in_tools: bool = True
    max_seconds: float | None = None
    max_tokens: int | None = None
    """This and `max_seconds` apply to each turn."""
    start_source: str = ""
    """What SessionStart hooks are told, if not `startup` or `resume`."""
    sandbox: Sandbox | None = None
    """Lent by a build, so that commands can reach its servers."""
    can_be_undone: bool = True
    announces_mode: bool = True
    may_be_led: bool = True
    """If not, the model drives every turn, whatever its profile."""
    title: str = ""
    """What listings call a new conversation, in place of its first prompt."""
    is_attended: bool = False
    """A person is there, so the model is offered a way to ask them."""
    setup: str = ""
    """`init` or `maintenance` runs the Setup hooks first."""
    new_id: str = ""
    """For a new conversation. With `forks`, the resumed one is copied into a new one."""
    forks: bool = False
    is_kept: bool = True
    model_if_served: str | None = None
    """Claude Code's name for a model, such as `sonnet`. A server may have one of that name too."""


class Prompt(Struct, frozen=True):
    """What a turn is asked."""

    text: str
    typed: str = ""
    """The part that a person typed. Only there does `@file` attach a file."""
    shape: Shape | None = None
    strategy: Strategy | None = None
    """Drives this turn, in place of the session's."""
    files: Sequence[str] = ()
    """To be read through the gate, as `@file` is."""
    attached: Sequence[Section] = ()
    images: Sequence[Image] = ()


class Session:
    """Owns the log, the mode and the rules, and plays one turn at a time. Close it."""

    def __init__(
        self,
        project: Project,
        playbook: Playbook,
        options: SessionOptions,
        resume: Path | None,
        make_goal: Callable[[Equipment], Goal[Any]] | None,
    ) -> None:
        path = resume if resume and not options.forks else new_path(project.folder, options.new_id)
        if resume and options.forks:
            copy_log(resume, path)
        conversation = Conversation(project.folder, path, options.title)
        self._is_kept = options.is_kept or path == resume
        try:
            equipment = Equipment(
                project, conversation, options.tools, options.has_built_in_tools, options.sandbox
            )
        except BaseException:
            conversation.close()
            raise
        self.project = project
        self.id = conversation.id
        self.error: Exception | None = None
        """What ended the last turn with the status `error`."""
        self.reviews = equipment.reviews
        self.jobs = equipment.jobs
        equipment.is_attended = options.is_attended
        self._between_turns: Emit | None = None
        self._equipment = equipment
        self._playbook = playbook
        self._options = options
        self._goal = make_goal(equipment) if make_goal else None
        self._main = Actor(equipment, conversation, partial(built_in_tools, playbook))
        self._start_source = options.start_source or ("resume" if resume else "startup")
        self._pending: list[Section] = []
        """What will travel with the next prompt."""
        self._has_started = False
        self._is_closed = False
        self._turn: Turn | None = None
        self._cancel = Cancel()
        self._running = threading.Lock()
        self.inspector = Inspector(self._main, self._next_opening)
        if conversation.project == well_formed(str(project.folder)):
            self._restore_workspace()
        else:
            equipment.warnings.append(f"This conversation began in {conversation.project}, not here.")

    def run(self, prompt: Prompt, emit: Emit, cancel: Cancel) -> Result:
        """Plays a turn on this thread. Expected failures come back as a result with the status `error`."""
        started = time.monotonic()
        turn = self._turn = self._new_turn(prompt, emit)
        self._equipment.listener = emit
        try:
            with turn.cancel.following(cancel), turn.allowance.running(turn.cancel):
                status, reason = self._play(turn, prompt)
                turn.approvals.finish()
        finally:
            self._wind_up(turn)
        self._equipment.emit_warnings(emit)
        return result_of(self._main, turn, status, reason, time.monotonic() - started)

    def stream(self, prompt: Prompt, cancel: Cancel | None = None) -> Generator[Event, None, None]:
        """Plays a turn on a thread of its own, and yields its events. Leaving the loop interrupts it.

        An approval that has no answer by the time the next event is taken is refused.
        """
        if self._is_closed:
            raise ArreioError("This agent is closed. Make another, with resume=agent.session_id.")
        if not prompt.text.strip():
            raise ArreioError("The prompt is empty. Say what you want done.")
        if not self._running.acquire(blocking=self._cancel.is_set()):  # An interrupted turn is about to end.
            raise ArreioError("This agent is already running. Wait for it, or make another.")
        queue: SimpleQueue[Event | None] = SimpleQueue()
        stop = self._cancel = cancel or Cancel()

        def work() -> Result:
            try:
                return self.run(prompt, queue.put, stop)
            finally:
                self._running.release()
                queue.put(None)

        task = ThreadTask(work)
        try:
            while (event := queue.get()) is not None:
                yield event
                if isinstance(event, events.Request):
                    self.pass_over(event)
        finally:
            stop.set()
            result = task.result(Cancel())
        yield result

    def answer(self, request: events.Request, answer: Answer) -> None:
        turn = self._turn
        if not turn or not (turn.approvals.answer(request, answer) or turn.cancel.is_set()):
            raise ArreioError("That approval is no longer waiting. Answer before taking the next event.")

    def pass_over(self, request: events.Request) -> None:
        """Nobody will answer, so the call is refused and the result lists it."""
        if self._turn:
            self._turn.approvals.pass_over(request)

    def listen(self, emit: Emit) -> None:
        """For what happens between turns, such as a job's end. It is called on other threads."""
        self._equipment.listener = self._between_turns = emit

    def steer(self, text: str) -> None:
        self._main.steering.append(well_formed(text))

    def take_steering(self) -> list[str]:
        """What was typed too late for the last step."""
        return self._main.take_steering()

    def interrupt(self) -> None:
        """Stops a streamed turn, from any thread or a signal handler."""
        self._cancel.set()

    @property
    def mode(self) -> PermissionMode:
        return self._equipment.permissions.mode

    @mode.setter
    def mode(self, mode: PermissionMode) -> None:
        self._equipment.permissions.mode = mode

    def get_ready(self, emit: Emit, cancel: Cancel) -> ModelInfo:
        """Connect, and run the opening hooks. A turn does so by itself."""
        self._get_ready(Turn(emit, cancel))
        return self._main.info

    def connect_if_at_hand(self) -> None:
        """So that a front end can name the model. Nothing is fetched, and no hook runs."""
        self._main.use(
            self.project.open_model(self._main.model_name, self._keep_notice, Cancel(), may_fetch=False)
        )

    def read_buffers_with(self, read: Callable[[Path], str | None]) -> None:
        """`read` gives a file's text in the user's editor, which file tools then prefer to the disk's."""
        self._equipment.buffers = read

    def warm_up(self, cancel: Cancel) -> None:
        main = self._main
        if main.is_ready and main.info.is_local and self.project.settings.warm_start:
            if any(each.warm_up(main, cancel) for each in self._playbook.strategies):
                return
            opening = UserMessage(".", kept=tuple(self._next_opening()))
            main.model.warm_up(main.briefing.preamble, [*main.conversation.messages, opening], cancel)

    def change_model(self, name: str, emit: Emit, cancel: Cancel) -> ModelInfo:
        self._main.use(self.project.open_model(name, emit, cancel))
        self._main.model_name = name
        return self._main.info

    def take_over_from(self, old: "Session") -> None:
        """Its model, its mode and what it has spent. Before this one's first turn."""
        self._main.model_name = old.inspector.overview().model_name or self._main.model_name
        self.mode = old.mode
        self.project.purse.take_over_from(old.project.purse)

    def compact(self, focus: str, emit: Emit, cancel: Cancel) -> bool:
        """Whether there was anything to summarise."""
        self.get_ready(emit, cancel)
        return compactor_for(self._main, Turn(emit, cancel)).summarise("manual", focus)

    def rewind(self) -> str:
        """Drop the latest turn from what the model sees, and return its request."""
        conversation = self._main.conversation
        request = conversation.ledger.requests[-1].message.text
        conversation.append(Rewound())
        self._main.forget_deliveries()
        self._restore_workspace()
        return request

    def replay(self) -> str:
        """Bring back the turn that was dropped last, and return its request."""
        conversation = self._main.conversation
        conversation.append(Replayed())
        self._restore_workspace()
        return conversation.ledger.requests[-1].message.text

    def run_users_command(self, command: str, emit: Emit, cancel: Cancel) -> None:
        """The user typed it, so it needs no gate and no sandbox. The model sees it with the next prompt."""
        main, sandbox = self._main, self._equipment.sandbox
        limit = main.info.result_limit if main.is_ready else 4096
        emit(events.ToolStarted(USERS_CALL, "Bash", {"command": command}))
        arguments = {"command": command, "dangerouslyDisableSandbox": True, "timeout": MAX_TIMEOUT_MS}
        sandbox.put_back(is_last=True)
        sandbox.servers()
        try:
            output = main.shell.tool.run(arguments, ToolContext(USERS_CALL, emit, cancel, limit, False))
        except ToolError as error:
            output = ToolOutput(str(error), is_error=True)
        sandbox.accept_changes()
        emit(events.ToolFinished(USERS_CALL, "Bash", well_formed(output.text), output.is_error))
        self.tell(f"The user ran `{command}`:\n{output.text}")

    def tell(self, text: str) -> None:
        """What the user did by hand. The model reads it with the next prompt."""
        self._pending.append(Section("your command", well_formed(text)))

    def end(self, reason: str) -> list[Event]:
        """Runs the closing hooks, once, and returns what they had to say."""
        said: list[Event] = []
        if self._has_started:
            self._has_started = False
            with suppress(OSError):
                self._main.hooks.fire("SessionEnd", {"reason": reason}, Turn(said.append, Cancel()))
        return said

    def close(self) -> None:
        """Stop any turn and its background jobs, and release the conversation."""
        self._is_closed = True
        self.interrupt()
        with self._running:
            self.end("other")
            self._equipment.close()
            self._main.close()
            if not self._is_kept:
                remove_log(self._main.conversation.path)

    def _keep_notice(self, event: Event) -> None:
        if isinstance(event, events.Notice) and not event.text.startswith("Loading"):
            self._equipment.warnings.append(event.text)

    def _wind_up(self, turn: Turn) -> None:
        equipment = self._equipment
        equipment.listener = self._between_turns
        if turn.recorder:
            turn.recorder.mend_history(is_thorough=True, mends_the_gutted=False)
        with suppress(OSError, ArreioError):
            if moved := equipment.sandbox.put_back(is_last=True):
                turn.emit(about_moved(moved))
        turn.written.update(turn.recorder.finish() if turn.recorder else ())

    def _new_turn(self, prompt: Prompt, emit: Emit) -> Turn:
        options = self._options
        turn = Turn(emit, Cancel(), well_formed(prompt.text))
        turn.goal, turn.shape, turn.max_steps = self._goal, prompt.shape, self.project.settings.max_turns
        turn.allowance = Allowance(options.max_seconds, options.max_tokens, self.project.purse)
        if options.can_be_undone:
            number = len(self._main.conversation.ledger.requests) + 1
            store = snapshot_store(self.project.folder)
            if self._main.conversation.dropped_turns:
                with suppress(ArreioError, OSError):
                    Journal(store).renumber(self.id, is_undo=True, first=number, to=0)
            turn.recorder = TurnRecorder(store, self.id, turn.prompt, emit, number)
        return turn

    def _play(self, turn: Turn, prompt: Prompt) -> tuple[Status, str]:
        playbook = (
            replace(self._playbook, strategies=[prompt.strategy]) if prompt.strategy else self._playbook
        )
        try:
            playbook.play(self._main, turn, self._first_message(turn, prompt))
        except Stopped as stopped:
            return stopped.status, str(stopped)
        except Interrupted:
            limit = turn.allowance.used_up
            if limit and limit.status == "max_time":
                return limit.status, str(limit)
            return "interrupted", "Interrupted."
        except (ArreioError, OSError) as error:
            self.error = error
            with suppress(Interrupted):
                self._main.hooks.fire("StopFailure", {"error": "unknown", "error_details": str(error)}, turn)
            return "error", well_formed(str(error))
        return "done", ""

    def _first_message(self, turn: Turn, prompt: Prompt) -> UserMessage:
        main = self._main
        self._get_ready(turn)
        info, tool_mode = main.info, main.briefing.preamble.tool_mode
        if len(turn.prompt) > info.window * MOST_CHARACTERS_PER_TOKEN:
            raise ArreioError(
                f"The prompt has {len(turn.prompt)} characters, too many for a window of {info.window} "
                "tokens. Put the text in a file and name the file instead."
            )
        turn.emit(events.RunStarted(self.id, info.provider, info.name, info.window, tool_mode))
        if unfinished := main.conversation.answer_open_calls():
            left = counted(len(unfinished), "call")
            turn.emit(events.Notice(f"Last time left {left} unfinished. None is run again."))
        clip, limit = self._equipment.outputs.clip, info.result_limit
        pending = [
            *self._pending,
            *(Section(each.source, clip(each.text, limit)) for each in prompt.attached),
        ]
        if prompt.images and not info.vision:
            raise ArreioError(
                f"{info.name} cannot see images. Send the prompt without, or choose another model."
            )
        message = first_message(self._playbook, main, turn, well_formed(prompt.typed), prompt.files, pending)
        message = replace(message, images=(*message.images, *prompt.images))
        self._pending = []
        if self._options.announces_mode:
            message = replace(message, kept=(*message.kept, *mode_change(main)))
        return message

    def _get_ready(self, turn: Turn) -> None:
        main, hub = self._main, self._equipment.hub
        self._equipment.emit_warnings(turn.emit)
        awaited = [each for each in hub.connections if each.name in self.project.awaited_servers]
        for connection in awaited:
            connection.start()
        for connection in (each for each in awaited if not each.catalogue):
            connection.wait(turn.cancel)
        if (alias := self._options.model_if_served) and not main.is_ready:
            main.prefer(alias, turn.emit, turn.cancel)
        main.get_ready(turn.emit, turn.cancel)
        hub.start()
        if not self._has_started:
            self._has_started = True
            self._pending += main.hooks.start_session(
                self._start_source, main.info.name, turn, self._options.setup
            )

    def _next_opening(self) -> list[Section]:
        """What would travel with a prompt that names nothing."""
        return [*self._playbook.open(self._main, Turn(lambda _: None, Cancel())), *self._pending]

    def _restore_workspace(self) -> None:
        conversation = self._main.conversation
        self._main.workspace.restore(conversation.messages, conversation.ledger.folder)
