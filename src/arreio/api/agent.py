"""The public `Agent`: keyword arguments in, a session behind."""

from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Self, get_args

from arreio.agent.approvals import Answer, Choice
from arreio.agent.project import GivenServers, PathName, Selection, load_project
from arreio.agent.session import Prompt, SessionOptions
from arreio.api.opening import open_session
from arreio.api.shapes import shape_of
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import ApprovalRequested, Event, QuestionAsked, Result
from arreio.core.messages import ToolMode
from arreio.core.model import PermissionMode
from arreio.core.tools import Tool
from arreio.tools.typed import tool

MAX_SECONDS = 365 * 86400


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
        provider: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        context_window: int | None = None,
        tool_mode: ToolMode | None = None,
        profile: str | None = None,
        system_prompt: str | None = None,
        append_system_prompt: str | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        top_k: int | None = None,
        min_p: float | None = None,
        seed: int | None = None,
        thinking: bool | None = None,
        effort: str | None = None,
        thinking_budget: int | None = None,
        extra_headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        max_output_tokens: int | None = None,
        max_turns: int | None = None,
        max_time: float | None = None,
        max_tokens: int | None = None,
        max_cost: float | None = None,
        until: str | None = None,
        allow_test_changes: bool | None = None,
        tools: Sequence[Tool | Callable[..., Any]] = (),
        builtin_tools: bool = True,
        mcp_servers: GivenServers | None = None,
        plugin_dirs: Sequence[PathName] = (),
        cwd: PathName = ".",
        resume: str | bool = False,
        permission_mode: PermissionMode | None = None,
        sandbox: str | None = None,
        allow_network: bool | None = None,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        add_dirs: Sequence[PathName] = (),
        settings: Mapping[str, Any] | PathName | None = None,
        trust: bool = False,
    ) -> None:
        if max_time is not None and not (type(max_time) in (int, float) and 0 < max_time <= MAX_SECONDS):
            raise ArreioError(f"max_time is in seconds, above 0 and up to a year, not {max_time!r}.")
        if max_tokens is not None and not (type(max_tokens) is int and max_tokens > 0):
            raise ArreioError(f"max_tokens is a whole number above 0, not {max_tokens!r}.")
        project = load_project(
            cwd,
            trust=trust,
            settings=settings,
            mcp_servers=[mcp_servers] if mcp_servers else [],
            selection=Selection(plugin_dirs),
            api_key=api_key,
            permission_mode=permission_mode,
            add_dirs=add_dirs,
            sandbox=sandbox,
            allow_network=allow_network,
            allow_test_changes=allow_test_changes,
            allow=allow,
            deny=deny,
            model=model,
            provider=provider,
            base_url=base_url,
            context_window=context_window,
            tool_mode=tool_mode,
            profile=profile,
            system_prompt=system_prompt,
            append_system_prompt=append_system_prompt,
            temperature=temperature,
            top_p=top_p,
            top_k=top_k,
            min_p=min_p,
            seed=seed,
            thinking=thinking,
            effort=effort,
            thinking_budget=thinking_budget,
            extra_headers=extra_headers,
            extra_body=extra_body,
            max_cost=max_cost,
            max_output_tokens=max_output_tokens,
            max_turns=max_turns,
        )
        own_tools = [each if isinstance(each, Tool) else tool(each) for each in tools]
        options = SessionOptions(own_tools, builtin_tools, max_time, max_tokens)
        self._session = open_session(project, options, resume, until)

    @property
    def session_id(self) -> str:
        """What `resume` and `arreio -r` take."""
        return self._session.id

    def run(self, prompt: str, *, output_type: Any = None) -> Result:
        """Work on the prompt until the model is done or is stopped. Raises `ArreioError` on an error.

        With `output_type`, a type or a JSON Schema, the result's `output` is a validated value.
        """
        (last,) = deque(self.stream(prompt, output_type=output_type), maxlen=1)
        return _unless_error(last)

    def stream(self, prompt: str, *, output_type: Any = None) -> Generator[Event, None, None]:
        """The run's events as they happen, ending with a `Result`, also on an error.

        Leaving the loop early interrupts the run. The conversation can go on afterwards.
        """
        return self._events(prompt, output_type, Cancel())

    async def arun(self, prompt: str, *, output_type: Any = None) -> Result:
        """As `run`. Cancelling the task stops the run."""
        async with aclosing(self.astream(prompt, output_type=output_type)) as events:
            async for event in events:
                last = event
        return _unless_error(last)

    def astream(self, prompt: str, *, output_type: Any = None) -> AsyncGenerator[Event, None]:
        """As `stream`. Cancelling the task stops the run."""
        from arreio.api.bridge import as_async

        cancel = Cancel()
        return as_async(self._events(prompt, output_type, cancel), cancel)

    def answer(self, request: ApprovalRequested, choice: Choice, reason: str = "") -> None:
        """Answer `once`, `conversation`, `always` or `no` before taking the next event.

        The model reads a `no`'s reason.
        """
        if choice not in get_args(Choice):
            raise ArreioError(f"The answer must be once, conversation, always or no, not {choice!r}.")
        self._session.answer(request, Answer(choice, reason))

    def reply(self, question: QuestionAsked, text: str) -> None:
        """Answer the model's question before taking the next event."""
        self._session.answer(question, Answer("once", text))

    def steer(self, text: str) -> None:
        """Add to the current request, from any thread. The model reads it at its next step."""
        self._session.steer(text)

    def interrupt(self) -> None:
        """Stop the current run, from any thread or a signal handler. It ends as `interrupted`."""
        self._session.interrupt()

    def close(self) -> None:
        """Stop any run and its background jobs, and release the conversation."""
        self._session.close()

    async def aclose(self) -> None:
        """As `close`, without blocking the event loop."""
        import asyncio

        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _events(self, prompt: str, output_type: Any, cancel: Cancel) -> Generator[Event, None, None]:
        shape = None if output_type is None else shape_of(output_type)
        yield from self._session.stream(Prompt(prompt, shape=shape), cancel)


def _unless_error(last: Event) -> Result:
    assert isinstance(last, Result)
    if last.status == "error":
        raise ArreioError(last.reason)
    return last
