"""Reaching a server that the user named: its address, and the key and headers that only it may get."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.providers.http import Server, normal_url
from arreio.providers.presets import ANY_SERVER, Preset, find_preset, shipped
from arreio.providers.wire import Credentials

OLLAMA_PORT = 11434
KEY_COMMAND_SECONDS = 60
START_IT = "Start the server, or correct the address (--base-url, OPENAI_BASE_URL)."
_REMEDIES = {
    "ollama": "Start it with `ollama serve`, or correct the address (--base-url, OLLAMA_HOST).",
    "anthropic": "Check the network and --base-url.",
}
_PROTOCOL_NAMES = ("openai", "responses", "anthropic", "ollama")
"""These also stand for any server that speaks so, and their key goes to whichever the user names."""
_printed_keys: dict[str, str] = {}


class Access(Struct, frozen=True):
    """A server, and the preset that describes it."""

    name: str
    preset: Preset
    server: Server


def reach(
    name: str, base_url: str | None, own: Mapping[str, JsonObject], given: Credentials, emit: Emit
) -> Access:
    preset = find_preset(name, own)
    url = normal_url(base_url or preset.base_url, OLLAMA_PORT if preset.protocol == "ollama" else None)
    variables, is_moved = [preset.key_variable], bool(base_url) and not _is_home_of(url, preset)
    if is_moved and name in _PROTOCOL_NAMES:
        preset = _described(url, preset, own)
        variables.insert(0, preset.key_variable)
    elif is_moved:
        if preset.is_hosted or name in own:
            if not (given.key or given.key_command) and (preset.key_command or _key_in(variables)):
                home = _home(preset).netloc.rpartition("@")[2]
                emit(
                    Notice(
                        f"The key of {name} goes only to {home}. To move it, set providers.{name}.baseUrl."
                    )
                )
            variables = []
        preset = replace(preset, key_command="", headers={})
    command = "" if given.key else given.key_command or preset.key_command
    key = given.key or (_printed_key(command) if command else _key_in(variables))
    if preset.is_hosted and not key and not base_url:
        elsewhere = ", or give --base-url for a local server" if preset.is_hosted and name == "openai" else ""
        raise ArreioError(f"The provider {name} needs a key. Set {preset.key_variable or 'one'}{elsewhere}.")
    extra = {
        key.lower(): os.path.expandvars(each) for key, each in {**preset.headers, **given.headers}.items()
    }
    headers = partial(_headers, preset, extra)
    remedy = _REMEDIES.get(preset.protocol, _REMEDIES["anthropic"] if preset.is_hosted else START_IT)
    server = Server(url, headers(key), remedy, is_far=preset.is_hosted)
    source = "that the key command prints" if command else f"in {' or '.join(dict.fromkeys(variables))}"
    server.key_remedy = f"Check the key {source}." if command or any(variables) else "Give it a key."
    if command:
        server.renew_headers = lambda: headers(_printed_key(command, is_stale=True))
    return Access(name, preset, server)


def has_key(preset: Preset) -> bool:
    return bool(preset.key_command or _key_in([preset.key_variable]))


def _home(preset: Preset) -> SplitResult:
    """Checking an https address would load the HTTP library, which a local server does not need."""
    return urlsplit(
        preset.base_url if preset.base_url.startswith("https://") else normal_url(preset.base_url)
    )


def _is_home_of(url: str, preset: Preset) -> bool:
    one, other = urlsplit(url), _home(preset)
    return (one.scheme, one.netloc.lower()) == (other.scheme, other.netloc.lower())


def _described(url: str, general: Preset, own: Mapping[str, JsonObject]) -> Preset:
    """By the hosted provider whose address it is, or as any server of that protocol."""
    if general.protocol != "anthropic":
        for preset in (find_preset(each, {}) for each in shipped() if url.startswith("https://")):
            is_alike = preset.protocol in ("ollama", general.protocol.replace("responses", "openai"))
            if preset.is_hosted and is_alike and _is_home_of(url, preset):
                return replace(preset, protocol="responses") if general.protocol == "responses" else preset
    if general.protocol in ("anthropic", "ollama"):
        return replace(general, is_hosted=False, key_command="", headers={})
    return replace(find_preset(ANY_SERVER, own), protocol=general.protocol)


def _key_in(variables: list[str]) -> str:
    return next(filter(None, (os.environ.get(each, "").strip() for each in variables)), "")


def _headers(preset: Preset, extra: Mapping[str, str], key: str) -> dict[str, str]:
    if preset.protocol == "anthropic":
        return {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {}), **extra}
    return {**({"authorization": f"Bearer {key}"} if key else {}), **extra}


def _printed_key(command: str, is_stale: bool = False) -> str:
    """Asked for once, since a password manager may ask the user each time."""
    if command in _printed_keys and not is_stale:
        return _printed_keys[command]
    cause = f"took over {KEY_COMMAND_SECONDS} s"
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            command,
            shell=True,
            cwd=os.path.expanduser("~") if os.path.isdir(os.path.expanduser("~")) else "/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8-sig",
            errors="replace",
            timeout=KEY_COMMAND_SECONDS,
        )
        if not done.returncode and done.stdout.strip():
            _printed_keys[command] = done.stdout.strip().splitlines()[0].strip()
            return _printed_keys[command]
        cause = (
            f"exited {done.returncode}: {shorten(done.stderr, 200)}" if done.returncode else "printed nothing"
        )
    raise ArreioError(f"The key command {cause.rstrip(':. ')}. It must print the key, in the home folder.")
