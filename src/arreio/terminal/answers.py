"""What a person's answers mean, for the inline screen and the plain prompt alike."""

import json
from collections.abc import Callable

from arreio.api.agent import Agent, session_of
from arreio.config.trust import record_trust
from arreio.core.events import ApprovalRequested
from arreio.core.text import well_formed
from arreio.display.approval import visible

TRUST_HEADING = "This folder has new or changed settings that can act on your behalf:"


def open_with_trust(make_agent: Callable[[], Agent], ask: Callable[[list[str]], str | None]) -> Agent:
    """`ask` shows a line for each setting that was left out, and returns what the user typed."""
    agent = make_agent()
    services = session_of(agent).services
    withheld = services.configuration.trust.withheld
    lines = [visible(f"{name}: {json.dumps(value, ensure_ascii=False)}") for name, value in withheld.items()]
    if not lines or (ask(lines) or "").lower() not in ("y", "yes"):
        return agent
    record_trust(services.project, withheld)  # Exactly what was shown.
    agent.close()
    return make_agent()


def answer_approval(agent: Agent, request: ApprovalRequested, typed: str) -> None:
    """Anything but a yes is a no, with the text as its reason."""
    if typed.lower() in ("y", "yes", "a", "always"):
        agent.answer(request, "once" if typed[0] in "yY" else "always")
    else:
        agent.answer(request, "no", "" if typed.lower() in ("n", "no") else well_formed(typed))
