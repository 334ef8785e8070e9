"""Finding out what kind of server an address is, and what its model can do. No prompt is sent."""

from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice
from arreio.core.model import HOSTED_SLOTS, ModelInfo, billions
from arreio.providers.http import Server
from arreio.providers.ollama import Listing, open_ollama, same_model
from arreio.providers.openai import OpenAIChat, Quirks
from arreio.providers.wire import ModelOptions, Provider

PREFERRED_MODEL = "qwen3.5:9b"
OPENAI_URL = "https://api.openai.com/v1"
ASSUMED_WINDOW = 8192
START_IT = "Start the server, or correct the address (--base-url, OPENAI_BASE_URL)."


class _Hosted(Struct, frozen=True):
    """What is known of a hosted API without asking it."""

    quirks: Quirks
    assumed_window: int


_HOSTED = {
    "api.openai.com": _Hosted(Quirks(limit_field="max_completion_tokens"), 128_000),
    "openrouter.ai": _Hosted(Quirks(), 128_000),
}
_LLAMA_CPP = Quirks(needs_reply_limit=True, has_thinking_switch=True, can_tokenize=True)
_LM_STUDIO = Quirks(needs_reply_limit=True)
_VLLM = Quirks(has_thinking_switch=True)


class _Generation(Struct):
    """The settings of one llama.cpp slot."""

    n_ctx: int = 0


class _Props(Struct):
    """The answer of llama.cpp's `/props`."""

    default_generation_settings: _Generation
    chat_template: str | None = None
    chat_template_caps: dict[str, object] = {}
    modalities: dict[str, object] = {}
    total_slots: int = 1


class _Architecture(Struct):
    """What OpenRouter says that a model takes in."""

    input_modalities: list[str] | None = None


class _Model(Struct):
    """One model in `/v1/models`, with the fields that llama.cpp, vLLM and OpenRouter add."""

    id: str
    max_model_len: int | None = None
    context_length: int | None = None
    supported_parameters: list[str] | None = None
    architecture: _Architecture | None = None
    meta: dict[str, object] | None = None


class _Models(Struct):
    """The answer of `/v1/models`."""

    data: list[_Model]


class _StudioConfig(Struct):
    """How LM Studio loaded a model."""

    context_length: int | None = None


class _StudioInstance(Struct):
    """One loaded copy of an LM Studio model."""

    id: str = ""
    config: _StudioConfig | None = None


class _StudioModel(Struct):
    """One model that LM Studio has."""

    key: str = ""
    loaded_instances: list[_StudioInstance] = []
    capabilities: dict[str, object] | None = None


class _StudioModels(Struct):
    """The answer of LM Studio's `/api/v1/models`."""

    models: list[_StudioModel]


class Identified:
    """A server that answered. `models` is `None` unless it proved to be a model server."""

    def __init__(self, server: Server, expected: Literal["ollama", "any"] = "any") -> None:
        self.server = server
        self._root = server.url.removesuffix("/v1")
        self._base = server.url if urlsplit(server.url).path else f"{server.url}/v1"
        self._hosted = _HOSTED.get(server.host)
        self._props: _Props | None = None
        self._described: dict[str, _Model] = {}
        self._studio: list[_StudioModel] = []
        self._relayed: set[str] = set()
        self.is_ollama = False
        self.models: list[str] | None = None
        # llama.cpp goes first, because some of its versions imitate Ollama's model list.
        if expected == "any" and not self._hosted:
            self._props = server.probe(f"{self._root}/props", _Props)
        if not self._props and not self._hosted:
            self._look_for_ollama()
        if expected == "any" and not self.is_ollama:
            self._look_for_openai()

    def has(self, model: str) -> bool:
        return any(same_model(model, name) for name in self.models or ())

    def usable_models(self) -> list[str]:
        """Local chat models, best guess first."""
        loaded = {model.key for model in self._studio if model.loaded_instances}
        names = [n for n in self.models or () if n not in self._relayed and "embed" not in n.lower()]
        return sorted(names, key=lambda name: (not same_model(name, PREFERRED_MODEL), name not in loaded))

    def open(self, options: ModelOptions, emit: Emit) -> Provider:
        provider = self._open(options, emit)
        # Only a server known to run the model itself: an unknown one may relay to a paid API.
        runs_it = (
            self.is_ollama
            or bool(self._props or self._studio)
            or any(each.max_model_len for each in self._described.values())
        )
        is_local = runs_it and not any(same_model(provider.info.name, name) for name in self._relayed)
        provider.info = replace(provider.info, is_local=is_local, alternatives=tuple(self.usable_models()))
        return provider

    def _open(self, options: ModelOptions, emit: Emit) -> Provider:
        if self.is_ollama:
            if options.model and not self.has(options.model):
                raise ArreioError(
                    f"Ollama at {self.server.address} has no model {options.model!r} "
                    f"(it has: {', '.join(self.usable_models()[:8]) or 'none'}). "
                    f"Choose one with --model, or run: ollama pull {options.model}"
                )
            models = [options.model] if options.model else self.usable_models()
            return open_ollama(self.server, self._root, models, options)
        reported, quirks = self._describe(options.model or self._default_model())
        windows = [size for size in (options.context_window, reported.window) if size]
        window = min(windows, default=self._hosted.assumed_window if self._hosted else ASSUMED_WINDOW)
        if not windows:
            emit(Notice(f"The server reports no window. Assuming {window} tokens; set --context-window."))
        elif window < (options.context_window or 0):
            emit(Notice(f"The server's window is {window} tokens, so --context-window cannot be larger."))
        return OpenAIChat(self.server, self._base, replace(reported, window=window), quirks, options)

    def _look_for_ollama(self) -> None:
        if listing := self.server.probe(f"{self._root}/api/tags", Listing):
            self.is_ollama = True
            self.models = [model.name for model in listing.models or ()]
            self._relayed = {model.name for model in listing.models or () if model.remote_host}

    def _look_for_openai(self) -> None:
        listing = self.server.probe(f"{self._base}/models", _Models)
        if listing:
            self._described = {model.id: model for model in listing.data}
            self.models = list(self._described)
        elif self._props:
            self.models = ["default"]
        has_window = any(model.max_model_len or model.context_length for model in self._described.values())
        if listing and not (has_window or self._props or self._hosted):
            studio = self.server.probe(f"{self._root}/api/v1/models", _StudioModels)
            self._studio = studio.models if studio else []

    def _default_model(self) -> str:
        if self._hosted:
            raise ArreioError(f"Name a model for {self.server.address} with --model or ARREIO_MODEL.")
        if self.models is None:  # Ask again, this time to pass on why it refuses.
            try:
                self.server.ask(f"{self._base}/models", _Models)
            except ArreioError as error:
                raise ArreioError(f"Cannot list the models. {error}") from error
        if not (models := self.usable_models()):
            raise ArreioError(
                f"{self.server.address} lists no chat model. Load one, or name it with --model."
            )
        return models[0]

    def _describe(self, name: str) -> tuple[ModelInfo, Quirks]:
        """What the server reports. A window of 0 means that it does not say."""
        if self._props:
            served = self._described.get(name) or next(iter(self._described.values()), _Model(name))
            return _describe_llama_cpp(name, self._props, served.meta or {}), _LLAMA_CPP
        for each in self._studio:
            if name in (each.key, *(instance.id for instance in each.loaded_instances)):
                sizes = [one.config.context_length or 0 for one in each.loaded_instances if one.config]
                able = each.capabilities or {}
                tools, vision = bool(able.get("trained_for_tool_use")), bool(able.get("vision"))
                return ModelInfo("openai", name, min(sizes, default=0), tools, True, vision), _LM_STUDIO
        model = self._described.get(name, _Model(name))
        parameters = model.supported_parameters
        inputs = (model.architecture or _Architecture()).input_modalities
        info = ModelInfo(
            "openai",
            name,
            model.max_model_len or model.context_length or 0,
            native_tools=parameters is None or "tools" in parameters,
            enforces_schema=bool(model.max_model_len) or "structured_outputs" in (parameters or ()),
            vision=inputs is None or "image" in inputs,
            slots=HOSTED_SLOTS if self._hosted or model.max_model_len else 1,
        )
        if self._hosted:
            return info, self._hosted.quirks
        return info, _VLLM if model.max_model_len else Quirks()


def _describe_llama_cpp(name: str, props: _Props, meta: dict[str, object]) -> ModelInfo:
    template, able = props.chat_template, props.chat_template_caps
    # A template drops in silence what it does not render. Without the tools, the model cannot call them.
    # Without its own calls, as in SmolLM3's, it sees results that answer nothing.
    shows_tools = able.get("supports_tools", template is None or "tools" in template)
    shows_calls = able.get("supports_tool_calls", template is None or "tool_calls" in template)
    return ModelInfo(
        "openai",
        name,
        props.default_generation_settings.n_ctx,
        native_tools=bool(shows_tools and shows_calls),
        enforces_schema=True,
        vision=bool(props.modalities.get("vision")),
        slots=max(props.total_slots, 1),
        can_skip_thinking="enable_thinking" in (template or ""),
        billions=billions(meta.get("n_params")),
        continues_replies=True,
    )
