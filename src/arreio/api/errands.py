"""Leading a small model from outside the agent, as builds do. Its parsers are slow to load."""

from collections.abc import Callable

from arreio.agent.actor import Actor
from arreio.agent.playbook import Strategy
from arreio.agent.turn import Turn
from arreio.strategies.led.workbench import Workbench

__all__ = ["Errand", "Workbench"]


class Errand(Strategy):
    """A turn that the caller drives. Its questions and edits are logged, limited and gated as any others."""

    def __init__(self, leader: Callable[[Workbench], str]) -> None:
        self._leader = leader

    def applies(self, actor: Actor, turn: Turn) -> bool:
        return True

    def drive(self, actor: Actor, turn: Turn) -> None:
        bench = Workbench(actor, turn)
        bench.say(self._leader(bench))
