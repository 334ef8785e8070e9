"""Playing one turn: its extensions are made, and the first strategy that applies drives it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.protocols import Extension
from arreio.agent.steps import log_setup
from arreio.agent.turn import Turn
from arreio.core.cancel import Cancel
from arreio.core.errors import Interrupted
from arreio.core.messages import Section, UserMessage
from arreio.core.stopping import Stopped


class Strategy(Protocol):
    """A way of working. It asks the model through `Steps`, and acts through `ToolGate`."""

    def applies(self, actor: Actor, turn: Turn) -> bool: ...

    def drive(self, actor: Actor, turn: Turn) -> None:
        """The prompt is in the log. Returns with `turn.answer` set, or raises `Stopped` or `Interrupted`."""

    def warm_up(self, actor: Actor, cancel: Cancel) -> bool:
        """Has the server read its first request's start. `False` leaves that to the conversation's."""
        return False


class ActorExtension(Extension):
    """A base for the extensions that need their actor or their turn, which is nearly all."""

    def __init__(self, actor: Actor, turn: Turn) -> None:
        self.actor = actor
        self.turn = turn


class Playbook(Struct, frozen=True):
    """The strategies and extensions that a session's actors may use. They are passed in from above."""

    strategies: Sequence[Strategy]
    extensions: Sequence[Callable[[Actor, Turn], Extension]]

    def open(self, actor: Actor, turn: Turn) -> list[Section]:
        """Gives the turn its extensions, and returns what they add to its prompt."""
        turn.extensions = [make(actor, turn) for make in self.extensions]
        return [section for each in turn.active_extensions() for section in each.opening()]

    def play(self, actor: Actor, turn: Turn, prompt: UserMessage) -> None:
        log_setup(actor, actor.briefing.preamble)
        actor.conversation.append(replace(prompt, kept=(*self.open(actor, turn), *prompt.kept)))
        turn.has_begun = True
        try:
            next(each for each in self.strategies if each.applies(actor, turn)).drive(actor, turn)
        except (Stopped, Interrupted):
            turn.last_words += filter(None, (each.last_word() for each in turn.active_extensions()))
            raise
        finally:
            for extension in turn.extensions:
                extension.finish()
