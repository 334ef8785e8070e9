"""The public `Agent`."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self, get_args

from arreio.agent.approvals import Answer, Choice
from arreio.agent.session import Session
from arreio.config.merge import load_configuration
from arreio.conversations.log import find_path, latest_path
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import ApprovalRequested, Event, Result
from arreio.core.messages import ToolMode
from arreio.core.model import PermissionMode, ProviderName
from arreio.core.text import well_formed
from arreio.core.tools import Tool
from arreio.extensions.until import Until
from arreio.tools.typed import tool


class Agent:
    """One conversation with a model that can use tools. Close it, or use it in a `with` block.

    Options that are left out come from the environment and the settings files, as they do for
    the command. `resume` is a conversation's id, or `True` for the folder's latest. No server is
    contacted before the first run. Bad options raise `ArreioError`.
    """

    def __init__(
        self,
        *,
        model: str | None = None,
        provider: ProviderName | None = None,
        base_url: str | None = None,
        context_window: int | None = None,
        tool_mode: ToolMode | None = None,
        max_turns: int | None = None,
        tools: Sequence[Tool | Callable[..., Any]] = (),
        builtin_tools: bool = True,
        cwd: str | os.PathLike[str] = ".",
        resume: str | bool = False,
        permission_mode: PermissionMode | None = None,
        sandbox: str | None = None,
        allow_network: bool | None = None,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        add_dirs: Sequence[str | os.PathLike[str]] = (),
        settings: str | os.PathLike[str] | None = None,
        trust: bool = False,
        profile: str | None = None,
        until: str | None = None,
    ) -> None:
        if not os.path.isdir(cwd):
            raise ArreioError(f"{cwd} is not a folder. Start in one that exists.")
        if until is not None and (not until.strip() or "\0" in until):
            raise ArreioError("--until needs a command that exits 0 when the work is done.")
        project = Path(cwd).resolve()
        configuration = load_configuration(
            project,
            trust,
            Path(settings) if settings else None,
            default_mode=permission_mode,
            sandbox=sandbox,
            allow_network=allow_network,
            allow=allow,
            deny=deny,
            additional_directories=[os.fspath(each) for each in add_dirs],
            model=model,
            provider=provider,
            base_url=base_url,
            context_window=context_window,
            tool_mode=tool_mode,
            max_turns=max_turns,
            profile=profile,
        )
        own_tools = [each if isinstance(each, Tool) else tool(each) for each in tools]
        log = find_path(resume) if isinstance(resume, str) else latest_path(project) if resume else None
        self._session = Session(configuration, own_tools, builtin_tools, log)
        self._session.main.until = Until(self._session.services, until) if until is not None else None
        self._cancel = Cancel()
        self._worker: threading.Thread | None = None
        self._running = threading.Lock()
        self._closed = False

    @property
    def session_id(self) -> str:
        """What `resume` and `arreio -r` take."""
        return self._session.conversation.id

    def run(self, prompt: str) -> Result:
        """Work on the prompt until the model is done or is stopped. Raises `ArreioError` on an error."""
        (result,) = deque(self.stream(prompt), maxlen=1)
        assert isinstance(result, Result)
        if result.status == "error":
            raise ArreioError(result.reason)
        return result

    def stream(self, prompt: str) -> Generator[Event, None, None]:
        """The run's events as they happen, ending with a `Result`, also on an error.

        Leaving the loop early interrupts the run. The conversation can go on afterwards.
        """
        if self._closed:
            raise ArreioError("This agent is closed. Make another, with resume=agent.session_id.")
        if not prompt.strip():
            raise ArreioError("The prompt is empty. Say what you want done.")
        if not self._running.acquire(blocking=False):
            raise ArreioError("This agent is already running. Wait for it, or make another.")
        queue: SimpleQueue[Event | BaseException] = SimpleQueue()
        cancel = self._cancel = Cancel()

        def work() -> None:
            outcome: Result | BaseException
            try:
                outcome = self._session.run(well_formed(prompt), queue.put, cancel)
            except BaseException as error:
                outcome = error
            self._running.release()
            queue.put(outcome)

        worker = self._worker = threading.Thread(target=work, daemon=True)
        worker.start()
        try:
            event = None
            while not isinstance(event, Result):
                event = queue.get()
                if isinstance(event, BaseException):
                    raise event
                yield event
                if isinstance(event, ApprovalRequested):
                    self._session.services.safety.approvals.answer(event.call_id, None)
        finally:
            cancel.set()
            worker.join()

    def answer(self, request: ApprovalRequested, choice: Choice, reason: str = "") -> None:
        """Answer `once`, `always` or `no` before taking the next event. The model reads a `no`'s reason."""
        if choice not in get_args(Choice):
            raise ArreioError(f"The answer must be once, always or no, not {choice!r}.")
        was_waiting = self._session.services.safety.approvals.answer(request.call_id, Answer(choice, reason))
        if not was_waiting and not self._cancel.is_set():
            raise ArreioError("That approval is no longer waiting. Answer before taking the next event.")

    def steer(self, text: str) -> None:
        """Add to the current request, from any thread. The model reads it at its next step."""
        self._session.main.steering.append(well_formed(text))

    def interrupt(self) -> None:
        """Stop the current run, from any thread or a signal handler. It ends as `interrupted`."""
        self._cancel.set()

    def close(self) -> None:
        """Stop any run and its background jobs, and release the conversation."""
        self._closed = True
        self.interrupt()
        if self._worker:
            self._worker.join()
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def session_of(agent: Agent) -> Session:
    """For Arreio's own front ends. Not part of the public API."""
    return agent._session
