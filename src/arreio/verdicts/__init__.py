"""For writing a tool that reports FIX, REVIEW and SKIP. Importing this does not load the agent.

The names in `__all__` are public. The other modules here are how the harness reads such reports.
"""

from arreio.core.verdicts import FORMAT_VARIABLE, Counts, Entry, OpenEntry, Report
from arreio.verdicts.writing import Audit, finish, json_schema, stable_id

__all__ = [
    "FORMAT_VARIABLE",
    "Audit",
    "Counts",
    "Entry",
    "OpenEntry",
    "Report",
    "finish",
    "json_schema",
    "stable_id",
]
