"""Every way of working. The first that applies drives the turn, so the free loop comes last."""

from arreio.strategies.free_loop import FreeLoop
from arreio.strategies.led.strategy import HarnessLeads

STRATEGIES = (HarnessLeads(), FreeLoop())
