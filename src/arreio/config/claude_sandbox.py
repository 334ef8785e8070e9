"""Claude Code's `sandbox` object, in terms of Arreio's own sandbox and rules."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.patterns import lazy_pattern
from arreio.safety.permissions.rules import escaped_path

_RESTRICTS = lazy_pattern(r"(?i)den[yi]|only|strict|block|proxyport")


class Filesystem(Struct, frozen=True, rename="camel"):
    """`sandbox.filesystem`."""

    allow_write: list[str] = []
    deny_write: list[str] = []
    deny_read: list[str] = []
    allow_read: list[str] = []
    allow_managed_read_paths_only: bool = False


class NetworkLimits(Struct, frozen=True, rename="camel"):
    """`sandbox.network`."""

    allowed_domains: list[str] = []
    denied_domains: list[str] = []
    allow_managed_domains_only: bool = False
    strict_allowlist: bool = False


class Credential(Struct, frozen=True):
    """A file or a variable that commands must not see. Arreio hides it, whatever its `mode`."""

    path: str = ""
    name: str = ""


class HiddenCredentials(Struct, frozen=True, rename="camel"):
    """`sandbox.credentials`."""

    files: list[Credential] = []
    env_vars: list[Credential] = []


class SandboxObject(Struct, frozen=True, rename="camel"):
    """The keys that have a meaning here."""

    enabled: bool | None = None
    fail_if_unavailable: bool = False
    allow_unsandboxed_commands: bool = True
    auto_allow_bash_if_sandboxed: bool = True
    filesystem: Filesystem = Filesystem()
    network: NetworkLimits = NetworkLimits()
    credentials: HiddenCredentials = HiddenCredentials()

    @property
    def unreadable(self) -> list[str]:
        return [*self.filesystem.deny_read, *(each.path for each in self.credentials.files if each.path)]

    @property
    def needs_a_sandbox(self) -> bool:
        """Without one, a script could do what it forbids."""
        files, network = self.filesystem, self.network
        limits_hosts = (
            network.denied_domains or network.allow_managed_domains_only or network.strict_allowlist
        )
        insists = self.fail_if_unavailable or not self.allow_unsandboxed_commands
        return self.enabled is not False and bool(
            insists or self.unreadable or files.deny_write or limits_hosts
        )

    def as_settings(self, root: Path) -> Iterator[tuple[str, list[str]]]:
        """What it adds to the lists under `permissions`. Paths that commands may not read come later."""
        yield "allow", [f"Network({each})" for each in self.network.allowed_domains]
        yield "additionalDirectories", [absolute(each, root) for each in self.filesystem.allow_write]
        yield "deny", [f"Network({each})" for each in self.network.denied_domains]
        yield "deny", [f"Edit({as_specifier(each, root)})" for each in self.filesystem.deny_write]
        if not self.allow_unsandboxed_commands:
            yield "deny", ["Bash(dangerouslyDisableSandbox:true)"]


def absolute(written: str, root: Path) -> str:
    """Unlike in a rule, one leading slash is the disk's root."""
    path = os.path.join(root, os.path.expanduser(written.strip().replace("\0", "")))
    return "/" + os.path.normpath(path).lstrip("/").removesuffix("/**")


def as_specifier(written: str, root: Path) -> str:
    """For a rule. It may be a glob, and the name of the folder that it starts from may not."""
    written = written.strip()
    if written.startswith("/"):
        return f"//{written.lstrip('/')}"
    return written if written.partition("/")[0] == "~" else f"{escaped_path(root)}/{written}"


def read_sandbox(written: JsonObject, source: str) -> tuple[SandboxObject, list[str]]:
    """Also the keys that would loosen the sandbox, and are not followed."""
    try:
        read = msgspec.convert(_respelled(written, SandboxObject), SandboxObject, strict=False)
    except msgspec.ValidationError as error:
        raise ArreioError(f"{source}: {str(error).replace('$', 'sandbox')}.") from error
    unknown = list(_unknown(written, SandboxObject, "sandbox"))
    for key in (each for each in unknown if _RESTRICTS.search(each)):
        raise ArreioError(f"{source} sets {key}, a restriction that Arreio cannot obey. Take it out.")
    return read, unknown


def _fields(kind: type[Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {each.encode_name.lower(): each for each in msgspec.structs.fields(kind)}


def _respelled(written: JsonObject, kind: type[Struct]) -> JsonObject:
    found: JsonObject = {}
    for key, value in written.items():
        if (field := _fields(kind).get(key.strip().lower())) and value is not None:
            is_nested = isinstance(field.default, Struct) and isinstance(value, dict)
            found[field.encode_name] = _respelled(value, field.type) if is_nested else value
    return found


def _unknown(written: JsonObject, kind: type[Struct], prefix: str) -> Iterator[str]:
    for key, value in written.items():
        field = _fields(kind).get(key.strip().lower())
        if field is None and value:
            yield f"{prefix}.{key}"
        elif field and isinstance(field.default, Struct) and value:
            yield from _unknown(value, field.type, f"{prefix}.{key}")
