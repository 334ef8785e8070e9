"""What compaction needs from an actor and its turn."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.hooks import as_sections
from arreio.agent.mending import with_mending
from arreio.agent.turn import Turn
from arreio.context.compaction import Compactor
from arreio.core.errors import ArreioError, ContextOverflow
from arreio.core.events import Compacted
from arreio.core.messages import AssistantMessage, Message, Section, UserMessage
from arreio.core.model import ModelInfo
from arreio.providers.faults import ToolsUnsupported


def compactor_for(actor: Actor, turn: Turn) -> Compactor:
    return Compactor(_Summariser(actor, turn), actor.conversation, actor.equipment.outputs)


class _Summariser:
    """The compactor's `Owner`."""

    def __init__(self, actor: Actor, turn: Turn) -> None:
        self._actor = actor
        self._turn = turn

    def emit(self, event: Compacted) -> None:
        self._turn.emit(event)

    def info(self) -> ModelInfo:
        return self._actor.info

    def fixed_sections(self) -> Sequence[Section]:
        return self._actor.briefing.sections

    def tokens(self) -> int:
        return self._actor.tokens()

    def summarise(self, request: UserMessage, make_room: Callable[[], bool]) -> str:
        actor, turn = self._actor, self._turn

        def attempt(history: Sequence[Message]) -> AssistantMessage:
            preamble = replace(actor.briefing.preamble, answer_only=True)
            return actor.model.reply(preamble, [*history, request], lambda _: None, turn.cancel)

        def mend(error: ArreioError) -> bool:
            if isinstance(error, ToolsUnsupported):
                return actor.leave_native_mode()
            return isinstance(error, ContextOverflow) and make_room()

        reply = with_mending(actor, turn, attempt, mend)
        turn.count(reply.usage)
        return reply.text

    def changed_files(self) -> list[str]:
        return self._turn.recorder.changed_files() if self._turn.recorder else []

    def may_summarise(self, trigger: str, focus: str) -> bool:
        fields = {"trigger": trigger, "custom_instructions": focus}
        outcome = self._actor.hooks.fire("PreCompact", fields, self._turn)
        self._turn.require_no_halt()
        return not outcome.blocks

    def after_summary(self, trigger: str, summary: str) -> None:
        """The cache is lost anyway, so this is the moment to reload instructions, memory and tools."""
        actor, turn = self._actor, self._turn
        actor.forget_deliveries()
        actor.equipment.reload_instructions()
        actor.renew_briefing(actor.briefing.preamble.tool_mode)
        outcome = actor.hooks.fire("PostCompact", {"trigger": trigger, "compact_summary": summary}, turn)
        added = as_sections("PostCompact hook", outcome)
        if not actor.roles:
            added += actor.hooks.start_session("compact", actor.info.name, turn)
        if new := [section for section in added if not actor.is_known(section)]:
            actor.conversation.append(UserMessage("Go on.", from_harness=True, kept=tuple(new)))
