"""The way of working for a capable model."""

from arreio.agent.actor import Actor
from arreio.agent.gate import ToolGate
from arreio.agent.playbook import Strategy
from arreio.agent.steps import Steps
from arreio.agent.turn import Turn
from arreio.loop.run import Loop


class FreeLoop(Strategy):
    """The model leads: it calls whatever tools it likes, until it answers."""

    def applies(self, actor: Actor, turn: Turn) -> bool:
        return True

    def drive(self, actor: Actor, turn: Turn) -> None:
        Loop(actor.conversation, Steps(actor, turn), ToolGate(actor, turn), turn).run()
