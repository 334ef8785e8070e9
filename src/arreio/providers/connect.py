"""From the user's choices, or none, to a provider that is ready for a prompt."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial

from msgspec.structs import replace

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.providers.access import START_IT, has_key, reach
from arreio.providers.embedded import store
from arreio.providers.faults import Loading, NoSuchModel
from arreio.providers.http import Server
from arreio.providers.identify import PREFERRED_MODEL, Identified
from arreio.providers.presets import find_preset, preset_names, shipped
from arreio.providers.retry import once_loaded
from arreio.providers.wire import Credentials, ModelOptions, Provider, Target

EMBEDDED = "embedded"


def connect(target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> Provider:
    """A hosted API is contacted only when the user names it. A key in the environment is not enough."""
    # Connecting cannot be woken, so it happens where it can be abandoned.
    return ThreadTask(_Connecting(target, options, emit, cancel).connect).result(cancel)


def split_provider(model: str | None, names: Sequence[str]) -> tuple[str, str, str]:
    """A provider's name, the `/` or `::` after it, and the rest. All empty if there is no such prefix."""
    for separator in ("::", "/"):
        prefix, found, rest = (model or "").partition(separator)
        is_known = prefix.lower() in names or (prefix.lower(), found) == (EMBEDDED, "::")
        if found and rest and is_known:
            return prefix.lower(), separator, rest
    return "", "", ""


class _Connecting:
    """`PROVIDER/NAME` may also be a server's own name for a model, or a hub repository. Those come first."""

    def __init__(self, target: Target, options: ModelOptions, emit: Emit, cancel: Cancel) -> None:
        self._target = target
        self._options = options
        self._emit = emit
        self._cancel = cancel
        self._named = target.provider or ("openai" if target.base_url else None)
        self._names = preset_names(target.presets)
        self._prefix, self._separator, self._rest = split_provider(options.model, self._names)

    def connect(self) -> Provider:
        if self._separator == "::":
            return self._by_prefix()
        if not self._named:
            return self._wherever_it_is()
        if self._prefix and self._named != EMBEDDED and not self._may_be_its_own_name():
            return self._by_prefix()
        try:
            provider = self._open(self._named, self._options)
        except NoSuchModel:
            if self._prefix and (self._prefix == self._named or self._can_be_used()):
                return self._by_prefix()
            raise
        info = provider.info
        if (
            self._prefix
            and self._named != EMBEDDED
            and info.alternatives
            and info.name not in info.alternatives
        ):
            # llama.cpp answers to any name, so only a later choice is sure to mean another model.
            if info.is_local and info.name != self._target.first_model and self._can_be_used():
                provider.close()
                return self._by_prefix()
            other = f"For the provider of that name, write {self._prefix}::{self._rest}."
            self._emit(Notice(f"{info.address} does not list {info.name}, but is asked for it. {other}"))
        return provider

    def _may_be_its_own_name(self) -> bool:
        target, named = self._target, self._named or ""
        if self._prefix not in shipped():
            return False
        if self._prefix == named and named not in ("openai", "responses", "anthropic", "ollama"):
            return False
        return bool(target.base_url) or named not in shipped() or find_preset(named, {}).names_makers

    def _wherever_it_is(self) -> Provider:
        model = self._options.model
        if found := _discover(self._target.discovery_ports, model, self._emit, self._cancel):
            return found.open(self._options, self._emit)
        is_for_the_hub = bool(model and store.is_hub_name(model))
        if model and self._prefix and not store.is_local_model(model) and not store.find(model):
            if not is_for_the_hub or self._can_be_used():
                return self._by_prefix()
            if not self._is_a_repository():
                return self._from_the_hub_instead()
        if model and not (is_for_the_hub or store.is_local_model(model)):
            raise ArreioError(
                f"No running local server has the model {model!r}. Start its server, name its "
                "--provider, or give a hub repository, a GGUF file or a safetensors folder."
            )
        return self._open(EMBEDDED, self._options)

    def _can_be_used(self) -> bool:
        preset, given = find_preset(self._prefix, self._target.presets), self._credentials(self._prefix)
        is_ready = not preset.is_hosted or has_key(preset) or bool(given.key or given.key_command)
        return is_ready and not self._is_a_repository()

    def _is_a_repository(self) -> bool:
        patterns = ("*gguf*", *find_preset(self._prefix, self._target.presets).hub_names)
        is_hosted = find_preset(self._prefix, self._target.presets).is_hosted
        return is_hosted and any(fnmatchcase(self._rest.lower(), each) for each in patterns)

    def _from_the_hub_instead(self) -> Provider:
        try:
            return self._open(EMBEDDED, self._options)
        except ArreioError as error:
            variable = find_preset(self._prefix, self._target.presets).key_variable
            needs = f"The provider {self._prefix} needs a key. Set {variable}."
            raise ArreioError(f"{needs} If you meant a hub repository: {error}") from error

    def _by_prefix(self) -> Provider:
        provider = self._open(self._prefix, replace(self._options, model=self._rest))
        others = tuple(f"{self._prefix}{self._separator}{each}" for each in provider.info.alternatives)
        provider.info = replace(provider.info, alternatives=others)
        return provider

    def _credentials(self, name: str) -> Credentials:
        first, separator, _ = split_provider(self._target.first_model, self._names)
        owner = first if separator == "::" and not self._named else self._named or first
        return self._target.credentials if name == owner else Credentials()

    def _open(self, name: str, options: ModelOptions) -> Provider:
        target, emit, cancel = self._target, self._emit, self._cancel
        if name == EMBEDDED:
            from arreio.providers.embedded.provider import open_embedded

            return open_embedded(target, options, emit, cancel)
        base_url = target.base_url if name == self._named else None
        access = reach(name, base_url, target.presets, self._credentials(name), emit)
        try:
            if access.preset.protocol == "anthropic":
                from arreio.providers.anthropic import Anthropic

                return Anthropic(access, options, emit)
            found = once_loaded(partial(Identified, access.server, name, access.preset), emit, cancel)
            return once_loaded(partial(found.open, options, emit), emit, cancel)
        except ArreioError:
            access.server.close()
            raise


def _discover(ports: Sequence[int], model: str | None, emit: Emit, cancel: Cancel) -> Identified | None:
    """The first loopback server that has the model. Whatever holds these ports never gets a key."""
    if model and store.is_local_model(model):
        return None
    return once_loaded(partial(_best_server, ports, model, cancel), emit, cancel)


def _best_server(ports: Sequence[int], model: str | None, cancel: Cancel) -> Identified | None:
    probes = [ThreadTask(partial(_identify_port, port)) for port in ports]
    answers = [probe.result(cancel) for probe in probes]
    servers = [each for each in answers if isinstance(each, Identified)]
    best = next((found for found in servers if found.has(model or PREFERRED_MODEL)), None)
    if best is None and not model:
        best = next((found for found in servers if found.usable_models()), None)
    for found in servers:
        if found is not best:
            found.server.close()
    if best is None and (loading := next((each for each in answers if isinstance(each, Loading)), None)):
        raise loading
    return best


def _identify_port(port: int) -> Identified | ArreioError:
    server = Server(f"http://127.0.0.1:{port}", {}, START_IT)
    try:
        return Identified(server)
    except ArreioError as error:
        server.close()
        return error
