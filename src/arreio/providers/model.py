"""A provider and a tool mode together: one reply for one history, with retries."""

import copy
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, ReplyStarted, Retrying, TextDelta, ThinkingDelta
from arreio.core.messages import AssistantMessage, JsonObject, Message, Section, ToolMode, UserMessage
from arreio.core.model import ModelInfo
from arreio.core.profile import Profile
from arreio.core.tools import ToolSpec
from arreio.providers.calling.modes import describe_tools, encode_request
from arreio.providers.calling.reader import ReplyReader
from arreio.providers.faults import ToolsUnsupported, Transient, Unreachable
from arreio.providers.wire import Provider, ReplyEnd, Request

BACK_OFF_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)
UNREACHABLE_RETRIES = 2
"""Enough to ride out a quick restart, and still report a dead server within five seconds."""
LONGEST_WAIT_SECONDS = 120
MAX_REPLY_CHARACTERS = 4_000_000


class ChatModel:
    def __init__(
        self,
        provider: Provider,
        tool_mode: ToolMode | None,
        temperature: float | None,
    ) -> None:
        if tool_mode == "grammar" and provider.info.provider == "anthropic":
            raise ArreioError("Grammar mode is not available for Anthropic. Use --tool-mode native.")
        self._provider = provider
        self._is_borrowed = False
        self.system = ""
        self.profile = Profile()
        self.tools: Sequence[ToolSpec] = ()
        self.temperature = temperature
        self.on_new_mode: Callable[[], None] = lambda: None
        self._mode_is_ours = tool_mode is None
        self.tool_mode: ToolMode = tool_mode or ("native" if self.info.native_tools else self._fallback())

    @property
    def info(self) -> ModelInfo:
        return self._provider.info

    def reply(
        self, messages: Sequence[Message], emit: Emit, cancel: Cancel, answer_only: bool = False
    ) -> AssistantMessage:
        """Nothing from a failed attempt is kept, so a retry cannot repeat a call."""
        for failures in count():
            try:
                return self._attempt(messages, emit, cancel, answer_only)
            except ToolsUnsupported:
                if not self._mode_is_ours or self.tool_mode != "native":
                    raise
                self.tool_mode = self._fallback()
                self.on_new_mode()
                emit(Notice(f"The server refuses native tools. Using {self.tool_mode} mode."))
            except Transient as error:
                seconds = _wait_before_retry(error, failures)
                emit(Retrying(str(error), seconds))
                cancel.sleep(seconds)
        raise AssertionError("unreachable")

    def warm_up(self, messages: Sequence[Message], cancel: Cancel) -> None:
        """Have the server read a prefix into its cache. If that fails, the real request will say why."""
        with suppress(ArreioError):
            deque(self._provider.stream(replace(self._request(messages, False), max_tokens=1), cancel), 0)

    def wire(self) -> tuple[str, JsonObject]:
        """What, beside the conversation, it takes to make a request again."""
        return self._provider.protocol, self._provider.envelope()

    def sibling(self) -> "ChatModel":
        """The same model over the same connection, for another system prompt and other tools."""
        sibling = copy.copy(self)
        sibling._is_borrowed = True
        return sibling

    def tool_sections(self) -> list[Section]:
        return describe_tools(self.tool_mode, self.tools, self.profile)

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return self._provider.count_tokens(texts)

    def close(self) -> None:
        if not self._is_borrowed:
            self._provider.close()

    def _fallback(self) -> ToolMode:
        return "grammar" if self.info.enforces_schema else "text"

    def _request(self, messages: Sequence[Message], answer_only: bool) -> Request:
        return build_request(
            self.tool_mode,
            self.system,
            messages,
            self.tools,
            self.info.vision,
            self.temperature,
            self.profile,
            answer_only,
        )

    def _attempt(
        self, messages: Sequence[Message], emit: Emit, cancel: Cancel, answer_only: bool
    ) -> AssistantMessage:
        reader = ReplyReader(self.tool_mode, self.tools, messages, emit)
        end = None
        size = 0
        for number, chunk in enumerate(self._provider.stream(self._request(messages, answer_only), cancel)):
            if number == 0:
                emit(ReplyStarted())
            match chunk:
                case TextDelta() | ThinkingDelta() if chunk.text:
                    size += len(chunk.text)
                    if size > MAX_REPLY_CHARACTERS:
                        raise ArreioError("The reply passed 4 million characters. Set maxOutputTokens.")
                    reader.add(chunk)
                case Notice():
                    emit(chunk)
                case ReplyEnd():
                    end = chunk
        if end is None:
            raise Transient("The server's reply was cut off.")
        return reader.finish(end)


def build_request(
    mode: ToolMode,
    system: str,
    messages: Sequence[Message],
    tools: Sequence[ToolSpec],
    vision: bool,
    temperature: float | None,
    profile: Profile,
    answer_only: bool = False,
) -> Request:
    request = encode_request(
        mode, system, [_as_sent(each, vision) for each in messages], tools, answer_only, profile
    )
    return request if temperature is None else replace(request, temperature=temperature)


def _as_sent(message: Message, vision: bool) -> Message:
    if isinstance(message, AssistantMessage) or not (message.kept or message.images):
        return message
    images = message.images if vision else ()  # The conversation may have begun with a model that could see.
    kept = [section.text for section in message.kept]
    if isinstance(message, UserMessage):
        return replace(message, text="\n\n".join([*kept, message.text]), images=images)
    return replace(message, output="\n\n".join([message.output, *kept]), images=images)


def _wait_before_retry(error: Transient, failures: int) -> float:
    if isinstance(error, Unreachable) and (failures >= UNREACHABLE_RETRIES or "timed out" in str(error)):
        raise error
    if failures >= len(BACK_OFF_SECONDS):
        raise ArreioError(f"{error} Gave up after {failures + 1} tries. Check the server's log.") from error
    if error.retry_after is None:
        return BACK_OFF_SECONDS[failures]
    if error.retry_after > LONGEST_WAIT_SECONDS:
        raise ArreioError(f"{error} It asks to wait {error.retry_after:.0f} s. Try again then.") from error
    return error.retry_after
