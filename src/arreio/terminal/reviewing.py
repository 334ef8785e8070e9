"""Asking a person about the entries that the model left open, for the inline screen and the plain prompt."""

from collections.abc import Callable

from arreio.api import Session
from arreio.core.text import well_formed
from arreio.core.verdicts import OpenEntry
from arreio.display.approval import visible
from arreio.verdicts.render import inline, label, options, quoted, settle_line

_WORDS = {"d": "dismiss", "l": "leave", "": "leave", "d all": "dismiss all", "l all": "leave all"}


def ask_about_entries(
    session: Session,
    show: Callable[[str, list[str]], None],
    ask: Callable[[str], str | None],
    is_follow_up: bool,
) -> str | None:
    """The prompt that has the model apply the choices, if any were made.

    `show` takes a heading and its lines. `ask` returns `None` when the user backs out. A follow-up
    does not ask again about what was just left.
    """
    reviews = session.reviews
    waiting = [each for each in reviews.waiting() if not (is_follow_up and each.key in reviews.left)]
    choices: dict[tuple[str, str], list[str]] = {}
    for at, held in enumerate(waiting):
        entry = session.inspector.shown(held)
        heading = f"? {inline(entry.tool, 60)}, {at + 1} of {len(waiting)}: {label(entry)}"
        show(visible(heading), _lines(entry))
        typed = _answer(entry, ask, has_more=at + 1 < len(waiting))
        action, _, rest = _WORDS.get(typed.lower(), typed.lower()).partition(" ")
        if action not in ("dismiss", "leave") or rest not in ("", "all"):
            reviews.left.discard(held.key)
            choice = (
                f"→ {quoted(options(entry)[int(typed) - 1])}" if _is_number(entry, typed) else f"→ {typed}"
            )
            choices.setdefault((entry.tool, settle_line(entry)), []).append(f"{label(entry)} {choice}")
            continue
        keys = [each.key for each in (waiting[at:] if rest else [held])]
        if action == "dismiss":
            reviews.dismiss(keys)
        else:
            reviews.left.update(keys)
        if rest:
            break
    parts = [
        "\n".join([f"Apply my decisions on these {inline(tool, 60)} entries, and no others:", *lines, hint])
        for (tool, hint), lines in choices.items()
    ]
    return "\n\n".join(parts) or None


def _lines(entry: OpenEntry) -> list[str]:
    numbered = [f"{number}. {quoted(each)}" for number, each in enumerate(options(entry), 1)]
    return [
        visible(line)
        for line in (inline(entry.context or "", 400), inline(entry.reason, 200), *numbered)
        if line
    ]


def _is_number(entry: OpenEntry, typed: str) -> bool:
    return bool(options(entry)) and typed.isdecimal()


def _answer(entry: OpenEntry, ask: Callable[[str], str | None], has_more: bool) -> str:
    count = len(options(entry))
    pick = {0: "", 1: "Pick 1, "}.get(count, f"Pick 1 to {count}, ")
    question = f"{pick}[l]eave, [d]ismiss{' (add all for the rest)' if has_more else ''}, or say what to do"
    while (typed := ask(question)) is not None:
        if not _is_number(entry, typed) or (len(typed) < 9 and 1 <= int(typed) <= count):
            return well_formed(typed)
    return "leave all"
