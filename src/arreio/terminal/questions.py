"""Trust and approvals for the plain prompt loop."""

import json
import signal
from collections.abc import Callable

from arreio.core.events import ApprovalRequested
from arreio.display.approval import approval_lines, visible
from arreio.display.safe import printable
from arreio.runtime.agent import Agent, session_of
from arreio.runtime.trust import record_trust


def open_with_trust(make_agent: Callable[..., Agent]) -> Agent:
    agent = make_agent()
    services = session_of(agent).services
    if not (withheld := services.configuration.trust.withheld):
        return agent
    print("This folder has new or changed settings that can act on your behalf:")
    for name, value in withheld.items():
        print(printable(f"  {name}: {json.dumps(value, ensure_ascii=False)}"))
    if _input("Trust them? [y/N] ").lower() not in ("y", "yes"):
        return agent
    record_trust(services.project, withheld)  # Exactly what was shown.
    agent.close()
    return make_agent()


def ask_for_approval(agent: Agent, request: ApprovalRequested) -> None:
    print(visible(f"? {request.name} needs approval: {request.reason}"))
    print("\n".join(f"  │ {line}" for line in approval_lines(request)))
    always = f" [a]lways allow {', '.join(request.always)}," if request.always else ""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        typed = _input(printable(f"[y]es,{always} [n]o, or say what to do instead: "))
    except KeyboardInterrupt:
        agent.interrupt()
        return
    finally:
        signal.signal(signal.SIGINT, previous)
    if typed.lower() in ("y", "yes", "a", "always"):
        agent.answer(request, "once" if typed[0] in "yY" else "always")
    else:
        agent.answer(request, "no", "" if typed.lower() in ("n", "no") else typed)


def _input(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        return ""
