"""Everything that a long run could need leave for, asked once, before it starts."""

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from arreio.api import Project, Session, load_project, open_session
from arreio.builds import browser
from arreio.builds.features import LIST, FeatureList
from arreio.commands.build.view import LiveView
from arreio.commands.parser import agent_options
from arreio.core.errors import ArreioError
from arreio.core.text import counted
from arreio.display.safe import printable
from arreio.safety.permissions.network import NETWORK_RULE
from arreio.safety.permissions.rules import Rule
from arreio.terminal.answers import TRUST_HEADING, open_with_trust

_ABOUT_THE_WEB = re.compile(
    r"(?i)\b(browser|web ?(app|page|site)|website|click|navigate|html|front-?end"
    r"|navegador|cli(car|que)|página web)"
)


class Unapproved(Exception):
    """The build needs leave that nobody gave."""


def _can_ask(parsed: argparse.Namespace) -> bool:
    return not parsed.yes and sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _agrees(question: str, parsed: argparse.Namespace, default: bool = False) -> bool:
    if not _can_ask(parsed):
        return default
    print(f"{printable(question)} [{'Y/n' if default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if line and not line.strip():  # Enter alone. With no line at all, the input has ended.
        return default
    return line.strip().lower() in ("y", "yes", "s", "sim")


def approved_project(folder: Path, parsed: argparse.Namespace, view: LiveView) -> Project:
    """Read once, so that nothing the model writes can change the settings of a later round."""

    def ask_trust(lines: list[str]) -> str:
        return "y" if _agrees("\n".join([TRUST_HEADING, *lines, "Trust it?"]), parsed) else "n"

    def make_session() -> Session:
        return open_session(load_project(folder, **agent_options(parsed)))

    with closing(open_with_trust(make_session, ask_trust)) as session:
        is_confined = session.inspector.try_sandbox()
        project, overview = session.project, session.inspector.overview()
        for warning in session.inspector.take_warnings():
            view.notice(warning)
    settings, rules = project.settings, list(project.rules)
    allows_bash = any(rule.effect == "allow" and rule.written == "Bash" for rule in rules)
    if settings.default_mode == "plan":
        raise ArreioError("Plan mode changes nothing, so it cannot build. Try --plan-only.")
    if settings.default_mode in ("default", "acceptEdits") and not allows_bash:
        if _agrees(
            f"The mode {settings.default_mode} would ask at every step. Use auto for this build?", parsed
        ):
            settings = replace(settings, default_mode="auto")
        elif settings.default_mode == "default":
            raise Unapproved("The permission mode asks before every change. Add --permission-mode auto.")
    if not is_confined and not allows_bash and settings.default_mode != "bypassPermissions":
        cause = overview.sandbox_problem or "It is turned off."
        if _agrees(f"There is no sandbox. {cause} Let the model run any command on this machine?", parsed):
            rules += [Rule("allow", name, folder, folder) for name in ("Bash", "Edit(./**)")]
        elif overview.sandbox_problem:
            raise Unapproved(
                f"There is no sandbox. {cause} To build without one, add --sandbox off --allow Bash."
            )
    if is_confined and not overview.has_network and not any(rule.tool == NETWORK_RULE for rule in rules):
        if _agrees("May the build use the network, to install packages?", parsed):
            settings = replace(settings, allow_network=True)
        else:
            view.notice("Commands have no network. To let them install packages, add --allow-network.")
    return replace(project, settings=settings, rules=rules)


def wanted_browser(
    parsed: argparse.Namespace,
    project: Project,
    features: FeatureList,
    specs: Sequence[str],
    view: LiveView,
) -> browser.Installation | None:
    has_checks = any(browser.is_browser_check(each.check or "") for each in features.features)
    texts = [*specs, *(text for each in features.features for text in (each.description, *each.steps))]
    is_needed = parsed.browser == "on" or has_checks
    if not is_needed and (parsed.browser == "off" or not any(map(_ABOUT_THE_WEB.search, texts))):
        return None
    is_container = project.settings.sandbox.startswith("docker:")
    found = "The browser does not run in a container. Use --sandbox on." if is_container else browser.locate()
    if not isinstance(found, str):
        return found
    has_leave = parsed.browser == "on" or project.settings.allow_network
    if (
        not is_container
        and browser.can_install()
        and (has_leave or _agrees("Install @playwright/mcp with npm, for web features?", parsed))
    ):
        return browser.install(lambda event: view.event("browser", event))
    if is_needed:
        raise ArreioError(found)
    view.notice(f"Going on without a browser. {found}")
    return None


def approve_list(features: FeatureList, parsed: argparse.Namespace) -> bool:
    if _can_ask(parsed):
        print(
            printable("\n".join(each.title for each in features.features if not each.passes)), file=sys.stderr
        )
    count = counted(sum(not each.passes for each in features.features), "feature")
    return _agrees(f"You can edit {LIST} now. Build these {count}?", parsed, default=True)
