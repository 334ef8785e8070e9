"""Finding out what kind of server an address is, and what its model can do. No prompt is sent."""

from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.messages import JsonObject
from arreio.core.model import ModelInfo
from arreio.providers import listings, ollama
from arreio.providers.compatible import CompatibleModel
from arreio.providers.faults import NoSuchModel
from arreio.providers.http import Server
from arreio.providers.listings import ListedModel, ModelListing, Props, StudioModel, StudioModels
from arreio.providers.ollama import same_model
from arreio.providers.presets import ANY_SERVER, Preset, find_preset
from arreio.providers.retry import LOADING_SECONDS
from arreio.providers.settling import settled
from arreio.providers.wire import ModelOptions, Provider

PREFERRED_MODEL = "qwen3.5:9b"
_SMALL_IMAGE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAD0lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC"
)


class Identified:
    """A server that answered. `models` is `None` unless it proved to be a model server."""

    def __init__(self, server: Server, name: str = "openai", preset: Preset | None = None) -> None:
        self.server = server
        self._name = name
        self._preset = preset = preset or find_preset(ANY_SERVER, {})
        self._root = server.url.removesuffix("/v1")
        self._base = server.url if urlsplit(server.url).path else f"{server.url}/v1"
        self._props: Props | None = None
        self._described: dict[str, ListedModel] = {}
        self._studio: list[StudioModel] = []
        self._relayed: set[str] = set()
        self.is_ollama = False
        self.models: list[str] | None = None
        if preset.protocol == "ollama":
            self._look_for_ollama()
            if not self.is_ollama:
                raise ArreioError(f"{server.address} is not an Ollama. Try --provider openai.")
            return
        # llama.cpp goes first, because some of its versions imitate Ollama's model list.
        if not preset.is_hosted and not self._look_for_llama_cpp() and preset.protocol == "openai":
            self._look_for_ollama()
        if not self.is_ollama:
            self._look_for_openai()

    def has(self, model: str) -> bool:
        return any(same_model(model, name) for name in self.models or ())

    def usable_models(self) -> list[str]:
        """Local chat models, best guess first."""
        loaded = {model.key for model in self._studio if model.loaded_instances}
        loaded |= {model.id for model in self._described.values() if model.is_loaded}
        names = [n for n in self.models or () if n not in self._relayed and "embed" not in n.lower()]
        preferred = sorted(names, key=lambda name: not same_model(name, PREFERRED_MODEL))
        return sorted(preferred, key=lambda name: name not in loaded)

    def open(self, options: ModelOptions, emit: Emit) -> Provider:
        provider = self._open_ollama(options, emit) if self.is_ollama else self._open(options, emit)
        # Only a server known to run the model itself: an unknown one may relay to a paid API.
        runs_it = (
            self.is_ollama
            or bool(self._props or self._studio)
            or any(each.max_model_len for each in self._described.values())
        )
        is_remote = self._preset.is_hosted or self._is_relayed(provider.info.name)
        provider.info = replace(
            provider.info, is_local=runs_it and not is_remote, alternatives=tuple(self.usable_models())
        )
        return provider

    def _is_relayed(self, model: str) -> bool:
        return any(same_model(model, name) for name in self._relayed)

    def _open_ollama(self, options: ModelOptions, emit: Emit) -> Provider:
        if options.model and not self.has(options.model):
            raise NoSuchModel(
                f"Ollama at {self.server.address} has no model {options.model!r} "
                f"(it has: {', '.join(self.usable_models()[:8]) or 'none'}). "
                f"Choose one with --model, or run: ollama pull {options.model}"
            )
        for name in [options.model] if options.model else self.usable_models():
            is_in_a_cloud = self._preset.is_hosted or self._is_relayed(name)
            model = ollama.Ollama(self.server, self._root, name, options, is_in_a_cloud)
            if model.can_chat:
                own_window = replace(options, context_window=None)
                quirks = self._quirks("ollama", name)
                model.info = settled(model.info, self.server.address, quirks, own_window, emit)
                return model
        raise ArreioError(f"Ollama at {self.server.address} has no chat model. Run: ollama pull qwen3.5:9b")

    def _open(self, options: ModelOptions, emit: Emit) -> Provider:
        name = options.model or self._default_model()
        if not self.has(name) and self.has(f"{self._name}/{name}"):  # Such as openrouter/auto.
            name = f"{self._name}/{name}"
        reported, kind, more = self._describe(name, options, emit)
        reported = replace(reported, provider=self._name)
        info = settled(reported, self.server.address, more | self._quirks(kind, name), options, emit)
        wants_responses = self._preset.protocol == "responses"
        return CompatibleModel(self.server, self._base, info, options, wants_responses)

    def _quirks(self, kind: str | None, model: str) -> JsonObject:
        """Those of its kind, where the preset is only a guess or the user's own."""
        if kind is None or self._preset.is_hosted:
            return self._preset.quirks_of(model)
        own = {} if self._preset.base_url == "" else self._preset.quirks_of(model)
        return find_preset(kind, {}).quirks_of(model) | own

    def _look_for_llama_cpp(self) -> bool:
        props = self.server.probe(f"{self._root}/props", Props)
        if props and (props.default_generation_settings or props.is_a_router):
            self._props = props
        return self._props is not None

    def _look_for_ollama(self) -> None:
        if listing := self.server.probe(f"{self._root}/api/tags", ollama.Listing):
            self.is_ollama = True
            self.models = [model.name for model in listing.models or ()]
            self._relayed = {model.name for model in listing.models or () if model.remote_host}

    def _look_for_openai(self) -> None:
        listing = self.server.probe(f"{self._base}/models", ModelListing)
        if listing:
            self._described = {model.id: model for model in listing.data}
            self.models = list(self._described)
        elif self._props:
            self.models = ["default"]
        has_window = any(model.window for model in self._described.values())
        if listing and not (has_window or self._props or self._preset.is_hosted):
            studio = self.server.probe(f"{self._root}/api/v1/models", StudioModels)
            self._studio = studio.models if studio else []

    def _default_model(self) -> str:
        if self._preset.is_hosted:
            raise ArreioError(f"Name a model for {self.server.address} with --model or ARREIO_MODEL.")
        if self.models is None:  # Ask again, this time to pass on why it refuses.
            try:
                self.server.ask(f"{self._base}/models", ModelListing)
            except ArreioError as error:
                raise ArreioError(f"Cannot list the models. {error}") from error
        if not (models := self.usable_models()):
            raise ArreioError(
                f"{self.server.address} lists no chat model. Load one, or name it with --model."
            )
        return models[0]

    def _describe(
        self, name: str, options: ModelOptions, emit: Emit
    ) -> tuple[ModelInfo, str | None, JsonObject]:
        """What the server reports, the preset of its kind, and any quirks that show in the report."""
        model = self._described.get(name, ListedModel(name))
        if self._props:
            props = self._props_of(model, emit) if self._props.is_a_router else self._props
            if not self._props.is_a_router:
                model = self._described.get(name) or next(iter(self._described.values()), model)
            info = listings.describe_llama_cpp(name, props, model.meta or {})
            return info, "llamacpp", {"strictRoles": props.needs_strict_roles}
        for each in self._studio:
            if name in (each.key, *(instance.id for instance in each.loaded_instances)):
                return listings.describe_studio(name, each), "lmstudio", {}
        info = listings.describe_listed(name, model, self._preset.is_hosted)
        if model.max_model_len:
            return replace(info, vision=options.vision is None and self._takes_images(name)), "vllm", {}
        is_like_openrouter = model.supported_parameters is not None and model.architecture is not None
        return info, "openrouter" if is_like_openrouter else None, {}

    def _props_of(self, model: ListedModel, emit: Emit) -> Props:
        """A router's own say nothing. Asked about a model, it loads it."""
        if self.has(model.id) and not model.is_loaded:
            emit(Notice(f"Loading {model.id} on {self.server.address}."))
        url = f"{self._root}/props?model={quote(model.id, safe='')}"
        props = self.server.ask(url, Props, patience=LOADING_SECONDS)
        if model.meta is None and (listing := self.server.probe(f"{self._base}/models", ModelListing)):
            model.meta = next((each.meta for each in listing.data if each.id == model.id), None)
        return props

    def _takes_images(self, name: str) -> bool:
        """vLLM does not say, but refuses to count an image's tokens for a model that cannot see."""
        content = [{"type": "image_url", "image_url": {"url": _SMALL_IMAGE}}]
        body = {"model": name, "messages": [{"role": "user", "content": content}]}
        try:
            return "count" in self.server.ask(f"{self._root}/tokenize", dict, body)
        except ArreioError:
            return False
