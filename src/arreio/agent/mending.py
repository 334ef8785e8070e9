"""Getting a request past a server that refuses something in it, so that no conversation is stuck."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.turn import Turn
from arreio.conversations.records import Part, Withheld
from arreio.conversations.withholding import without
from arreio.core.errors import ArreioError
from arreio.core.events import Notice
from arreio.core.messages import Message
from arreio.providers.faults import Refused
from arreio.providers.history import in_strict_order, with_images_apart
from arreio.providers.refusals import lesson
from arreio.providers.retry import with_retries

T = TypeVar("T")


class _Remedy(Struct, frozen=True):
    """One change to the history that is worth a try."""

    subject: str
    words: str
    parts: tuple[Part, ...] = ()
    strict_roles: bool = False


_REMEDIES = (
    _Remedy("images", "without the latest image", ("new images",)),
    _Remedy("roles", "with the roles in strict order", strict_roles=True),
    _Remedy("reasoning", "without the model's earlier reasoning", ("reasoning",)),
    _Remedy("images", "without any image", ("images",)),
    _Remedy("all", "with a plain history", ("images", "reasoning"), strict_roles=True),
)


def with_mending(
    actor: Actor,
    turn: Turn,
    attempt: Callable[[Sequence[Message]], T],
    mend: Callable[[ArreioError], bool],
    has_history: bool = True,
) -> T:
    """As `with_retries`. `attempt` is given the history to send. Only a change that helped is kept."""
    mender = _Mender(actor, turn, has_history)
    try:
        result = with_retries(
            lambda: attempt(mender.history()),
            lambda error: mend(error) or (isinstance(error, Refused) and mender.mend(error)),
            turn.emit,
            turn.cancel,
        )
    except BaseException:
        mender.try_out(None)
        raise
    if mender.remedy and mender.remedy.parts:
        actor.conversation.append(Withheld(mender.remedy.parts))
    return result


class _Mender:
    """Tries first what the server's words point to, and then the rest, since servers often say little."""

    def __init__(self, actor: Actor, turn: Turn, has_history: bool) -> None:
        self.remedy: _Remedy | None = None
        self._actor = actor
        self._emit = turn.emit
        self._left = list(_REMEDIES) if has_history else []
        self._was_strict = actor.model.quirks.strict_roles
        self._refused: list[list[Message]] = []

    def history(self) -> Sequence[Message]:
        messages = self._actor.conversation.messages
        return without(self.remedy.parts, messages) if self.remedy else messages

    def mend(self, refusal: Refused) -> bool:
        model = self._actor.model
        if learnt := lesson(refusal, model.quirks):
            model.quirks, change = learnt
            self._emit(Notice(f"{refusal.summary} {change}"))
            return True
        self._refused.append(self._as_sent())
        self._left.sort(key=lambda each: each.subject != refusal.subject)
        while self._left:
            remedy = self._left.pop(0)
            self.try_out(remedy)
            if self._as_sent() not in self._refused:
                self._emit(Notice(f"{refusal.summary} Trying {remedy.words}."))
                return True
        return False

    def try_out(self, remedy: _Remedy | None) -> None:
        model = self._actor.model
        if remedy or self.remedy:
            is_strict = self._was_strict or bool(remedy and remedy.strict_roles)
            self.remedy, model.quirks = remedy, replace(model.quirks, strict_roles=is_strict)

    def _as_sent(self) -> list[Message]:
        model = self._actor.model
        messages = list(model.request(self._actor.briefing.preamble, self.history())[0].messages)
        if model.provider.protocol == "anthropic":  # Its order is always strict.
            return messages
        messages = list(with_images_apart(messages))
        return in_strict_order(messages) if model.quirks.strict_roles else messages
