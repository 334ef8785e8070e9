"""The `hooks` setting, in Claude Code's format."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from arreio.core.errors import ArreioError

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
}
_COMMON_TOOLS = ("Bash", "Read", "Write", "Edit", "Glob", "Grep")
_DEFAULT_SECONDS = {"UserPromptSubmit": 30, "SessionEnd": 1.5}


class Handler(Struct, frozen=True, rename="camel"):
    """What a hook runs, as the settings spell it: a command or an HTTP request."""

    type: str = "command"
    command: str = ""
    args: list[str] | None = None
    shell: str = "sh"
    url: str = ""
    headers: dict[str, str] = {}
    allowed_env_vars: list[str] = []
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    in_background: bool = field(default=False, name="async")
    condition: str = field(default="", name="if")
    on_failure: str = ""
    status_message: str = ""

    @property
    def label(self) -> str:
        return self.url or " ".join([self.command, *(self.args or ())])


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

    @property
    def seconds(self) -> float:
        return self.handler.timeout or _DEFAULT_SECONDS.get(self.event, 600)

    def matches(self, value: str) -> bool:
        if self.matcher in ("", "*") or MATCHED_FIELD[self.event] is None:
            return True
        values = [value, "Task"] if value == "Agent" else [value]  # The tool's older name.
        if re.fullmatch(r"[A-Za-z0-9 _,|-]+", self.matcher):
            return any(name.strip() in values for name in re.split(r"[|,]", self.matcher))
        return any(map(_regex(self.matcher).search, values))


def with_project(word: str, project: object) -> str:
    """A command's word as the shell would have it, as far as the project's folder goes."""
    return re.sub(r"\$\{CLAUDE_PROJECT_DIR\}|\$CLAUDE_PROJECT_DIR\b", lambda _: str(project), word)


def _regex(matcher: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\(\?<(?![=!])", "(?P<", matcher))  # JavaScript's named groups.


def read_hooks(setting: dict[str, Any], source: str) -> tuple[list[Hook], list[str]]:
    """The hooks, and what is unsupported. A malformed hook is an error, since it may be a guard."""
    hooks, unsupported = [], []
    known = {each.encode_name for each in msgspec.structs.fields(Handler)}
    events = {event.lower(): event for event in MATCHED_FIELD}
    for written, groups in setting.items():
        if (event := events.get(written.strip().lower())) is None:
            unsupported.append(f"hooks.{written}")
            continue
        try:
            for group in msgspec.convert(groups, list[_Group]):
                for name in re.split(r"[|,]", group.matcher or ""):
                    meant = name.strip().capitalize()
                    if meant in _COMMON_TOOLS and meant != name.strip():
                        unsupported.append(f"matcher {name.strip()} (it never matches {meant})")
                for given in group.hooks:
                    handler = msgspec.convert(given, Handler, strict=False)
                    if handler.type not in ("command", "http"):
                        unsupported.append(f"hooks.{event} of type {handler.type}")
                        continue
                    if not (handler.url if handler.type == "http" else handler.command):
                        raise ValueError("a handler needs a command, or for http a url")
                    unsupported += [f"hooks.{event}.{key}" for key in given if key not in known]
                    hooks.append(Hook(event, (group.matcher or "").strip(), handler, source))
                    hooks[-1].matches("")
        except (ValueError, re.error) as error:
            raise ArreioError(f"{source}: hooks.{event} is malformed: {error}. See docs/hooks.md.") from error
    return hooks, unsupported
