"""Everything that a long run could need leave for, asked once, before it starts."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from arreio.api.agent import Agent, session_of
from arreio.builds import browser
from arreio.builds.features import LIST, FeatureList
from arreio.commands.build.view import LiveView
from arreio.commands.parser import agent_options
from arreio.config.merge import Configuration
from arreio.core.errors import ArreioError
from arreio.core.text import counted
from arreio.display.safe import printable
from arreio.safety.permissions.policy import NETWORK_RULE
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
    return line.strip().lower() in ("y", "yes", "s", "sim", *[""] * (default and bool(line)))


def approved_configuration(project: Path, parsed: argparse.Namespace, view: LiveView) -> Configuration:
    """Read once, so that nothing the model writes can change the settings of a later round."""

    def ask_trust(lines: list[str]) -> str:
        return "y" * _agrees("\n".join([TRUST_HEADING, *lines, "Trust it?"]), parsed)

    with open_with_trust(lambda: Agent(cwd=project, **agent_options(parsed)), ask_trust) as agent:
        services = session_of(agent).services
        configuration, safety = services.configuration, services.safety
        is_confined = safety.sandbox.works()
        for warning in services.take_warnings():
            view.notice(warning)
    settings, rules = configuration.settings, list(configuration.rules)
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
        cause = safety.sandbox.problem or "It is turned off."
        if _agrees(f"There is no sandbox. {cause} Let the model run any command on this machine?", parsed):
            rules += [Rule("allow", name, project, project) for name in ("Bash", "Edit(./**)")]
        elif safety.sandbox.problem:
            raise Unapproved(
                f"There is no sandbox. {cause} To build without one, add --sandbox off --allow Bash."
            )
    if is_confined and not safety.boundaries.network and not any(rule.tool == NETWORK_RULE for rule in rules):
        if _agrees("May the build use the network, to install packages?", parsed):
            settings = replace(settings, allow_network=True)
        else:
            view.notice("Commands have no network. To let them install packages, add --allow-network.")
    return replace(configuration, settings=settings, rules=rules)


def wanted_browser(
    parsed: argparse.Namespace,
    configuration: Configuration,
    features: FeatureList,
    specs: Sequence[str],
    view: LiveView,
) -> browser.Installation | None:
    has_checks = any(browser.is_browser_check(each.check or "") for each in features.features)
    texts = [*specs, *(text for each in features.features for text in (each.description, *each.steps))]
    is_needed = parsed.browser == "on" or has_checks
    if not is_needed and (parsed.browser == "off" or not any(map(_ABOUT_THE_WEB.search, texts))):
        return None
    is_container = configuration.settings.sandbox.startswith("docker:")
    found = "The browser does not run in a container. Use --sandbox on." if is_container else browser.locate()
    if not isinstance(found, str):
        return found
    has_leave = parsed.browser == "on" or configuration.settings.allow_network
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
