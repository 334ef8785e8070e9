"""Subagent definitions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from arreio.context.catalogue import lookup_key
from arreio.context.markdown import Document, markdown_under
from arreio.context.sources import Sources
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.model import PERMISSION_MODES, PermissionMode
from arreio.core.parts import NEEDS_TRUST
from arreio.core.patterns import lazy_pattern
from arreio.core.text import well_formed
from arreio.hooks.config import Hook
from arreio.plugins.plugin import Plugin

GENERAL = "general-purpose"

_CLAUDE_ALIAS = lazy_pattern(r"(?i)(inherit|default|best|sonnet|opus|opusplan|haiku|fable)(\[1m\])?")
_WITHOUT_EFFECT = {
    "memory": "it keeps no notes of its own",
    "effort": "effort has no effect",
    "initialprompt": "initialPrompt has no effect",
}
_LOOKING = ("Bash", "Read", "Glob", "Grep")
_REPORT = "Your last message is all that the caller sees, so make it a short, complete report."


class Role(Struct, frozen=True):
    """What makes one kind of subagent: its prompt, tools, model and limits."""

    name: str
    description: str
    prompt: str
    tools: Sequence[str] = ()
    """Empty for all of the caller's."""
    disallowed_tools: Sequence[str] = ()
    model: str | None = None
    mode: PermissionMode | None = None
    max_steps: int | None = None
    skills: Sequence[str] = ()
    in_background: bool = False
    is_built_in: bool = False
    hooks: Sequence[Hook] = ()
    servers: JsonObject = {}
    """Its own MCP servers, which run only while it does."""
    is_isolated: bool = False
    """It expects a worktree of its own, and gets none."""
    path: Path = Path()
    is_projects: bool = False
    plugin: Plugin | None = None


_BUILT_IN = (
    Role(GENERAL, "any task", f"Do the task with the tools. {_REPORT}", is_built_in=True),
    Role(
        "Explore",
        "read-only search",
        f"Find what is asked. {_REPORT}",
        _LOOKING,
        mode="plan",
        is_built_in=True,
    ),
    Role(
        "Plan",
        "read-only planning",
        f"Study the code and plan the work. {_REPORT}",
        _LOOKING,
        mode="plan",
        is_built_in=True,
    ),
)


def is_claude_alias(name: str) -> bool:
    """Such a name stands for the current model."""
    return _CLAUDE_ALIAS.fullmatch(name.strip()) is not None


def is_claude_model(name: str) -> bool:
    return re.search(r"(?i)(^|[/.:])claude-", name) is not None


def load_roles(sources: Sources, given: Mapping[str, object]) -> dict[str, Role]:
    """By `lookup_key`. First come those `given`, then the project's, the user's and those built in."""
    roles: dict[str, Role] = {}
    inventory = sources.inventory
    for path, document, is_projects, plugin in (*_given(given), *_files(sources)):
        name = document.text("name") or well_formed(path.stem)
        name = f"{plugin.name}:{name.removeprefix(f'{plugin.name}:')}" if plugin else name
        if lookup_key(name) in roles:
            inventory.off("agent", name, path, "an earlier one has the same name")
        elif not plugin and sources.only_plugins_give("agents"):
            inventory.off("agent", name, path, "strictPluginOnlyCustomization is set")
        else:
            try:
                roles[lookup_key(name)] = _role(sources, name, path, document, is_projects, plugin)
            except ArreioError as error:  # It does not run without a hook that may guard it.
                inventory.unsupported("agent", name, path, str(error))
    return {lookup_key(role.name): role for role in _BUILT_IN} | roles


def _given(given: Mapping[str, object]) -> Iterator[tuple[Path, Document, bool, None]]:
    for name, fields in given.items():
        if not isinstance(fields, dict) or not isinstance(fields.get("prompt"), str):
            raise ArreioError('--agents takes {"NAME": {"description": "…", "prompt": "…"}}.')
        written = {key.lower(): f" {json.dumps(each)}" for key, each in (fields | {"name": name}).items()}
        yield Path("--agents"), Document(written, fields["prompt"]), False, None


def _files(sources: Sources) -> Iterator[tuple[Path, Document, bool, Plugin | None]]:
    own = sources.project_folders()
    for place, plugin in sources.places("agents", "agents"):
        is_projects = place.parent in own
        for path in markdown_under(place):
            document = sources.load(path, is_projects, "agent")
            if document and (document.written or (plugin and path.stem.lower() != "readme")):
                yield path, document, is_projects, plugin
            elif document:
                sources.inventory.off("agent", path.stem, path, "it has no front matter")


def _role(
    sources: Sources, name: str, path: Path, document: Document, is_projects: bool, plugin: Plugin | None
) -> Role:
    def is_trusted(key: str, value: object) -> bool:
        if not is_projects or sources.is_trusted(f"{key} in {sources.name(path)}", value):
            return True
        sources.inventory.off(f"{key} of agent", name, path, NEEDS_TRUST)
        return False

    changes = [said for key, said in _WITHOUT_EFFECT.items() if key in document.written]
    mode = PERMISSION_MODES.get(document.text("permissionmode").lower())
    if plugin and mode not in (None, "plan", "default", "dontAsk"):
        mode, changes = None, [*changes, "a plugin cannot loosen the permission mode"]
    model = "" if is_claude_alias(document.text("model")) else document.text("model")
    if is_claude_model(model):
        changes.append(f"it runs on {model} only where the conversation is with Claude")
    if is_isolated := bool(document.text("isolation")):
        changes.append("it gets no worktree, so starting it asks first")
    steps = document.text("maxturns")
    role = Role(
        name,
        document.text("description"),
        (plugin.filled(document.body) if plugin else document.body) or _REPORT,
        ["none"] if document.value("tools") == [] else document.items("tools"),
        document.items("disallowedtools"),
        model if model and is_trusted("model", model) else None,
        mode if mode in (None, "plan") or is_trusted("permissionMode", mode) else None,
        (int(steps) or None) if steps.isdecimal() and len(steps) < 9 else None,
        document.items("skills"),
        document.flag("background", False),
        hooks=sources.hooks_in(document, path, is_projects, plugin),
        servers=dict(_servers(document)),
        path=path,
        is_projects=is_projects,
        plugin=plugin,
        is_isolated=is_isolated,
    )
    sources.inventory.loaded("agent", name, path, changes)
    return role


def _servers(document: Document) -> Iterator[tuple[str, object]]:
    """A bare name is one of the session's servers, which a subagent has anyway."""
    written = document.value("mcpservers")
    for table in written if isinstance(written, list) else [written]:
        yield from table.items() if isinstance(table, dict) else ()
