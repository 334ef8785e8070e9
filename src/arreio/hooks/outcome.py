"""What a hook's exit code and JSON mean, and how several hooks' answers combine."""

import json
from typing import Any

import msgspec
from msgspec import Struct, field

from arreio.core.errors import EXIT_DECIDE
from arreio.core.messages import JsonObject
from arreio.core.text import shorten, well_formed
from arreio.core.verdicts import Report
from arreio.hooks.config import Hook
from arreio.hooks.handlers import HandlerRun
from arreio.verdicts.finder import find_reports
from arreio.verdicts.render import summary

_PLAIN_OUTPUT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
_CANNOT_BLOCK = (
    *("SessionStart", "SubagentStart", "PostCompact", "SessionEnd", "Notification"),
    *("Setup", "StopFailure", "InstructionsLoaded", "CwdChanged"),
)
_STRICTNESS = ("", "allow", "ask", "defer", "deny")


class HookOutcome(Struct):
    """What the hooks of one event ask of the harness, taken together."""

    blocks: list[str] = []
    """Reasons to refuse the action. After a tool or at a stop, feedback for the model."""
    contexts: list[str] = []
    permission: str = ""
    permission_reason: str = ""
    updated_input: JsonObject | None = None
    updated_output: str | None = None
    form: tuple[str, JsonObject | None] | None = None
    """The action and the content that answer an MCP server's request for input."""
    halt: str | None = None
    """Why the whole run must stop."""
    reports: list[Report] = []
    reporters: list[str] = []
    """The commands that printed them."""
    report_problems: list[str] = []


class _Decision(Struct, rename="camel"):
    """A hook's answer to a request for permission, as its JSON spells it."""

    behavior: str = ""
    updated_input: JsonObject | None = None
    message: str | None = None
    interrupt: bool = False


class _Specific(Struct, rename="camel"):
    """`hookSpecificOutput`: the fields whose meaning depends on the event."""

    additional_context: str | None = None
    permission_decision: str | None = None
    permission_decision_reason: str | None = None
    updated_input: JsonObject | None = None
    updated_tool_output: Any = None
    decision: _Decision | None = None
    action: str | None = None
    content: JsonObject | None = None


class _Said(Struct, rename="camel"):
    """The JSON object that a hook may print, in Claude Code's format."""

    go_on: bool = field(default=True, name="continue")
    stop_reason: str | None = None
    system_message: str | None = None
    decision: str | None = None
    reason: str | None = None
    hook_specific_output: _Specific | None = None


def absorb(outcome: HookOutcome, hook: Hook, ran: HandlerRun) -> tuple[str, str]:
    """Adds one hook's answer. Returns `ok`, `blocked` or `failed`, and what the user should see."""
    out, err = find_reports(ran.stdout), find_reports(ran.stderr)
    reports, problems = out.reports + err.reports, out.problems + err.problems
    if not reports and not problems:
        return _absorb_plain(outcome, hook, ran)
    outcome.reports += reports
    outcome.reporters.append(hook.handler.label)
    outcome.report_problems += problems
    if problems and ran.exit_code != 2:
        ran = HandlerRun(None, stderr=f"printed an unusable verdict report: {problems[0]}")
    else:
        exit_code = 0 if ran.exit_code == EXIT_DECIDE else ran.exit_code
        ran = HandlerRun(exit_code, out.rest.strip(), err.rest or "See its report.")
    status, message = _absorb_plain(outcome, hook, ran)
    return status, "\n".join(filter(None, [message, *map(summary, reports[:5])]))[:2000]


def _absorb_plain(outcome: HookOutcome, hook: Hook, ran: HandlerRun) -> tuple[str, str]:
    said, failure = None, ""
    if ran.stdout.startswith("{"):
        try:
            said = msgspec.json.decode(ran.stdout, type=_Said)
        except (ValueError, RecursionError) as error:
            failure = f"printed unusable JSON ({error})"
    blocks_before = len(outcome.blocks)
    if ran.exit_code == 2:
        if hook.event != "PermissionRequest":
            outcome.blocks.append(ran.stderr or (said and said.reason) or "A hook blocked this.")
        failure = ""
    elif ran.exit_code is None:
        failure = ran.stderr
    elif ran.exit_code and said is None:
        failure = f"exited {ran.exit_code}: {ran.stderr.rpartition(chr(10))[2] or 'no message'}"
    if said:
        _absorb_json(outcome, hook.event, said, is_blocked=len(outcome.blocks) > blocks_before)
    elif ran.exit_code == 0 and ran.stdout and not failure and hook.event in _PLAIN_OUTPUT_IS_CONTEXT:
        outcome.contexts.append(ran.stdout)
    if failure:
        if hook.handler.on_failure.lower() == "block":
            outcome.blocks.append(f"A required hook {shorten(failure, 300)}.")
        return "failed", shorten(failure, 300)
    blocks = outcome.blocks[blocks_before:]
    shown = "\n".join(filter(None, [said.system_message if said else None, *blocks]))
    return "blocked" if blocks and hook.event not in _CANNOT_BLOCK else "ok", shown[:2000]


def _absorb_json(outcome: HookOutcome, event: str, said: _Said, is_blocked: bool) -> None:
    specific = said.hook_specific_output or _Specific()
    asked = specific.decision or _Decision()
    if not said.go_on or asked.interrupt:
        outcome.halt = said.stop_reason or asked.message or "no reason given"
    if specific.additional_context:
        outcome.contexts.append(specific.additional_context)
    if specific.action:
        outcome.form = specific.action, specific.content
    legacy = (said.decision or "").lower()
    legacy_permission = "allow" if legacy == "approve" else ""
    permission = (specific.permission_decision or asked.behavior or legacy_permission).lower()
    reason = specific.permission_decision_reason or asked.message or said.reason or ""
    if (legacy == "block" or permission == "deny") and not is_blocked:
        outcome.blocks.append(reason or "A hook blocked this.")
    if permission in _STRICTNESS and _STRICTNESS.index(permission) > _STRICTNESS.index(outcome.permission):
        outcome.permission, outcome.permission_reason = permission, reason
    updated = asked.updated_input if specific.updated_input is None else specific.updated_input
    if updated is not None:
        outcome.updated_input = updated
    output = specific.updated_tool_output
    if event == "PostToolUse" and output is not None:
        if isinstance(output, dict) and "stdout" in output:
            output = "\n".join(str(output[key]) for key in ("stdout", "stderr") if output.get(key))
        outcome.updated_output = well_formed(output if isinstance(output, str) else json.dumps(output))
