"""Every way of working. The first that applies drives the turn, so the free loop comes last."""

from arreio.strategies.free_loop import FreeLoop

STRATEGIES = (FreeLoop(),)
