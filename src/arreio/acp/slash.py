"""The slash commands that an editor has no button for."""

from collections.abc import Callable

from msgspec import Struct

from arreio.acp.updates import aside, fenced, said
from arreio.api import Session
from arreio.core.cancel import Cancel
from arreio.core.events import Emit
from arreio.core.messages import JsonObject
from arreio.display.reports import describe_context, describe_findings
from arreio.display.undo import describe_conflicts, describe_undo
from arreio.snapshots.store import snapshot_store
from arreio.snapshots.undo import apply, plan_undo


class EditorCommand(Struct, frozen=True):
    """A line for the editor's menu, and what answers the command."""

    purpose: str
    run: Callable[[Session, str, Emit, Cancel], JsonObject]


def _compact(session: Session, focus: str, emit: Emit, cancel: Cancel) -> JsonObject:
    return aside("Done." if session.compact(focus, emit, cancel) else "Nothing was summarised.")


def _context(session: Session, _: str, emit: Emit, cancel: Cancel) -> JsonObject:
    return said(fenced(describe_context(session.inspector.context_report(emit, cancel))))


def _mcp(session: Session, _: str, emit: Emit, cancel: Cancel) -> JsonObject:
    return said(fenced(describe_findings(session.inspector.examine_servers(cancel)) or "No servers."))


def _undo(session: Session, choice: str, emit: Emit, cancel: Cancel) -> JsonObject:
    """The editor still shows the turn, so the model keeps it too, and is told."""
    store = snapshot_store(session.project.folder)
    turns = range(session.inspector.overview().turns, 0, -1)
    plan = next(filter(None, (plan_undo(store, False, (session.id, each)) for each in turns)), None)
    if plan is None:
        return aside("This conversation has no change to undo.")
    overwrites = choice.lower() == "force"
    if plan.needs_a_decision and choice.lower() not in ("force", "keep"):
        return said(
            fenced(f"{describe_conflicts(plan)}\nNothing was changed. Use /undo force, or /undo keep.")
        )
    done = describe_undo(plan, apply(store, plan, overwrites), overwrites)
    session.tell(f"The user undid your last change to the files.\n{done}")
    return said(fenced(done))


COMMANDS = {
    "/compact": EditorCommand("summarise the history, with an optional focus", _compact),
    "/context": EditorCommand("show what fills the window", _context),
    "/mcp": EditorCommand("show MCP servers", _mcp),
    "/undo": EditorCommand("put back the files that the last turn changed", _undo),
}
