"""Trust, approvals and open entries for the plain prompt loop."""

import signal

from arreio.api import Session
from arreio.core.events import ApprovalRequested, QuestionAsked
from arreio.display.approval import approval_lines, describe_offer, question_lines, visible, ways_to_answer
from arreio.terminal.answers import TRUST_HEADING, answer_approval, answer_question
from arreio.terminal.reviewing import ask_about_entries


def ask_for_trust(lines: list[str]) -> str:
    print("\n  ".join([TRUST_HEADING, *lines]))
    return _input("Trust them? [y/N] ")


def ask_for_approval(session: Session, request: ApprovalRequested) -> None:
    print(visible(f"? {request.name} needs approval: {request.reason}"))
    print("\n".join(f"  │ {line}" for line in approval_lines(request)))
    if request.always:
        print(visible(f"  {describe_offer(request.always)}"))
    if (typed := _during_a_run(session, f"{ways_to_answer(request)} instead: ")) is not None:
        answer_approval(session, request, typed)


def ask_the_question(session: Session, question: QuestionAsked) -> None:
    print("\n  │ ".join(question_lines(question)))
    if typed := _during_a_run(session, "Your answer: "):
        answer_question(session, question, typed)


def _during_a_run(session: Session, prompt: str) -> str | None:
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return _input(prompt)
    except KeyboardInterrupt:
        session.interrupt()
        return None
    finally:
        signal.signal(signal.SIGINT, previous)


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
