"""Every setting, with its type, default and meaning. docs/reference.py makes the manual's table of them."""

import json
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from arreio.core.messages import JsonObject, ToolMode
from arreio.core.model import PermissionMode
from arreio.core.money import Price
from arreio.core.quirks import Effort
from arreio.providers.presets import HeaderName

Positive = Annotated[int, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Ports = Annotated[tuple[Annotated[int, Meta(gt=0, lt=65536)], ...], Meta(max_length=64)]
PlainText = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
ProviderName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.-]*\Z")]
VariableName = Annotated[str, Meta(pattern=r"^[^\x00=]+$")]


class StatusCommand(Struct, frozen=True):
    """The setting `statusLine`."""

    command: PlainText = ""


class Settings(Struct, frozen=True, rename="camel"):
    """The value in force for each key, once every layer is merged."""

    provider: str | None = None
    """A [preset](providers.md), or `embedded`. If it is not set, a server is
    [found](models.md#which-server-is-used)."""
    base_url: str | None = None
    """The server's address. It applies only with the provider named beside it, or with `openai` if none
    is."""
    model: str | None = None
    """The model's name."""
    providers: dict[ProviderName, JsonObject] = {}
    """[Your own presets](providers.md#your-own-presets)."""
    api_key_command: PlainText | None = None
    """A command that [prints the provider's key](providers.md#keys)."""
    extra_headers: dict[HeaderName, str] = {}
    """More headers for the provider's requests."""
    extra_body: JsonObject = {}
    """Fields to merge into every request. `null` takes one out."""
    prices: dict[str, Price] = {}
    """[Dollars for a million tokens](providers.md#cost), by model."""
    max_cost: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """The dollars that one run may spend."""
    vision: bool | None = None
    """Whether the model can see images, whatever the server says."""
    context_window: Annotated[int, Meta(ge=512, le=100_000_000)] | None = None
    """The size of the window in tokens, at least 512."""
    tool_mode: ToolMode | None = None
    """[How tools are called](tool-calling.md)."""
    profile: str | dict[str, Any] | None = None
    """A [profile](profiles.md)'s name, or fields that override the chosen one."""
    max_turns: Positive | None = None
    """The most replies that the model may give to one request."""
    max_output_tokens: Positive | None = None
    """The most tokens in one reply. If it is not set, it [follows the window](models.md#the-window)."""
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    """Sampling temperature, from 0 to 2."""
    top_p: Share | None = None
    """Nucleus sampling, from 0 to 1."""
    top_k: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    """Top-k sampling. Like the next five, it is not sent to a preset that refuses it."""
    min_p: Share | None = None
    """Min-p sampling, from 0 to 1."""
    seed: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    """The seed for sampling."""
    presence_penalty: Penalty | None = None
    """From -2 to 2."""
    frequency_penalty: Penalty | None = None
    """From -2 to 2."""
    repeat_penalty: Annotated[float, Meta(gt=0, le=10)] | None = None
    """Above 0, where 1 is no penalty."""
    thinking: bool | None = None
    """Whether the model thinks before it answers."""
    effort: Effort | Literal["off"] | None = None
    """[How hard the model thinks](models.md#thinking-and-sampling)."""
    thinking_budget: Annotated[int, Meta(gt=0, le=10_000_000)] | None = None
    """The most tokens of thinking in one step."""
    slots: Annotated[int, Meta(ge=1, le=64)] | None = None
    """How many [subagents](context.md#subagents) run at once."""
    system_prompt: str | None = None
    """Replaces Arreio's system prompt."""
    append_system_prompt: str | None = None
    """Is added to the system prompt."""
    discovery_ports: Ports = (11434, 9931, 8080, 1234, 8000)
    """Loopback ports to try. `[]` turns discovery off."""
    embedded_idle_seconds: Annotated[float, Meta(gt=0)] = 600
    """How long the embedded server stays up after its last request."""
    embedded_engine: Literal["auto", "built-in", "llama-server"] = "auto"
    """[Which llama.cpp](embedded.md#gpus) the embedded server runs."""
    embedded_cache_gb: Annotated[float, Meta(ge=0, le=10_000)] = 4
    """The most that [saved prompts](embedded.md#saved-prompts) take. 0 saves none."""
    warm_start: bool = True
    """[Warm a local server's cache](terminal.md#warm-start) while you type."""
    sandbox: Annotated[str, Meta(pattern=r"^(on|off|docker:\w[\w.:/@-]*)$")] = "on"
    """`on`, `off` or `docker:IMAGE`. Or [Claude Code's object](claude-code.md#the-sandbox-object)."""
    allow_network: bool = False
    """Let commands use the host's network."""
    allow_test_changes: bool = False
    """Let the model change the tests that [`--until`](until.md#the-tests-are-guarded) runs."""
    env: dict[VariableName, PlainText | int | float | bool] = {}
    """Variables for commands, hooks and MCP servers."""
    hooks: dict[str, Any] = {}
    """[Hooks](hooks.md)."""
    disable_all_hooks: bool = False
    """Turn off all but managed hooks."""
    claude_md_excludes: tuple[str, ...] = ()
    """Globs of instruction files to leave out."""
    auto_memory_enabled: bool = True
    """Use [memory](context.md#memory)."""
    auto_memory_directory: PlainText | None = None
    """Where Claude Code's notes are read from, if not in its usual place."""
    disabled_mcpjson_servers: tuple[str, ...] = ()
    """The project's MCP servers to leave out."""
    disabled_mcp_servers: tuple[str, ...] = ()
    """Any MCP servers to leave out."""
    enabled_plugins: dict[str, bool | list[str]] = {}
    """`true` or `false`, by [`PLUGIN@MARKETPLACE`](plugins.md#which-plugins-load)."""
    plugin_configs: JsonObject = {}
    """[Plugins' options](plugins.md#variables)."""
    extra_known_marketplaces: JsonObject = {}
    """Where Claude Code's marketplaces are. Only those in a folder are read, and nothing is fetched."""
    skill_overrides: dict[str, str] = {}
    """`off`, `name-only` or `user-invocable-only`, by a skill's name."""
    agent: str | None = None
    """The [subagent](context.md#subagents) that the main agent plays."""
    output_style: str | None = None
    """An [output style](context.md#output-styles)."""
    language: PlainText | None = None
    """The language of the answers, in place of the request's."""
    lsp_servers: JsonObject = {}
    """[Language servers](language-servers.md#which-servers) by name, beside those that are installed."""
    status_line: StatusCommand | None = None
    """A `command` whose output is shown above the status line. It gets the model, folder, cost and window as
    JSON, and has 5 s and three lines."""
    # In a file, these stand inside "permissions".
    default_mode: PermissionMode = "auto"
    """The [permission mode](permissions.md#modes)."""
    allow: tuple[str, ...] = ()
    """[Rules](permissions.md#rules) for calls that need no approval."""
    ask: tuple[str, ...] = ()
    """Rules for calls that always ask."""
    deny: tuple[str, ...] = ()
    """Rules for calls that never run."""
    additional_directories: tuple[PlainText, ...] = ()
    """More writable folders."""
    disable_bypass_permissions_mode: Literal["disable"] | bool = False
    """`"disable"` makes the mode `bypassPermissions` an error."""

    @property
    def sampling(self) -> JsonObject:
        """By the names that servers use. The temperature travels apart, since a tool mode has a default."""
        names = ("top_p", "top_k", "min_p", "seed", "presence_penalty", "frequency_penalty", "repeat_penalty")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def wants_thinking(self) -> bool | None:
        if self.effort:
            return self.effort != "off"
        return True if self.thinking_budget and self.thinking is None else self.thinking

    @property
    def variables(self) -> dict[str, str]:
        return {name: each if isinstance(each, str) else json.dumps(each) for name, each in self.env.items()}


KEYS = {field.name: field.encode_name for field in msgspec.structs.fields(Settings)}
"""From each field's name to its key in a file."""
