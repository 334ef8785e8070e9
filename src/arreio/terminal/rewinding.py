"""Going back to an earlier turn, and forward again: in the files, the conversation or both."""

from arreio.core.errors import ArreioError
from arreio.core.text import shorten
from arreio.display.safe import printable
from arreio.display.undo import describe_conflicts, describe_undo
from arreio.snapshots.journal import Journal
from arreio.snapshots.store import snapshot_store
from arreio.snapshots.undo import apply, plan_undo
from arreio.terminal.controls import Terminal
from arreio.terminal.render import plain

NO_TURN = "This conversation has no turn to undo. For an earlier one's files, run: arreio undo"


def undo(terminal: Terminal, count: str) -> None:
    turns = terminal.session.inspector.overview().turns
    if not turns:
        raise ArreioError(NO_TURN)
    _go_back(terminal, turns + 1 - _number(count or "1", turns), "both")


def rewind(terminal: Terminal, arguments: str) -> None:
    requests = terminal.session.inspector.overview().requests
    if not requests:
        raise ArreioError(NO_TURN)
    chosen, _, what = arguments.partition(" ")
    if not chosen:
        choices = [printable(f"{at}. {shorten(text, 70)}") for at, text in enumerate(requests, 1)][::-1]
        if not (
            typed := terminal.screen.ask(
                "Go back to before which turn? Type its number, or ↓ to pick", choices
            )
        ):
            return
        chosen = typed.split()[0].rstrip(".")
    first = _number(chosen, len(requests))
    what = what.strip() or terminal.screen.ask("Take back the [f]iles, the [c]onversation, or [b]oth?") or ""
    if not what:
        return
    if not (meant := [each for each in ("files", "conversation", "both") if each.startswith(what.lower())]):
        raise ArreioError("Choose files, conversation or both. Nothing was changed.")
    if _go_back(terminal, first, meant[0]) and meant[0] != "files":
        terminal.screen.offer(requests[first - 1])


def redo(terminal: Terminal, count: str) -> None:
    session = terminal.session
    overview, store = session.inspector.overview(), snapshot_store(session.project.folder)
    if overview.dropped_turns:
        for turn in range(_number(count or "1", overview.dropped_turns)):
            if not _move_files(terminal, overview.turns + turn + 1, redo=True):
                return
            terminal.note(f"Brought back: {shorten(session.replay(), 200)}")
        return
    waiting = [turn for turn in range(1, overview.turns + 1) if plan_undo(store, True, (session.id, turn))]
    if not waiting:
        raise ArreioError("There is nothing to redo.")
    for turn in waiting[: _number(count or "1", len(waiting))]:
        if not _move_files(terminal, turn, redo=True):
            return


def _number(text: str, most: int) -> int:
    if not (text.isdecimal() and len(text) < 9 and 0 < int(text) <= most):
        raise ArreioError(f"Give a number from 1 to {most}, not {shorten(text, 20)!r}.")
    return int(text)


def _go_back(terminal: Terminal, first: int, what: str) -> bool:
    session = terminal.session
    for turn in range(session.inspector.overview().turns, first - 1, -1):
        if what != "conversation" and not _move_files(terminal, turn, redo=False):
            return False
        if what != "files":
            terminal.note(f"Took back: {shorten(session.rewind(), 200)}")
    if what == "conversation":
        Journal(snapshot_store(session.project.folder)).renumber(session.id, False, first, first - 1)
    elif what == "files":
        terminal.note(f"The files are as they were before turn {first}. The conversation stays.")
        session.tell(f"The user put the files back as they were before request {first} of this conversation.")
    return True


def _move_files(terminal: Terminal, number: int, redo: bool) -> bool:
    """Whether the user let it happen. A turn has several records if later ones were folded into it."""
    store, turn = snapshot_store(terminal.session.project.folder), (terminal.session.id, number)
    while plan := plan_undo(store, redo, turn):
        answer = "k"
        if plan.needs_a_decision:
            terminal.show(plain(describe_conflicts(plan)))
            answer = (terminal.screen.ask("[r]evert them too, [k]eep them, or [c]ancel?") or "c").lower()[0]
            if answer not in "rk" or plan != plan_undo(store, redo, turn):
                terminal.note("Nothing was changed.")
                return False
        terminal.show(plain(describe_undo(plan, apply(store, plan, answer == "r"), answer == "r")))
    return True
