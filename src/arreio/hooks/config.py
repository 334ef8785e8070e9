"""The `hooks` setting, in Claude Code's format."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from arreio.core.errors import ArreioError
from arreio.core.text import shorten

MATCHED_FIELD = {
    "SessionStart": "source",
    "UserPromptSubmit": None,
    "PreToolUse": "tool_name",
    "PermissionRequest": "tool_name",
    "PostToolUse": "tool_name",
    "PostToolUseFailure": "tool_name",
    "Stop": None,
    "SubagentStart": "agent_type",
    "SubagentStop": "agent_type",
    "PreCompact": "trigger",
    "PostCompact": "trigger",
    "Notification": "notification_type",
    "SessionEnd": "reason",
    "Setup": "trigger",
    "UserPromptExpansion": "command_name",
    "PostToolBatch": None,
    "StopFailure": "error",
    "InstructionsLoaded": "load_reason",
    "CwdChanged": None,
    "Elicitation": "mcp_server_name",
    "ElicitationResult": "mcp_server_name",
}
_NEEDED = {"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}
"""By a handler's type, the field that it cannot do without."""
_GUARDING = ("PreToolUse", "PermissionRequest", "UserPromptSubmit")
_COMMON_TOOLS = ("Bash", "Read", "Write", "Edit", "Glob", "Grep")
_DEFAULT_SECONDS = {"UserPromptSubmit": 30, "SessionEnd": 1.5}


class Handler(Struct, frozen=True, rename="camel"):
    """What a hook runs, as the settings spell it: a command, an HTTP request, a question or a tool."""

    type: str = "command"
    command: str = ""
    args: list[str] | None = None
    shell: str = "sh"
    url: str = ""
    headers: dict[str, str] = {}
    allowed_env_vars: list[str] = []
    prompt: str = ""
    server: str = ""
    tool: str = ""
    input: dict[str, Any] = {}
    once: bool = False
    async_rewake: bool = False
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    in_background: bool = field(default=False, name="async")
    condition: str = field(default="", name="if")
    on_failure: str = ""
    status_message: str = ""

    @property
    def label(self) -> str:
        if self.type == "mcp_tool":
            return f"{self.server} {self.tool}"
        return self.url or shorten(self.prompt, 60) or " ".join([self.command, *(self.args or ())])

    @property
    def is_awaited(self) -> bool:
        return not (self.in_background or self.async_rewake)


class _Group(Struct):
    """An item in an event's list: a matcher and the handlers that share it."""

    hooks: list[dict[str, Any]]
    matcher: str | None = None


class Hook(Struct, frozen=True):
    """A handler tied to its event and matcher, with the source that configured it."""

    event: str
    matcher: str
    handler: Handler
    source: str
    variables: dict[str, str] = {}
    """Added to its environment, as a plugin's are."""

    @property
    def seconds(self) -> float:
        return self.handler.timeout or _DEFAULT_SECONDS.get(self.event, 600)

    def words(self, project: Path) -> list[str]:
        """Those of its command, with the folders that variables name."""
        handler = self.handler
        words = [handler.command, *handler.args] if handler.args else command_words(handler.command)
        variables = {"CLAUDE_PROJECT_DIR": str(project), **self.variables}
        return [with_variables(each, variables).replace("\0", "") for each in words]

    def matches(self, value: str) -> bool:
        if self.matcher in ("", "*") or MATCHED_FIELD[self.event] is None:
            return True
        values = [value, "Task"] if value == "Agent" else [value]  # The tool's older name.
        if re.fullmatch(r"[A-Za-z0-9 _,|-]+", self.matcher):
            return any(name.strip() in values for name in re.split(r"[|,]", self.matcher))
        return any(map(_regex(self.matcher).search, values))


def command_words(command: str) -> list[str]:
    try:
        return shlex.split(command.replace(";", " "))
    except ValueError:
        return command.split()


def with_variables(word: str, variables: Mapping[str, str]) -> str:
    """A command's word as the shell would have it, as far as Claude Code's own variables go."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2] or f"CLAUDE_PLUGIN_OPTION_{found[3].upper()}"
        return variables.get(name, found[0])

    return re.sub(r"\$\{(CLAUDE_\w+)\}|\$(CLAUDE_\w+)|\$\{user_config\.(\w+)\}", value, word)


def _regex(matcher: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\(\?<(?![=!])", "(?P<", matcher))  # JavaScript's named groups.


class WrittenHooks(Struct):
    """The hooks of one source."""

    hooks: list[Hook] = []
    changes: list[Sequence[str]] = []
    """For each, what does not work as it was written."""
    unsupported: dict[str, str] = {}
    """By event, why one will never run."""


def read_hooks(setting: object, source: str, variables: Mapping[str, str] | None = None) -> WrittenHooks:
    """A malformed hook is an error, since it may be a guard."""
    if not isinstance(setting, dict):
        raise ArreioError(f"{source}: hooks must be an object, by event. See docs/hooks.md.")
    read, events = WrittenHooks(), {event.lower(): event for event in MATCHED_FIELD}
    for written, groups in setting.items():
        if (event := events.get(written.strip().lower())) is None:
            read.unsupported |= {written: "that event never happens in Arreio"} if groups else {}
            continue
        try:
            for group in msgspec.convert(groups or [], list[_Group]):
                for given in group.hooks:
                    handler = msgspec.convert(given, Handler, strict=False)
                    if handler.type not in _NEEDED:
                        if event in _GUARDING:
                            raise ValueError(f"a handler's type is one of {', '.join(_NEEDED)}")
                        read.unsupported[event] = f"Arreio has no handler of the type {handler.type}"
                        continue
                    if not getattr(handler, _NEEDED[handler.type]):
                        raise ValueError(f"a handler needs a {_NEEDED[handler.type]}")
                    hook = Hook(event, (group.matcher or "").strip(), handler, source, dict(variables or {}))
                    hook.matches("")
                    read.hooks.append(hook)
                    read.changes.append(_changes(hook, given))
        except (ValueError, re.error) as error:
            raise ArreioError(f"{source}: hooks.{event} is malformed: {error}. See docs/hooks.md.") from error
    return read


def _changes(hook: Hook, given: Mapping[str, object]) -> list[str]:
    known = {"description", *Handler.__struct_encode_fields__}
    changes = [f"{key} has no effect" for key in given if key not in known]
    for name in (each.strip() for each in re.split(r"[|,]", hook.matcher)):
        if name.capitalize() in _COMMON_TOOLS and name != name.capitalize():
            changes.append(f"its matcher {name} never matches {name.capitalize()}")
    if hook.handler.type == "agent":
        changes.append("the model answers it without tools")
    if hook.handler.async_rewake:
        changes.append("it runs in the background, and wakes nobody")
    return changes
