"""The tools that one actor has: which are listed in its requests, and which one a call means."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.agent.equipment import Equipment
from arreio.context.agents import Role
from arreio.core.cancel import Cancel
from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject, Section, ToolCall
from arreio.core.text import shorten
from arreio.core.tools import Tool, ToolSpec
from arreio.mcp.hub import CALL, CALL_SPEC, SEARCH, Hub
from arreio.providers.calling.leaks import call_from, unreadable_call
from arreio.providers.calling.lenient import Unreadable
from arreio.safety.permissions.wildcards import matches
from arreio.tools.arguments import fit_arguments, squashed


def _names(entries: Sequence[str], name: str) -> bool:
    patterns = [re.sub(r"^Task$", "Agent", entry.partition("(")[0]).lower() for entry in entries]
    return any(matches(each, name.lower()) or name.lower().startswith(f"{each}__") for each in patterns)


class Toolbox:
    """Finds the tool that a call means. Its list is fixed, so that every request extends the last."""

    def __init__(
        self,
        equipment: Equipment,
        hub: Hub,
        tools: Sequence[Tool],
        unlisted: Sequence[str],
        roles: Sequence[Role],
        window: int,
    ) -> None:
        """`roles` are this actor's and its callers'. Each can only narrow the tools."""
        self._equipment = equipment
        self._roles = roles
        remote: list[Tool] = []
        self.sections: list[Section] = []
        wants_mcp = all(
            not role.tools or any(each.startswith(("mcp__", "*")) for each in role.tools) for role in roles
        )
        self._hub = hub
        if wants_mcp and hub.connections:
            remote, self.sections = hub.offer(window, self._is_open)
        self._remote = [each.spec for each in remote] if wants_mcp else None
        self._tools = {each.spec.name: each for each in (*tools, *remote) if self._is_granted(each.spec.name)}
        listed = [
            each.spec
            for each in self._tools.values()
            if self._is_open(each) and each.spec.name not in unlisted
        ]
        if SEARCH in self._tools:
            listed.append(CALL_SPEC)
        self.listed: tuple[ToolSpec, ...] = tuple(listed)

    def is_outdated(self) -> bool:
        """Whether a server has changed the tools that are listed. A search finds new ones by itself."""
        if self._remote is None or SEARCH in self._tools:
            return False
        return self._remote != [each.spec for each in self._hub.tools() if self._is_open(each)]

    def offers(self, name: str) -> bool:
        """Whether the tool may be called, listed or not."""
        return name in self._tools and self._is_open(self._tools[name])

    def known(self, name: str) -> Tool | None:
        if name in self._tools:
            return self._tools[name]
        meant = "agent" if name == "Task" else squashed(name.removeprefix("functions."))
        similar = [tool for known, tool in self._tools.items() if squashed(known) == meant]
        return similar[0] if len(similar) == 1 else None

    def unwrapped(self, call: ToolCall) -> ToolCall:
        """Hooks and rules must see the tool that will really run."""
        if call.name != CALL or call.problem:
            return call
        name = call.arguments.get("name")
        try:
            if not isinstance(name, str) or call.arguments.keys() - {"name", "arguments"}:
                raise Unreadable(f"{CALL} takes name (string) and arguments (object)")
            return replace(call_from(name, call.arguments.get("arguments")), id=call.id)
        except Unreadable as error:
            return unreadable_call(CALL, error)

    def understand(self, call: ToolCall, repairs: list[str], cancel: Cancel) -> tuple[Tool, JsonObject]:
        if call.problem:
            raise ToolError(call.problem)
        tool = self.known(call.name)
        if tool is None and self._is_granted(call.name) and self._hub.connections:
            tool = self._hub.find(call.name, cancel)
        if tool is None:
            names = shorten(", ".join(spec.name for spec in self.listed), 600)
            raise ToolError(f"There is no tool {shorten(call.name, 70)}. The tools are: {names}.")
        if tool.spec.name != call.name:
            repairs.append(f"took {call.name} as {tool.spec.name}")
        arguments, fitted = fit_arguments(tool, call.arguments)
        repairs += fitted
        return tool, arguments

    def _is_granted(self, name: str) -> bool:
        return name == SEARCH or all(
            (not role.tools or _names(role.tools, name)) and not _names(role.disallowed_tools, name)
            for role in self._roles
        )

    def _is_open(self, tool: Tool) -> bool:
        return self._is_granted(tool.spec.name) and not self._equipment.permissions.is_hidden(tool)
