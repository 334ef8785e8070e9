"""The door. Front ends, builds and evals take these names, and import nothing behind them."""

from arreio.agent.approvals import Answer
from arreio.agent.context_report import ContextReport
from arreio.agent.findings import Finding
from arreio.agent.project import Project, Selection, load_project
from arreio.agent.protocols import Goal, Shape
from arreio.agent.session import USERS_CALL, Prompt, Session, SessionOptions
from arreio.api.opening import open_session
from arreio.finding.passages import Passage

__all__ = [
    "USERS_CALL",
    "Answer",
    "ContextReport",
    "Finding",
    "Goal",
    "Passage",
    "Project",
    "Prompt",
    "Selection",
    "Session",
    "SessionOptions",
    "Shape",
    "load_project",
    "open_session",
]
