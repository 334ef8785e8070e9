"""Arreio's public Python API: the names in `__all__`. Everything else may change.

Names load on first use, so that the command starts without paying for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from arreio.core.version import __version__

if TYPE_CHECKING:
    from arreio import verdicts
    from arreio.api.agent import Agent
    from arreio.core import events
    from arreio.core.errors import ArreioError, ToolError
    from arreio.core.events import Result
    from arreio.tools.typed import tool

__all__ = ["Agent", "ArreioError", "Result", "ToolError", "__version__", "events", "tool", "verdicts"]

_HOMES = {
    "Agent": "arreio.api.agent",
    "ArreioError": "arreio.core.errors",
    "Result": "arreio.core.events",
    "ToolError": "arreio.core.errors",
    "tool": "arreio.tools.typed",
}


def __getattr__(name: str) -> object:
    if name == "events":
        return import_module("arreio.core.events")
    if name == "verdicts":
        return import_module("arreio.verdicts")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'arreio' has no attribute {name!r}")
