"""What a person's answers mean, for the inline screen and the plain prompt alike."""

import json
from collections.abc import Callable

from arreio.api import Answer, Session
from arreio.config.trust import record_trust
from arreio.core.events import ApprovalRequested, QuestionAsked
from arreio.core.text import well_formed
from arreio.display.approval import visible

TRUST_HEADING = "This folder has new or changed settings that can act on your behalf:"


def open_with_trust(make_session: Callable[[], Session], ask: Callable[[list[str]], str | None]) -> Session:
    """`ask` shows a line for each setting that was left out, and returns what the user typed."""
    session = make_session()
    withheld = session.project.trust.withheld
    lines = [visible(f"{name}: {json.dumps(value, ensure_ascii=False)}") for name, value in withheld.items()]
    if not lines or (ask(lines) or "").lower() not in ("y", "yes"):
        return session
    record_trust(session.project.folder, withheld)  # Exactly what was shown.
    session.close()
    return make_session()


def answer_approval(session: Session, request: ApprovalRequested, typed: str) -> None:
    """Anything but a yes is a no, with the text as its reason."""
    if typed.lower() in ("y", "yes", "once"):
        session.answer(request, Answer("once"))
    elif typed.lower() in ("c", "conversation"):
        session.answer(request, Answer("conversation"))
    elif typed.lower() in ("a", "always"):
        session.answer(request, Answer("always"))
    else:
        session.answer(request, Answer("no", "" if typed.lower() in ("n", "no") else well_formed(typed)))


def answer_question(session: Session, question: QuestionAsked, typed: str) -> None:
    """One or more numbers stand for those choices."""
    numbered = {str(at): choice for at, choice in enumerate(question.choices, 1)}
    picked = [numbered.get(each, "") for each in typed.replace(",", " ").split()]
    session.answer(question, Answer("once", ", ".join(picked) if all(picked) else well_formed(typed)))
