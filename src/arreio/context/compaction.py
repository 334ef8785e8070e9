"""Keeping a conversation inside the window, in rare large steps, since each one costs the server's cache.

Old tool results give way to pointers. If that would not free enough, the model summarises instead,
from the untouched history, so that its request is served from the cache. The log keeps everything.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from msgspec.structs import replace

from arreio.context.budget import Tally, estimate, history_sections, largest, message_tokens, section_tokens
from arreio.context.handover import SUMMARY_REQUEST, handover, recent_calls, summary_characters
from arreio.conversations.conversation import Conversation
from arreio.conversations.records import ResultsShrunk, Summarised
from arreio.core.errors import ArreioError, ContextOverflow, GarbledCall, Runaway
from arreio.core.events import Compacted
from arreio.core.messages import AssistantMessage, Section, ToolResult, UserMessage
from arreio.core.model import ModelInfo
from arreio.storage.outputs import OutputStore

POINTER = "[Removed to fit the window. Saved in "
POINTER_TOKENS = 30
RECENT_SHARE = 0.15
"""Of the window: the latest steps, which stay as they are."""
WORTHWHILE_SHARE = 0.1


class Owner(Protocol):
    """The actor whose conversation this is, in its current turn."""

    def emit(self, event: Compacted) -> None: ...

    def info(self) -> ModelInfo: ...

    def fixed_sections(self) -> Sequence[Section]: ...

    def tokens(self) -> int:
        """In the next request."""

    def summarise(self, request: UserMessage, make_room: Callable[[], bool]) -> str:
        """The model's reply to the history and `request`. After an overflow, it may try `make_room`."""

    def changed_files(self) -> list[str]: ...

    def may_summarise(self, trigger: str, focus: str) -> bool: ...

    def after_summary(self, trigger: str, summary: str) -> None: ...


def request_tokens(conversation: Conversation, fixed: Sequence[Section], tally: Tally) -> int:
    """The estimate for the next request, or the server's last count and what followed, if that is more."""
    messages = conversation.messages
    guessed = section_tokens(fixed) + tally.total(messages)
    for at in range(len(messages) - 1, conversation.rewritten_up_to - 1, -1):
        if isinstance(reply := messages[at], AssistantMessage) and reply.usage.input_tokens:
            return max(guessed, reply.usage.input_tokens + sum(map(message_tokens, messages[at:])))
    return guessed


class Compactor:
    """Decides when and how a conversation is shortened. All its state is in the log."""

    def __init__(self, owner: Owner, conversation: Conversation, outputs: OutputStore) -> None:
        self._owner = owner
        self._conversation = conversation
        self._outputs = outputs

    def before_request(self) -> None:
        info = self._owner.info()
        limit, tokens = info.window - info.reply_limit, self._owner.tokens()
        if tokens <= limit:
            return
        fixed = section_tokens(self._owner.fixed_sections())
        if fixed > limit:
            raise self._full(f"The instructions and tools leave no room in a window of {info.window} tokens.")
        history = sum(map(message_tokens, self._conversation.messages))
        old = self._results(self._recent_start())
        # The server's count shows how far this conversation's text is from the estimate.
        scale = max((tokens - fixed) / max(history, 1), 1)
        if _freed_by(old) * scale >= tokens - (fixed + limit) / 2:
            self._shrink(old)
        else:
            has_summarised = self._is_worth_summarising() and self.summarise("auto", "")
            if not has_summarised and _freed_by(old) >= info.window * WORTHWHILE_SHARE:
                self._shrink(old)
        if self._owner.tokens() > info.window:
            self.after_overflow(
                ContextOverflow(f"The request does not fit the window of {info.window} tokens.")
            )

    def after_overflow(self, overflow: ContextOverflow) -> None:
        """Each call frees something or raises, so the attempts are bounded."""
        if old := self._results(self._recent_start()):
            self._shrink(old)
        elif not self._shrink_all() and not self.summarise("auto", "", keep_recent=False):
            raise self._full(str(overflow))

    def summarise(self, trigger: str, focus: str, keep_recent: bool = True) -> bool:
        conversation, window = self._conversation, self._owner.info().window
        if not self._has_new_steps() or not self._owner.may_summarise(trigger, focus):
            return False
        before = self._owner.tokens()
        summary = self._ask_for_summary(focus)
        if len(summary) > summary_characters(window):
            summary = f"{summary[: summary_characters(window)]}[…]"
        message = handover(conversation.ledger, summary, self._owner.changed_files(), window)
        is_unanswered = conversation.messages[-1] is conversation.ledger.requests[-1].message
        start = self._recent_start() if keep_recent and trigger == "auto" else len(conversation.messages)
        recent = conversation.messages[start:]
        in_recent = {section for each in recent for section in getattr(each, "kept", ())}
        kept = tuple(section for section in message.kept if section not in in_recent)
        conversation.append(
            Summarised(replace(message, from_harness=not is_unanswered, kept=kept), len(recent), summary)
        )
        self._owner.emit(Compacted("summary", before, self._owner.tokens()))
        self._owner.after_summary(trigger, summary)
        return True

    def _ask_for_summary(self, focus: str) -> str:
        conversation = self._conversation
        words = summary_characters(self._owner.info().window) // 8
        request = UserMessage(f"{SUMMARY_REQUEST.format(words=words)} {focus}".strip(), from_harness=True)
        with suppress(ContextOverflow, GarbledCall, Runaway):
            if summary := self._owner.summarise(request, self._shrink_all).strip():
                return summary
        earlier = conversation.ledger.summary.partition("Your last calls: ")[0]
        return earlier + recent_calls(conversation.messages)

    def _has_new_steps(self) -> bool:
        return any(isinstance(each, AssistantMessage) for each in self._conversation.messages)

    def _is_worth_summarising(self) -> bool:
        window, ledger = self._owner.info().window, self._conversation.ledger
        replaced = sum(map(message_tokens, self._conversation.messages[: self._recent_start()]))
        replacement = message_tokens(handover(ledger, ledger.summary, (), window))
        return replaced - replacement >= window * WORTHWHILE_SHARE

    def _recent_start(self) -> int:
        """Where the latest whole steps of the current request begin. The last one always counts."""
        messages = self._conversation.messages
        start, room = len(messages), self._owner.info().window * RECENT_SHARE
        for at in range(len(messages) - 1, 0, -1):
            message = messages[at]
            room -= message_tokens(message)
            if isinstance(message, UserMessage) and not message.from_harness:
                break
            if isinstance(message, AssistantMessage):
                if room < 0 and (start < len(messages) or room < -self._owner.info().window * RECENT_SHARE):
                    break
                start = at
        return start

    def _results(self, end: int) -> list[ToolResult]:
        return [
            each
            for each in self._conversation.messages[:end]
            if isinstance(each, ToolResult)
            and (each.images or estimate(each.output) > 2 * POINTER_TOKENS)
            and not each.output.startswith(POINTER)
        ]

    def _shrink_all(self) -> bool:
        if results := self._results(len(self._conversation.messages)):
            self._shrink(results)
        return bool(results)

    def _shrink(self, results: Sequence[ToolResult]) -> None:
        before = self._owner.tokens()
        pointers = {each.call_id: f"{POINTER}{self._outputs.save(each.output)}]" for each in results}
        self._conversation.append(ResultsShrunk(pointers))
        self._owner.emit(Compacted("pointers", before, self._owner.tokens()))

    def _full(self, cause: str) -> ArreioError:
        sections = [*self._owner.fixed_sections(), *history_sections(self._conversation.messages)]
        return ArreioError(
            f"{cause} Nothing more can be freed. The largest parts are {largest(sections)}. "
            "Shorten them, or raise the window (--context-window); `arreio context` shows them all."
        )


def _freed_by(results: Sequence[ToolResult]) -> int:
    return sum(message_tokens(replace(each, kept=())) - POINTER_TOKENS for each in results)
