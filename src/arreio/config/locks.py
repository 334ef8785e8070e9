"""Claude Code's settings that restrict a set-up. Each is obeyed, or the run is refused."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.patterns import lazy_pattern
from arreio.mcp.config import ServerConfig
from arreio.plugins.marketplace import Origin, written_origin
from arreio.safety.permissions.wildcards import matches

ONLY_IN_MANAGED = (
    *("allowManagedHooksOnly", "allowManagedPermissionRulesOnly", "allowManagedMcpServersOnly"),
    *(
        "strictKnownMarketplaces",
        "blockedMarketplaces",
        "strictPluginOnlyCustomization",
        "disableSideloadFlags",
    ),
)
_ALLOWLISTS = ("allowedMcpServers", "allowedHttpHookUrls", "httpHookAllowedEnvVars", "availableModels")
_CANNOT_BE_OBEYED = lazy_pattern(
    r"(?i)allowManaged|strict|policyHelper|forceRemote|allowedProviders|denied|blocked"
)


class ServerPattern(Struct, frozen=True, rename="camel"):
    """An entry in a list of allowed or denied MCP servers."""

    server_name: str | None = None
    server_command: list[str] | None = None
    server_url: str | None = None

    def __post_init__(self) -> None:
        if not (self.server_name or self.server_command or self.server_url):
            raise ValueError("an entry needs serverName, serverCommand or serverUrl")

    def is_about(self, config: ServerConfig) -> bool:
        return bool(self.server_command if config.type == "stdio" else self.server_url)

    def matches(self, name: str, config: ServerConfig) -> bool:
        if self.server_url:
            return url_matches(self.server_url, config.url)
        return self.server_name == name or self.server_command == [config.command, *config.args]


class Locks(Struct, frozen=True, rename="camel"):
    """Those in force. An allowlist that is `None` allows anything."""

    allow_managed_hooks_only: bool = False
    allow_managed_permission_rules_only: bool = False
    allow_managed_mcp_servers_only: bool = False
    allowed_mcp_servers: list[ServerPattern] | None = None
    denied_mcp_servers: list[ServerPattern] = []
    allowed_http_hook_urls: list[str] | None = None
    http_hook_allowed_env_vars: list[str] | None = None
    available_models: list[str] | None = None
    denied_models: list[str] = []
    strict_known_marketplaces: list[dict[str, Any]] | None = None
    blocked_marketplaces: list[dict[str, Any]] = []
    strict_plugin_only_customization: bool | list[str] = False
    disable_sideload_flags: bool = False
    disable_skill_shell_execution: bool = False
    disable_auto_mode: Literal["disable"] | bool = False

    def only_plugins_give(self, kind: str) -> bool:
        """`kind` is `skills`, `agents`, `hooks` or `mcp`."""
        locked = self.strict_plugin_only_customization
        return locked if isinstance(locked, bool) else kind in locked

    def against_server(self, name: str, config: ServerConfig) -> str | None:
        if any(each.matches(name, config) for each in self.denied_mcp_servers):
            return "deniedMcpServers names it"
        if self.allowed_mcp_servers is None:
            return None
        # Anyone can give a server an allowed name, so a command or an address counts first.
        exact = [each for each in self.allowed_mcp_servers if each.is_about(config)]
        is_allowed = any(each.matches(name, config) for each in exact or self.allowed_mcp_servers)
        return None if is_allowed else "allowedMcpServers does not name it"

    def against_marketplace(self, origin: Origin | None) -> str | None:
        if origin and any(_is_from(each, origin) for each in self.blocked_marketplaces):
            return "blockedMarketplaces names its source"
        allowed = self.strict_known_marketplaces
        if allowed is None or (origin and any(_is_from(each, origin) for each in allowed)):
            return None
        return "strictKnownMarketplaces does not name its source"

    def require_model(self, name: str) -> None:
        allowed, lower = self.available_models, name.lower()
        if any(each.lower() in lower for each in self.denied_models):
            raise ArreioError(f"The setting deniedModels rules out {name}. Choose another --model.")
        if allowed is not None and not any(each.lower() in lower for each in allowed):
            raise ArreioError(f"The setting availableModels does not name {name}. Add it, or choose another.")


LOCK_KEYS = [field.encode_name for field in msgspec.structs.fields(Locks)]


def checked_locks(written: JsonObject, source: str) -> JsonObject:
    try:
        return {
            key: getattr(msgspec.convert({key: written[key]}, Locks, strict=False), field.name)
            for field in msgspec.structs.fields(Locks)
            if written.get(key := field.encode_name) is not None
        }
    except msgspec.ValidationError as error:
        raise ArreioError(f"{source}: {str(error).replace('$.', '')}. See docs/claude-code.md.") from error


def merged_locks(given: Sequence[tuple[str, JsonObject]]) -> Locks:
    """From each source's scope and locks. No source can lift another's."""
    merged: JsonObject = {}
    for field in msgspec.structs.fields(Locks):
        key = field.encode_name
        found = [(scope, locks[key]) for scope, locks in given if key in locks]
        if key in _ALLOWLISTS:
            is_locked = key == "availableModels" or (
                key == "allowedMcpServers" and merged.get("allow_managed_mcp_servers_only")
            )
            # A cloned project may narrow what is allowed, and never widen it.
            managed = [each for each in found if each[0] == "managed" and is_locked]
            found = managed or [each for each in found if each[0] != "project"] or found
        values = [value for _, value in found]
        if switched_on := [each for each in values if each and not isinstance(each, list)]:
            merged[field.name] = switched_on[0]
        elif lists := [each for each in values if isinstance(each, list)]:
            merged[field.name] = [item for each in lists for item in each]
    return Locks(**merged)


def require_harmless(key: str, value: object, source: str) -> None:
    """For a managed setting that Arreio does not know."""
    if value and _CANNOT_BE_OBEYED.match(key):
        raise ArreioError(
            f"{source} sets {key}, a restriction that Arreio cannot obey. Ask its administrator."
        )


def url_matches(pattern: str, url: str) -> bool:
    """The host apart from the path, so that a wildcard in one cannot be met by the other."""
    wanted, given = (re.fullmatch(r"(?s)([^/]*://[^/?#\\]*)?(.*)", each) for each in (pattern, url))
    assert wanted and given
    if not wanted[1]:
        return matches(pattern, url)
    same_host = matches(wanted[1].lower(), (given[1] or "").lower().rstrip("."))
    return same_host and (not wanted[2] or matches(wanted[2], given[2] or "/"))


def _is_from(pattern: JsonObject, origin: Origin) -> bool:
    def plain(address: str) -> str:
        bare = re.sub(r"^\w+://([^/@]*@)?|^[^/@]*@", "", address.lower())
        return bare.replace(":", "/").rstrip("/").removesuffix(".git")

    if written := pattern.get("hostPattern") or pattern.get("pathPattern"):
        subject = plain(origin.address).partition("/")[0] if "hostPattern" in pattern else origin.address
        try:
            return re.search(str(written), subject) is not None
        except re.error as error:
            raise ArreioError(f"The marketplace pattern {written!r} is malformed: {error}.") from error
    if pattern.get("source") == "github":
        return matches(plain(f"github.com/{pattern.get('repo')}"), plain(origin.address))
    named = written_origin(pattern)
    return named is not None and plain(named.address) == plain(origin.address)
