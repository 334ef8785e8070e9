"""One step of an actor's: all that comes before a request, the request, and logging its reply."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.hooks import as_sections
from arreio.agent.mending import with_mending
from arreio.agent.summaries import compactor_for
from arreio.agent.turn import Turn
from arreio.conversations.records import Asked, Setup
from arreio.core.errors import ArreioError, ContextOverflow, Overthinking
from arreio.core.events import Notice, ReplyFinished, Retrying, StepStarted
from arreio.core.messages import AssistantMessage, Message, UserMessage
from arreio.core.preamble import Preamble
from arreio.core.question import Question
from arreio.providers.faults import SchemaUnsupported, ToolsUnsupported


class Steps:
    """How a strategy asks the model, so that limits, steering, compaction and the log always apply."""

    def __init__(self, actor: Actor, turn: Turn) -> None:
        self._actor = actor
        self._turn = turn
        self._compactor = compactor_for(actor, turn)
        self._may_send_schema = True
        self._may_think = True

    def next_reply(self) -> AssistantMessage:
        actor, turn = self._actor, self._turn
        turn.require_another_step()
        actor.equipment.emit_warnings(turn.emit)
        if actor.briefing.toolbox.is_outdated():
            actor.renew_briefing(actor.briefing.preamble.tool_mode)
        self._take_news()
        self._compactor.before_request()
        turn.steps += 1
        turn.emit(StepStarted(turn.steps))
        self._may_think = True
        reply = with_mending(actor, turn, self._attempt, self._mend)
        actor.conversation.append(reply)
        turn.count(reply.usage)
        turn.emit(ReplyFinished(reply.text, reply.thinking, bool(reply.calls), reply.usage))
        return reply

    def ask(self, question: Question, is_a_step: bool = True) -> AssistantMessage:
        """A question apart from the conversation. A quick choice need not count as a step."""
        actor, turn = self._actor, self._turn
        turn.require_another_step()
        actor.equipment.emit_warnings(turn.emit)
        if is_a_step:
            turn.steps += 1
            turn.emit(StepStarted(turn.steps))
        if question.start and not actor.info.continues_replies:
            text = f"{question.text}\n\nBegin your reply with:\n{question.start}"
            question = replace(
                question, text=text, start="", stop=(), max_tokens=question.max_tokens + len(question.start)
            )
        reply = with_mending(
            actor, turn, lambda _: actor.model.ask(question, turn.cancel), lambda _: False, has_history=False
        )
        actor.conversation.append(Asked(question, reply, actor.info.can_skip_thinking))
        turn.count(reply.usage)
        if is_a_step:
            turn.emit(ReplyFinished("", "", True, reply.usage))
        return reply

    def objection(self, answer: str) -> str | None:
        for extension in self._turn.active_extensions():
            if objection := extension.objection(answer):
                return objection
        return None

    def _take_news(self) -> None:
        actor, turn = self._actor, self._turn
        for extension in turn.active_extensions():
            if news := extension.news():
                actor.conversation.append(UserMessage(news, from_harness=True))
        for text in actor.take_steering():
            outcome = actor.hooks.fire("UserPromptSubmit", {"prompt": text}, turn)
            turn.require_no_halt()
            if not outcome.blocks:
                kept = tuple(as_sections("UserPromptSubmit hook", outcome))
                actor.conversation.append(UserMessage(text, kept=kept, is_steering=True))

    def _preamble(self) -> Preamble:
        preamble = self._actor.briefing.preamble
        for extension in self._turn.active_extensions():
            adjusted = extension.adjust(preamble)
            if self._may_send_schema or adjusted.reply_schema is None:
                preamble = adjusted
        return preamble if self._may_think else replace(preamble, skips_thinking=True)

    def _attempt(self, history: Sequence[Message]) -> AssistantMessage:
        actor, preamble = self._actor, self._preamble()
        log_setup(actor, preamble)
        return actor.model.reply(preamble, history, self._turn.emit, self._turn.cancel)

    def _mend(self, error: ArreioError) -> bool:
        actor, emit = self._actor, self._turn.emit
        if isinstance(error, ContextOverflow):
            self._compactor.after_overflow(error)
        elif isinstance(error, ToolsUnsupported) and actor.leave_native_mode():
            emit(Notice(f"The server refuses native tools. Using {actor.briefing.preamble.tool_mode} mode."))
        elif isinstance(error, SchemaUnsupported) and self._preamble().reply_schema is not None:
            self._may_send_schema = False
            emit(Notice("The server cannot enforce this schema. Checking the reply instead."))
        elif isinstance(error, Overthinking) and self._may_think and _can_stop_thinking(actor):
            self._may_think = False
            emit(Retrying(f"{error}. Asking for this step without thinking.", 0))
        else:
            return False
        return True


def _can_stop_thinking(actor: Actor) -> bool:
    return actor.info.can_skip_thinking or bool(actor.model.quirks.thinking_off)


def log_setup(actor: Actor, preamble: Preamble) -> None:
    """Whenever it changes, so that any request can be made again from the log."""
    info, provider = actor.info, actor.model.provider
    sizes: Counter[str] = Counter()
    for section in actor.briefing.sections:
        sizes[section.source] += len(section.text)
    setup = Setup(
        info.provider,
        info.name,
        info.window,
        preamble.tool_mode,
        preamble.system,
        preamble.tools,
        preamble.temperature,
        dict(sizes),
        info.vision,
        provider.protocol,
        provider.envelope(),
        preamble.profile,
        preamble.reply_schema,
        preamble.skips_thinking,
        actor.model.quirks,
        info.origin,
    )
    if setup != actor.conversation.setup:
        actor.conversation.append(setup)
