"""Claude Code's flags, so that a script written for `claude -p` runs with only the name changed."""

import argparse
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arreio.commands.parser import dollars
from arreio.core.errors import ArreioError
from arreio.core.patterns import lazy_pattern

if TYPE_CHECKING:
    from arreio.api import Project

_SOURCES = ("user", "project", "local")
_UUID = lazy_pattern(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def add_claude_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("as in Claude Code").add_argument

    def rules(*flags: str, help: str) -> None:
        add(*flags, nargs="+", action="extend", metavar="RULE", help=help)

    def switch(flag: str, help: str) -> None:
        add(flag, action="store_true", help=help)

    rules("--allowedTools", "--allowed-tools", help="allow these; with -p, refuse what else would ask")
    rules("--disallowedTools", "--disallowed-tools", help="deny these")
    add("--tools", nargs="+", action="extend", metavar="NAME", help='the only built-in tools; "" for none')
    switch("--dangerously-skip-permissions", "--permission-mode bypassPermissions; the sandbox stays on")
    add("--max-budget-usd", type=dollars, metavar="DOLLARS", help="--max-cost")
    add("--system-prompt-file", metavar="FILE", help="--system-prompt, from a file")
    add("--append-system-prompt-file", metavar="FILE", help="--append-system-prompt, from a file")
    add("--agent", metavar="NAME", help="take this subagent's prompt, tools and hooks")
    add("--agents", metavar="JSON", help="more subagents, by name")
    add("--session-id", metavar="UUID", help="the new conversation's id")
    switch("--fork-session", "with -c or -r, go on in a copy")
    switch("--no-session-persistence", "delete the conversation at the end")
    add("--setting-sources", metavar="LIST", help="read only these settings: user, project, local")
    switch("--strict-mcp-config", "use only the servers of --mcp-config")
    switch("--disable-slash-commands", "load no skills or commands")
    switch("--bare", "load no hooks, plugins, servers, instructions or memory")
    switch("--init", "run the Setup hooks first")
    switch("--maintenance", "the same, with the trigger maintenance")
    add("--input-format", choices=("text", "stream-json"), help="stream-json: a prompt on each line of stdin")
    switch("--verbose", "with stream-json, print Claude Code's messages")
    switch("--include-partial-messages", "the same, with the text as it is written")
    for flag in ("--allow-dangerously-skip-permissions", "--debug", "--no-chrome"):
        switch(flag, argparse.SUPPRESS)
    for flag in ("--fallback-model", "--name"):
        add(flag, help=argparse.SUPPRESS)


def project_options(parsed: argparse.Namespace, options: dict[str, Any]) -> dict[str, Any]:
    """`options`, which Arreio's own flags gave, with what these add."""
    from msgspec.structs import replace

    from arreio.api import Selection
    from arreio.context.agents import is_claude_alias

    sources = _SOURCES if parsed.setting_sources is None else _names([parsed.setting_sources])
    if not set(sources) <= set(_SOURCES):
        raise ArreioError(f"--setting-sources takes {', '.join(_SOURCES)}, with commas between.")
    more = {
        "selection": replace(
            options.get("selection") or Selection(),
            agents=_agents(parsed.agents),
            tools=None if parsed.tools in (None, ["default"]) else _names(parsed.tools),
            setting_sources=sources,
            only_given_servers=parsed.strict_mcp_config,
            has_skills=not parsed.disable_slash_commands,
            is_bare=parsed.bare,
        ),
        "allow": [*options["allow"], *_names(parsed.allowedTools or ())],
        "deny": [*options["deny"], *_names(parsed.disallowedTools or ())],
        "agent": parsed.agent,
        "max_cost": parsed.max_budget_usd,
        "permission_mode": "bypassPermissions" if parsed.dangerously_skip_permissions else None,
    }
    for name in ("system_prompt", "append_system_prompt"):
        if path := getattr(parsed, f"{name}_file"):
            more[name] = "\n\n".join(filter(None, [options[name], _text_of(path)]))
    chosen = options | {name: value for name, value in more.items() if value is not None}
    return chosen | {"model": None} if is_claude_alias(chosen["model"] or "") else chosen


def session_options(parsed: argparse.Namespace, is_resuming: bool) -> dict[str, Any]:
    from arreio.context.agents import is_claude_alias

    new_id = (parsed.session_id or "").strip().lower()
    if new_id and not _UUID.fullmatch(new_id):
        raise ArreioError("--session-id takes a UUID.")
    if new_id and is_resuming and not parsed.fork_session:
        raise ArreioError("--session-id names a new conversation. With -c or -r, add --fork-session.")
    setup = "maintenance" if parsed.maintenance else "init" if parsed.init else ""
    return {
        "new_id": new_id,
        "forks": parsed.fork_session,
        "is_kept": not parsed.no_session_persistence,
        "setup": setup,
        "model_if_served": parsed.model if is_claude_alias(parsed.model or "") else None,
    }


def as_scripts_expect(project: "Project", parsed: argparse.Namespace, is_attended: bool) -> "Project":
    from msgspec.structs import replace

    if parsed.fallback_model:
        project.warnings.append("--fallback-model has no effect.")
    # A script that lists what is allowed counts on the rest being refused, which `auto` would not do.
    if (
        parsed.allowedTools
        and not is_attended
        and not parsed.permission_mode
        and project.settings.default_mode == "auto"
    ):
        return replace(project, settings=replace(project.settings, default_mode="dontAsk"))
    return project


def _names(given: "list[str] | tuple[()]") -> list[str]:
    from arreio.context.markdown import listed_in

    # A rule that stands alone may hold brackets of its own.
    is_one_rule = re.compile(r"(?s)\w+\((?:[^()]|\([^()]*\))*\)").fullmatch
    return [name for each in given for name in ([each] if is_one_rule(each) else listed_in(each))]


def _agents(written: str | None) -> dict[str, object]:
    from arreio.storage.jsonfile import parse_json

    agents = parse_json(os.fsencode(written or ""), "--agents", {})
    if not isinstance(agents, dict):
        raise ArreioError("--agents takes a JSON object, by name.")
    return agents


def _text_of(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8. Save it as UTF-8.") from error
