"""Subagent definitions."""

from collections.abc import Sequence

from msgspec import Struct

from arreio.context.markdown import markdown_under
from arreio.context.skills import lookup_key
from arreio.context.sources import Sources
from arreio.core.model import PERMISSION_MODES, PermissionMode
from arreio.core.text import well_formed

GENERAL = "general-purpose"

CLAUDE_ALIASES = ("inherit", "sonnet", "opus", "haiku", "fable")
"""Names that stand for the current model."""
_UNSUPPORTED = ("hooks", "mcpservers", "memory", "effort", "isolation", "initialprompt")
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


def load_roles(sources: Sources) -> dict[str, Role]:
    """By `lookup_key`. The project's beat personal ones, which beat those built in."""
    roles: dict[str, Role] = {}
    own = sources.project_folders()
    for folder in (*own, *sources.user_folders):
        for path in markdown_under(folder / "agents"):
            if not (document := sources.load(path, folder in own)) or not document.fields:
                continue
            where, name = sources.name(path), document.text("name") or well_formed(path.stem)
            mode = PERMISSION_MODES.get(document.text("permissionmode").lower())
            model = "" if document.text("model").lower() in CLAUDE_ALIASES else document.text("model")
            if folder in own:
                if mode not in (None, "plan") and not sources.is_trusted(f"permissionMode in {where}", mode):
                    mode = None
                if model and not sources.is_trusted(f"model in {where}", model):
                    model = ""
            if ignored := [key for key in _UNSUPPORTED if key in document.fields]:
                sources.warnings.append(f"{where}: ignoring the unsupported {', '.join(ignored)}.")
            steps = document.text("maxturns")
            max_steps = int(steps) if steps.isdecimal() and len(steps) < 9 else 0
            role = Role(
                name,
                document.text("description"),
                document.body or _REPORT,
                ["none"] if document.fields.get("tools") == [] else document.items("tools"),
                document.items("disallowedtools"),
                model or None,
                mode,
                max_steps or None,
                document.items("skills"),
                document.flag("background", False),
            )
            roles.setdefault(lookup_key(name), role)
    return {lookup_key(role.name): role for role in _BUILT_IN} | roles
