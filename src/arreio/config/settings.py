"""Every setting, with its type and default. docs/settings.md describes them."""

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
    base_url: str | None = None
    model: str | None = None
    providers: dict[ProviderName, JsonObject] = {}
    api_key_command: PlainText | None = None
    extra_headers: dict[HeaderName, str] = {}
    extra_body: JsonObject = {}
    prices: dict[str, Price] = {}
    max_cost: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    vision: bool | None = None
    context_window: Annotated[int, Meta(ge=512, le=100_000_000)] | None = None
    tool_mode: ToolMode | None = None
    profile: str | dict[str, Any] | None = None
    max_turns: Positive | None = None
    max_output_tokens: Positive | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Share | None = None
    top_k: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    min_p: Share | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    repeat_penalty: Annotated[float, Meta(gt=0, le=10)] | None = None
    thinking: bool | None = None
    effort: Effort | Literal["off"] | None = None
    thinking_budget: Annotated[int, Meta(gt=0, le=10_000_000)] | None = None
    slots: Annotated[int, Meta(ge=1, le=64)] | None = None
    system_prompt: str | None = None
    append_system_prompt: str | None = None
    discovery_ports: Ports = (11434, 9931, 8080, 1234, 8000)
    embedded_idle_seconds: Annotated[float, Meta(gt=0)] = 600
    embedded_engine: Literal["auto", "built-in", "llama-server"] = "auto"
    embedded_cache_gb: Annotated[float, Meta(ge=0, le=10_000)] = 4
    warm_start: bool = True
    sandbox: Annotated[str, Meta(pattern=r"^(on|off|docker:\w[\w.:/@-]*)$")] = "on"
    allow_network: bool = False
    allow_test_changes: bool = False
    env: dict[VariableName, PlainText | int | float | bool] = {}
    hooks: dict[str, Any] = {}
    disable_all_hooks: bool = False
    claude_md_excludes: tuple[str, ...] = ()
    auto_memory_enabled: bool = True
    auto_memory_directory: PlainText | None = None
    disabled_mcpjson_servers: tuple[str, ...] = ()
    disabled_mcp_servers: tuple[str, ...] = ()
    enabled_plugins: dict[str, bool | list[str]] = {}
    plugin_configs: JsonObject = {}
    extra_known_marketplaces: JsonObject = {}
    skill_overrides: dict[str, str] = {}
    agent: str | None = None
    output_style: str | None = None
    language: PlainText | None = None
    lsp_servers: JsonObject = {}
    status_line: StatusCommand | None = None
    # In a file, these stand inside "permissions".
    default_mode: PermissionMode = "auto"
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    additional_directories: tuple[PlainText, ...] = ()
    disable_bypass_permissions_mode: Literal["disable"] | bool = False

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
