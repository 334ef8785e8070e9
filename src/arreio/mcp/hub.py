"""All of a session's servers as tools. When their schemas would crowd the window, the model searches."""

import json
import re
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject, Section
from arreio.core.ranking import ranked
from arreio.core.text import shorten
from arreio.core.tools import Tool, ToolContext, ToolOutput, ToolSpec
from arreio.mcp.catalogue import Catalogue, RemotePrompt, RemoteTool, full_name, safe_name
from arreio.mcp.connection import Connection
from arreio.mcp.forms import Filled, InputForm
from arreio.mcp.portable import about_forms, portable

SEARCH, CALL = "ToolSearch", "CallTool"
SHARE_OF_WINDOW = 0.1
MAX_LISTED_TOOLS = 40
SEARCH_RESULTS = 3
SECONDS_FOR_STRAGGLERS = 2

_TEXT = {"type": "string"}
CALL_SPEC = ToolSpec(
    CALL,
    f"Call a tool that {SEARCH} found.",
    {"type": "object", "properties": {"name": _TEXT, "arguments": {"type": "object"}}, "required": ["name"]},
)
"""Servers hold native calls to the listed tools, and changing that list would lose their cache."""


def _described(spec: ToolSpec) -> str:
    schema = json.dumps(spec.listed_parameters, ensure_ascii=False, separators=(",", ":"))
    return f"{spec.name}: {spec.description}\n{schema}"


class Hub:
    """The one place that the agent asks for MCP tools and prompts, whichever server has them."""

    def __init__(
        self, connections: Sequence[Connection], fill_in: Callable[[ToolContext, InputForm], Filled]
    ) -> None:
        self.connections = connections
        self._fill_in = fill_in
        self._reported: set[str] = set()
        self._made: dict[str, tuple[Catalogue, list[Tool]]] = {}

    def with_more(self, connections: Sequence[Connection]) -> "Hub":
        """For a subagent that has servers of its own."""
        names = {each.name for each in connections}
        return Hub(
            [*connections, *(each for each in self.connections if each.name not in names)], self._fill_in
        )

    def connection(self, name: str) -> Connection:
        found = next((each for each in self.connections if safe_name(each.name) == safe_name(name)), None)
        if found is None:
            raise ToolError(f"server must be one of: {', '.join(each.name for each in self.connections)}.")
        return found

    def start(self) -> None:
        for connection in self.connections:
            connection.start()

    def close(self) -> None:
        for connection in self.connections:
            connection.begin_closing()
        for task in [ThreadTask(each.close) for each in self.connections]:
            task.result(Cancel())

    def new_failures(self) -> list[str]:
        failures = [
            each.failure for each in self.connections if each.failure and each.failure not in self._reported
        ]
        lists = ((each.name, each.catalogue.left_out) for each in self.connections if each.catalogue)
        lost = (
            f"MCP server {name}: left out its {', '.join(bad)}. See: arreio doctor"
            for name, bad in lists
            if bad
        )
        failures += [each for each in lost if each not in self._reported]
        self._reported.update(failures)
        return failures

    def tools(self) -> list[Tool]:
        """Those known so far."""
        # Providers refuse a request in which two tools have one name.
        by_name = {tool.spec.name: tool for each in self.connections for tool in self._tools_of(each)}
        found = list(by_name.values())
        has_resources = any(each.catalogue and each.catalogue.has_resources for each in self.connections)
        return [*found, *(self._resource_tools() if has_resources else ())]

    def find(self, name: str, cancel: Cancel) -> Tool | None:
        """Waits only for a server that could have the tool, and only if it is not known yet."""
        for connection in self.connections:
            is_meant = name.startswith(f"mcp__{safe_name(connection.name)}__"[:57])
            if is_meant and not any(tool.spec.name == name for tool in self.tools()):
                connection.wait(cancel)
                if connection.failure and not connection.catalogue:
                    raise ToolError(f"{connection.failure} Go on without it, and tell the user.")
        return next(
            (tool for tool in (*self.tools(), *self._resource_tools()) if tool.spec.name == name), None
        )

    def offer(self, window: int, is_open: Callable[[Tool], bool]) -> tuple[list[Tool], list[Section]]:
        """The tools to list in requests, and the servers' own instructions if theirs are listed."""
        tools = list(filter(is_open, self.tools()))
        notes = [Section(f"MCP {each.name}", note) for each in self.connections if (note := self._note(each))]
        size = sum(len(_described(tool.spec)) for tool in tools) + sum(len(note.text) for note in notes)
        is_complete = all(each.catalogue for each in self.connections)
        if is_complete and size / 4 <= window * SHARE_OF_WINDOW and len(tools) <= MAX_LISTED_TOOLS:
            return tools, notes
        names = shorten(", ".join(each.name for each in self.connections), 200)
        parameters = {"type": "object", "properties": {"query": _TEXT}, "required": ["query"]}
        search = ToolSpec(SEARCH, f"Find more tools by keyword. There are tools for: {names}.", parameters)
        return [Tool(search, partial(self._search, is_open), read_only=True)], []

    def prompts(self) -> Iterator[tuple[str, Connection, RemotePrompt]]:
        """Those known so far, each under its command's name."""
        for each in self.connections:
            for prompt in each.catalogue.prompts if each.catalogue else ():
                yield full_name(each.name, prompt.name), each, prompt

    def prompt(self, command: str, arguments: str, cancel: Cancel) -> str | None:
        """The text of `/mcp__server__prompt`, or `None` if there is no such prompt."""
        for each in self.connections:
            if command.startswith(f"mcp__{safe_name(each.name)}__"[:57]):
                each.wait(cancel)
        for connection, prompt in ((each, one) for name, each, one in self.prompts() if name == command):
            is_one = len(prompt.arguments) == 1 or arguments.count('"') % 2 or arguments.count("'") % 2
            words = [arguments] if arguments and is_one else shlex.split(arguments)
            values = dict(zip(prompt.arguments, words, strict=False))
            if missing := [name for name in prompt.required if name not in values]:
                raise ToolError(
                    f"it needs {', '.join(missing)}. Write: /{command} {' '.join(prompt.arguments)}"
                )
            return connection.request("get_prompt", prompt.name, values, cancel=cancel).text
        return None

    def mentioned_resource(self, mention: str) -> JsonObject | None:
        """For `server:uri`, the arguments that read it."""
        for each in self.connections:
            if mention.startswith(f"{each.name}:") and ":" in mention[len(each.name) + 1 :]:
                return {"server": each.name, "uri": mention[len(each.name) + 1 :]}
        return None

    def _note(self, connection: Connection) -> str:
        text = connection.catalogue.instructions if connection.catalogue else ""
        return f"About the {connection.name} tools: {shorten(text, 500)}" if text else ""

    def _tools_of(self, connection: Connection) -> list[Tool]:
        if (catalogue := connection.catalogue) is None:
            return []
        if self._made.get(connection.name, (None,))[0] is not catalogue:
            tools: dict[str, Tool] = {}
            for remote in catalogue.tools:
                name = full_name(
                    connection.name, remote.name, full_name(connection.name, remote.name) in tools
                )
                tools[name] = self._tool(connection, remote, name)
            self._made[connection.name] = catalogue, list(tools.values())
        return self._made[connection.name][1]

    def _tool(self, connection: Connection, remote: RemoteTool, name: str) -> Tool:
        def run(arguments: JsonObject, context: ToolContext) -> ToolOutput:
            fill_in = partial(self._fill_in, context)
            output = connection.request(
                "call_tool", remote.name, arguments, cancel=context.cancel, fill_in=fill_in
            )
            return _visible(output, context)

        description = f"{shorten(remote.description, 1000)} {about_forms(remote.schema)}".strip()
        return Tool(
            ToolSpec(name, description, portable(remote.schema)),
            run,
            remote.read_only,
            reaches_outside=True,
            always_asks=remote.always_asks,
            whole_schema=remote.schema,
        )

    def _resource_tools(self) -> list[Tool]:
        def run(action: str, arguments: JsonObject, context: ToolContext) -> ToolOutput:
            connection = self.connection(arguments["server"])
            uri = [arguments["uri"]] if action == "read_resource" else []
            return _visible(connection.request(action, *uri, cancel=context.cancel), context)

        def tool(name: str, description: str, action: str, *fields: str) -> Tool:
            schema = {"type": "object", "properties": dict.fromkeys(fields, _TEXT), "required": list(fields)}
            return Tool(ToolSpec(name, description, schema), partial(run, action), read_only=True)

        return [
            tool("ListMcpResourcesTool", "List an MCP server's resources.", "list_resources", "server"),
            tool("ReadMcpResourceTool", "Read an MCP resource.", "read_resource", "server", "uri"),
        ]

    def _search(
        self, is_open: Callable[[Tool], bool], arguments: JsonObject, context: ToolContext
    ) -> ToolOutput:
        query, found_at = arguments["query"], None
        self.start()
        while True:
            starting = [each for each in self.connections if not each.catalogue and not each.settled.is_set()]
            best = _ranked(query, list(filter(is_open, self.tools())))
            found_at = found_at or (time.monotonic() if best else None)
            is_named = any(each.name.lower() in query.lower() for each in starting)
            if not starting or (
                found_at and not is_named and time.monotonic() - found_at > SECONDS_FOR_STRAGGLERS
            ):
                break
            context.cancel.sleep(0.05)
        notes = [each.failure for each in self.connections if each.failure]
        notes += [f"{each.name} is still starting." for each in starting]
        if not best:
            names = shorten(
                ", ".join(tool.spec.name for tool in self.tools() if is_open(tool)), context.output_limit // 2
            )
            return ToolOutput("\n".join([f"Nothing matches. Search for one of: {names or 'none'}", *notes]))
        kept: list[Section] = []
        room = context.output_limit
        for tool in best[:SEARCH_RESULTS]:
            text = _described(tool.spec)
            room -= len(text)
            if room > 0 or not kept:
                kept.append(Section(f"tool {tool.spec.name}", text))
        others = shorten(", ".join(tool.spec.name for tool in best[len(kept) :]), 300)
        lines = [f"Call these with {CALL}."]
        if others:
            lines.append(f"Also matching: {others}")
        return ToolOutput("\n".join([*lines, *notes]), kept=tuple(kept))


def _visible(output: ToolOutput, context: ToolContext) -> ToolOutput:
    if output.images and not context.vision:
        return replace(
            output, text=f"{output.text}\n[It returned an image, which this model cannot see.]", images=()
        )
    return output


def _ranked(query: str, tools: Sequence[Tool]) -> list[Tool]:
    if exact := [tool for tool in tools if tool.spec.name in re.split(r"[\s,:]+", query)]:
        return exact
    return [tools[at] for at in ranked(query, [(tool.spec.name, tool.spec.description) for tool in tools])]
