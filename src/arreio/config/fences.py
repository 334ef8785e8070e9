"""What every layer's `sandbox` object, taken together, asks of the sandbox."""

import os
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from msgspec import Struct

from arreio.config.claude_sandbox import absolute, as_specifier
from arreio.config.layers import Layer
from arreio.safety.permissions.rules import Rule


class Fences(Struct):
    """The restrictions that are no plain setting."""

    rules: list[Rule] = []
    hidden: list[tuple[Path, list[Path]]] = []
    """Folders that commands may not read, each with the paths inside that they still may."""
    secret_variables: set[str] = set()
    required_by: str | None = None
    """The file that makes running without a sandbox an error."""


def fences_of(layers: Sequence[Layer], project: Path) -> Fences:
    fences = Fences()
    for layer in (each for each in layers if each.sandbox):
        assert layer.sandbox
        fences.secret_variables |= {each.name for each in layer.sandbox.credentials.env_vars}
        if layer.sandbox.needs_a_sandbox:
            fences.required_by = fences.required_by or layer.source
        exceptions = _still_readable(layer, layers)
        # A relative path in the user's own file is meant for their projects too.
        roots = dict.fromkeys([layer.root, project])
        for written, root in product(layer.sandbox.unreadable, roots):
            real = Path(os.path.realpath(absolute(written, root)))
            inside = [each for each in exceptions if each.is_relative_to(real)]
            if inside or project.is_relative_to(real):
                fences.hidden.append((real, inside))
            else:
                fences.rules.append(Rule("deny", f"Read({as_specifier(written, root)})", project, project))
    fences.rules += _host_locks(layers, project)
    return fences


def _still_readable(denying: Layer, layers: Sequence[Layer]) -> list[Path]:
    is_locked = any(
        each.scope == "managed" and each.sandbox and each.sandbox.filesystem.allow_managed_read_paths_only
        for each in layers
    )
    return [
        Path(os.path.realpath(absolute(written, layer.root)))
        for layer in layers
        if layer.sandbox
        and (layer.scope == "managed" if is_locked else layer is denying or layer.scope != "project")
        for written in layer.sandbox.filesystem.allow_read
    ]


def _host_locks(layers: Sequence[Layer], project: Path) -> list[Rule]:
    """A host that is not on the list is refused, where the user would otherwise be asked."""
    limits = [(each.scope, each.sandbox.network) for each in layers if each.sandbox]
    is_managed = any(scope == "managed" and network.allow_managed_domains_only for scope, network in limits)
    if not is_managed and not any(network.strict_allowlist for _, network in limits):
        return []
    hosts = [
        written.partition("(")[2].removesuffix(")").removeprefix("domain:")
        for layer in layers
        if layer.scope == "managed" or not is_managed
        for written in layer.values.get("allow", ())
        if written.startswith(("Network(", "WebFetch(domain:"))
    ]
    tools = ["Network", "WebFetch"] if is_managed else ["Network"]
    return [Rule("deny", tool, project, project, spared_hosts=hosts) for tool in tools]
