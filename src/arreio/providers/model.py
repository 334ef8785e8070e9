"""A provider as the agent uses it: one reply for one preamble and one history."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, ReplyStarted, TextDelta, ThinkingDelta
from arreio.core.messages import AssistantMessage, JsonObject, Message, UserMessage
from arreio.core.model import ModelInfo
from arreio.core.money import Purse
from arreio.core.preamble import Preamble
from arreio.core.question import Question
from arreio.core.quirks import Quirks
from arreio.providers.asking import request_for, whole_answer
from arreio.providers.calling.modes import encode_request
from arreio.providers.calling.reader import ReplyReader
from arreio.providers.faults import Transient
from arreio.providers.history import with_valid_extras
from arreio.providers.runaway import watching
from arreio.providers.wire import Provider, ReplyEnd, Request

MAX_REPLY_CHARACTERS = 4_000_000


class ChatModel:
    """A connected model. It keeps nothing of any conversation, so several actors can share it."""

    def __init__(
        self, provider: Provider, purse: Purse | None = None, thinking_budget: int | None = None
    ) -> None:
        self.provider = provider
        self.quirks = provider.info.quirks
        """With what the server's refusals have taught."""
        self._purse = purse or Purse({}, None)
        self._thinking_budget = thinking_budget

    @property
    def info(self) -> ModelInfo:
        return self.provider.info

    def reply(
        self, preamble: Preamble, messages: Sequence[Message], emit: Emit, cancel: Cancel
    ) -> AssistantMessage:
        """One attempt. Callers go through `with_retries`."""
        # A value that was held to a schema is never a call, whatever it looks like.
        tools = preamble.tools if preamble.reply_schema is None else ()
        reader = ReplyReader(preamble.tool_mode, tools, messages, watching(emit, self._thinking_budget))
        request, stamp = self.request(preamble, messages)
        reply = reader.finish(self._stream(request, emit, cancel, reader.add))
        return replace(reply, extras=reply.extras | stamp) if reply.extras or reply.thinking else reply

    def request(self, preamble: Preamble, messages: Sequence[Message]) -> tuple[Request, JsonObject]:
        return build_request(preamble, messages, self.info.vision, self.quirks, self.info.origin)

    def ask(self, question: Question, cancel: Cancel) -> AssistantMessage:
        """One attempt, in silence. The text is the whole answer, or the choice."""
        request = request_for(question, self.info.can_skip_thinking, self.quirks)
        pieces: list[str] = []
        end = self._stream(
            request,
            lambda _: None,
            cancel,
            lambda delta: pieces.append(delta.text if isinstance(delta, TextDelta) else ""),
        )
        return AssistantMessage(whole_answer(question, "".join(pieces)), stop=end.stop, usage=end.usage)

    def warm_up(self, preamble: Preamble, messages: Sequence[Message], cancel: Cancel) -> None:
        """Have the server read a prefix into its cache. If that fails, the real request will say why."""
        request = replace(self.request(preamble, messages)[0], max_tokens=1)
        with suppress(ArreioError):
            deque(self.provider.stream(request, cancel), maxlen=0)

    def _stream(
        self, request: Request, emit: Emit, cancel: Cancel, take: Callable[[TextDelta | ThinkingDelta], None]
    ) -> ReplyEnd:
        end = None
        size = 0
        with closing(self.provider.stream(request, cancel)) as chunks:  # Hanging up stops the model.
            for number, chunk in enumerate(chunks):
                if number == 0:
                    emit(ReplyStarted())
                match chunk:
                    case TextDelta() | ThinkingDelta() if chunk.text:
                        size += len(chunk.text)
                        if size > MAX_REPLY_CHARACTERS:
                            raise ArreioError("The reply passed 4 million characters. Set maxOutputTokens.")
                        take(chunk)
                    case Notice():
                        emit(chunk)
                    case ReplyEnd():
                        end = chunk
        if end is None:
            raise Transient("The server's reply was cut off.")
        return replace(end, usage=self._purse.pay(self.info, end.usage, end.cache_writes))


def build_request(
    preamble: Preamble, messages: Sequence[Message], vision: bool, quirks: Quirks, origin: str
) -> tuple[Request, JsonObject]:
    """Also what to stamp on its reply's extras."""
    request = encode_request(preamble, [_as_sent(each, vision) for each in messages])
    request = replace(request, quirks=quirks, skips_thinking=preamble.skips_thinking)
    if preamble.reply_schema is not None:
        request = replace(request, schema=preamble.reply_schema, max_tokens=None)
    if preamble.temperature is not None:
        request = replace(request, temperature=preamble.temperature)
    return with_valid_extras(request, origin)


def _as_sent(message: Message, vision: bool) -> Message:
    if isinstance(message, AssistantMessage) or not (message.kept or message.images):
        return message
    images = message.images if vision else ()  # The conversation may have begun with a model that could see.
    kept = [section.text for section in message.kept]
    if isinstance(message, UserMessage):
        return replace(message, text="\n\n".join([*kept, message.text]), images=images)
    return replace(message, output="\n\n".join([message.output, *kept]), images=images)
