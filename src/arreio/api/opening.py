"""Opening a session with every registered strategy and extension."""

from functools import partial

from arreio.agent.playbook import Playbook
from arreio.agent.project import Project
from arreio.agent.session import Session, SessionOptions
from arreio.conversations.log import find_path, latest_path
from arreio.core.errors import ArreioError
from arreio.extensions import EXTENSIONS
from arreio.extensions.until import CommandGoal
from arreio.strategies import STRATEGIES
from arreio.strategies.free_loop import FreeLoop


def open_session(
    project: Project,
    options: SessionOptions | None = None,
    resume: str | bool = False,
    until: str | None = None,
    offers_plans: bool = False,
) -> Session:
    """`resume` is a conversation's id, or `True` for the folder's latest. No server is contacted yet.

    `offers_plans` says that the front end asks the user to approve a plan, so `until` can wait for that.
    """
    if until is not None and (not until.strip() or "\0" in until):
        raise ArreioError("--until needs a command that exits 0 when the work is done.")
    log = None
    if isinstance(resume, str):
        log = find_path(resume)
    elif resume:
        log = latest_path(project.folder, users_own=True)
    make_goal = partial(CommandGoal, until, awaits_approval=offers_plans) if until else None
    options = options or SessionOptions()
    playbook = Playbook(STRATEGIES if options.may_be_led else [FreeLoop()], EXTENSIONS)
    return Session(project, playbook, options, log, make_goal)
