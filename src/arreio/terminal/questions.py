"""Trust, approvals and open entries for the plain prompt loop."""

import signal

from arreio.api import Session
from arreio.core.events import ApprovalRequested
from arreio.display.approval import approval_lines, visible
from arreio.display.safe import printable
from arreio.terminal.answers import TRUST_HEADING, answer_approval
from arreio.terminal.reviewing import ask_about_entries


def ask_for_trust(lines: list[str]) -> str:
    print("\n  ".join([TRUST_HEADING, *lines]))
    return _input("Trust them? [y/N] ")


def ask_for_approval(session: Session, request: ApprovalRequested) -> None:
    print(visible(f"? {request.name} needs approval: {request.reason}"))
    print("\n".join(f"  │ {line}" for line in approval_lines(request)))
    always = f" [a]lways allow {', '.join(request.always)}," if request.always else ""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        typed = _input(printable(f"[y]es,{always} [n]o, or say what to do instead: "))
    except KeyboardInterrupt:
        session.interrupt()
        return
    finally:
        signal.signal(signal.SIGINT, previous)
    answer_approval(session, request, typed)


def ask_for_decisions(session: Session, is_follow_up: bool) -> str | None:
    def show(heading: str, lines: list[str]) -> None:
        print("\n  │ ".join([heading, *lines]))

    def ask(question: str) -> str | None:
        try:
            return input(f"{question}: ").strip()
        except (EOFError, KeyboardInterrupt):
            print()
            return None

    return ask_about_entries(session, show, ask, is_follow_up)


def _input(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        return ""
