"""Whether a tool call may run: deny rules, then ask rules, then the mode and allow rules."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from arreio.core.messages import JsonObject
from arreio.core.model import PermissionMode
from arreio.core.tools import Tool
from arreio.safety.permissions.commands import CommandJudge, changes_nothing, only_changes_files
from arreio.safety.permissions.decision import Decision, by_rule, strictest
from arreio.safety.permissions.fetchers import fetches_by_proxy
from arreio.safety.permissions.files import PLAN_MODE, FileJudge, Places
from arreio.safety.permissions.network import NETWORK_RULE, network_rules
from arreio.safety.permissions.rules import Rule
from arreio.safety.permissions.shell import analyse


class Situation(Struct, frozen=True):
    """What, beside the rules, bears on a call at the moment that it is made."""

    mode: PermissionMode
    places: Places
    folder: Path
    has_sandbox: bool
    has_network: bool
    asks_for_hosts: bool = False


class Judgement(Struct, frozen=True):
    """The decision on a call, and whether a snapshot may be needed to undo it."""

    decision: Decision
    may_change_files: bool
    targets: Sequence[Path] = ()
    """The paths that a command says it will change."""
    only_changes_files: bool = False
    """It is over as quickly as an edit."""


def judge(tool: Tool, arguments: JsonObject, rules: Sequence[Rule], situation: Situation) -> Judgement:
    name, mode = tool.spec.name, situation.mode
    subject = tool.subject(arguments) if tool.subject else None
    matching = [rule for rule in rules if rule.matches_call(name, arguments, subject)]
    is_allowed = any(not rule.restricts for rule in matching)
    decisions = [by_rule(rule) for rule in matching if rule.restricts]
    files = FileJudge(rules, situation.places, mode)
    may_change_files = not (tool.read_only or tool.is_internal)
    # A server that the user set up needs no more leave to read than Read does. Any web address does.
    only_looks = tool.read_only and not subject and mode in ("auto", "plan")
    targets: list[Path] = []
    is_like_an_edit = False
    if tool.always_asks:
        decisions.append(Decision("ask", "its server wants a person to approve each call", is_firm=True))
    if tool.runs_commands:
        script = analyse(arguments["command"])
        may_change_files = not changes_nothing(script)
        confined = situation.has_sandbox and not arguments.get("dangerouslyDisableSandbox")
        commands = CommandJudge(arguments["command"], script, situation.folder, rules, files, confined)
        decisions.append(commands.judge())
        targets = commands.targets()
        is_like_an_edit = bool(targets) and only_changes_files(script)
        decisions += _way_out(arguments, rules, situation)
    elif tool.target:
        decisions.append(
            files.judge("Read" if tool.read_only else "Edit", tool.target(arguments), is_allowed)
        )
    elif mode == "plan" and may_change_files:
        decisions.append(PLAN_MODE)
    elif tool.reaches_outside and not (is_allowed or only_looks or mode == "bypassPermissions"):
        rule = f"{name}({subject})" if subject else name
        if not (tool.stays_inside and tool.stays_inside(arguments)):
            decisions.append(Decision("ask", f"no rule allows {rule}", (rule,)))
    return Judgement(strictest(decisions), may_change_files, targets, is_like_an_edit)


def wants_whole_network(arguments: JsonObject, asks_for_hosts: bool) -> bool:
    """A model asks for it where leave for a host or two would do. The proxy then asks for those."""
    return bool(arguments.get("allow_network")) and not (
        asks_for_hosts and fetches_by_proxy(arguments["command"])
    )


def _way_out(arguments: JsonObject, rules: Sequence[Rule], situation: Situation) -> Iterator[Decision]:
    """An allow rule approves a command, not its leaving the sandbox."""
    if not situation.has_sandbox:
        return
    wants_out = arguments.get("dangerouslyDisableSandbox")
    wants_network = wants_whole_network(arguments, situation.asks_for_hosts) and not situation.has_network
    if wants_out or wants_network:
        yield from (by_rule(rule) for rule in network_rules(rules) if rule.restricts)
    if situation.mode == "bypassPermissions":
        return
    if wants_out:
        yield Decision("ask", "it would run outside the sandbox", is_firm=True)
    elif wants_network:
        yield Decision("ask", "it would use the network", (NETWORK_RULE,))


def is_too_wide(project: Path) -> bool:
    """A home folder, or one above it, is no project: a mistake there would not be contained."""
    return Path(os.path.realpath(Path.home())).is_relative_to(project)
