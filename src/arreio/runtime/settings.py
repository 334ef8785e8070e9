"""Settings: flags, then the environment, then the project's file, then the user's."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject, ToolMode
from arreio.core.model import ProviderName
from arreio.storage.folders import config_folder

MAX_FILE_BYTES = 1_000_000

Positive = Annotated[int, Meta(gt=0)]


class Settings(Struct, frozen=True, rename="camel"):
    provider: ProviderName | None = None
    base_url: str | None = None
    model: str | None = None
    context_window: Annotated[int, Meta(ge=512, le=100_000_000)] | None = None
    tool_mode: ToolMode | None = None
    max_turns: Positive | None = None
    max_output_tokens: Positive | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    thinking: bool | None = None
    discovery_ports: Annotated[tuple[Annotated[int, Meta(gt=0, lt=65536)], ...], Meta(max_length=64)] = (
        11434,
        9931,
        8080,
        1234,
        8000,
    )
    embedded_idle_seconds: Annotated[float, Meta(gt=0)] = 600


_KEYS = {field.name: field.encode_name for field in msgspec.structs.fields(Settings)}


def load_settings(project: Path, **chosen: object) -> tuple[Settings, list[str]]:
    """The settings, and warnings about them. `chosen` holds flags or arguments, by field name."""
    warnings: list[str] = []
    flags = _checked({_KEYS[name]: value for name, value in chosen.items()}, "Bad option")
    files = [
        _read_layer(folder / "settings.json", warnings) for folder in (project / ".arreio", config_folder())
    ]
    merged: JsonObject = {}
    layers = [flags, *_environment(flags), *files]
    for layer in reversed(layers):
        merged |= layer
    return msgspec.convert(merged | _server(layers), Settings, strict=False), warnings


def _environment(flags: JsonObject) -> list[JsonObject]:
    def get(variable: str) -> str:
        return os.environ.get(variable, "").strip()

    layers: list[JsonObject] = [{"model": get("ARREIO_MODEL")}] if get("ARREIO_MODEL") else []
    if get("OPENAI_BASE_URL"):
        layers.append({"provider": "openai", "baseUrl": get("OPENAI_BASE_URL")})
    if get("OLLAMA_HOST") and not os.path.exists(flags.get("model", "")):  # Ollama cannot run a file.
        layers.append({"provider": "ollama", "baseUrl": get("OLLAMA_HOST")})
    return layers


def _server(layers: list[JsonObject]) -> JsonObject:
    """A provider and its address go together, so that one's key never reaches another's server."""
    first = next((layer for layer in layers if "provider" in layer or "baseUrl" in layer), {})
    provider = first.get("provider")
    addresses = [
        layer["baseUrl"]
        for layer in layers
        if "baseUrl" in layer and (layer is first or layer.get("provider", "openai") == provider)
    ]
    return {"provider": provider, "baseUrl": next(iter(addresses), None)}


def _checked(layer: JsonObject, source: str) -> JsonObject:
    layer = {key: value.strip() if isinstance(value, str) else value for key, value in layer.items()}
    layer = {key: value for key, value in layer.items() if value not in (None, "")}
    for key in ("provider", "toolMode"):
        if isinstance(layer.get(key), str):
            layer[key] = layer[key].lower()
    try:
        msgspec.convert(layer, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise ArreioError(f"{source}: {str(error).replace('$.', '')}. See docs/settings.md.") from error
    return layer


def _read_layer(path: Path, warnings: list[str]) -> JsonObject:
    layer = {}
    by_spelling = {key.lower(): key for key in _KEYS.values()}
    for key, value in read_json_object(path).items():
        if known := by_spelling.get(key.strip().lower().replace("_", "").replace("-", "")):
            layer[known] = value
        elif key != "$schema":
            warnings.append(f"{path}: ignoring the unknown setting {key!r}.")
    return _checked(layer, str(path))


def read_json_object(path: Path) -> JsonObject:
    """A missing or blank file is an empty object."""
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ArreioError(f"{path} is over 1 MB, too large for settings.")
    content = path.read_bytes()
    try:
        value: Any = json.loads(content) if content.strip(b"\xef\xbb\xbf \t\r\n") else {}
    except json.JSONDecodeError as error:
        raise ArreioError(
            f"{path}, line {error.lineno}: {error.msg}. It must be JSON, without comments or trailing commas."
        ) from error
    except UnicodeDecodeError as error:
        raise ArreioError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except (RecursionError, ValueError) as error:
        raise ArreioError(f"{path} nests too deeply or holds a number that is too long.") from error
    if not isinstance(value, dict):
        raise ArreioError(f'{path} must hold a JSON object, such as {{"model": "qwen3.5:9b"}}.')
    return value
