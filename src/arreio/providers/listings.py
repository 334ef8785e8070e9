"""What OpenAI-compatible servers say about their models, each kind in its own words."""

from typing import Any

from msgspec import Struct

from arreio.core.model import HOSTED_SLOTS, ModelInfo, billions

LLAMA_CPP_TEMPERATURE = 0.8
"""Its default, where neither the GGUF nor a flag states one."""


class _Generation(Struct):
    """The settings of one llama.cpp slot."""

    n_ctx: int = 0
    params: dict[str, Any] | None = None


class Props(Struct):
    """The answer of llama.cpp's `/props`."""

    default_generation_settings: _Generation | None = None
    role: str = ""
    chat_template: str | None = None
    chat_template_caps: dict[str, object] = {}
    modalities: dict[str, object] = {}
    total_slots: int = 1

    @property
    def is_a_router(self) -> bool:
        return self.role == "router"

    @property
    def needs_strict_roles(self) -> bool:
        return "must alternate" in (self.chat_template or "")


class ListedModel(Struct):
    """One model in `/v1/models`, with the fields that each kind of server adds."""

    id: str
    max_model_len: int | None = None
    context_length: int | None = None
    context_window: Any = None
    max_context_length: Any = None
    supported_parameters: list[str] | None = None
    architecture: Any = None
    capabilities: Any = None
    meta: dict[str, object] | None = None
    status: Any = None

    @property
    def window(self) -> int:
        sizes = (self.max_model_len, self.context_length, self.context_window, self.max_context_length)
        return next((each for each in sizes if isinstance(each, int) and each > 0), 0)

    @property
    def is_loaded(self) -> bool:
        return _field(self.status, "value") in ("loaded", "sleeping", "loading")


class ModelListing(Struct):
    """The answer of `/v1/models`."""

    data: list[ListedModel]


class _StudioConfig(Struct):
    """How LM Studio loaded a model."""

    context_length: int | None = None


class _StudioInstance(Struct):
    """One loaded copy of an LM Studio model."""

    id: str = ""
    config: _StudioConfig | None = None


class StudioModel(Struct):
    """One model that LM Studio has."""

    key: str = ""
    loaded_instances: list[_StudioInstance] = []
    capabilities: dict[str, object] | None = None


class StudioModels(Struct):
    """The answer of LM Studio's `/api/v1/models`."""

    models: list[StudioModel]


def describe_llama_cpp(name: str, props: Props, meta: dict[str, object]) -> ModelInfo:
    """Here and below, a window of 0 means that the server does not say."""
    template, able = props.chat_template, props.chat_template_caps
    # A template drops in silence what it does not render. Without the tools, the model cannot call them.
    # Without its own calls, as in SmolLM3's, it sees results that answer nothing.
    shows_tools = able.get("supports_tools", template is None or "tools" in template)
    shows_calls = able.get("supports_tool_calls", template is None or "tool_calls" in template)
    settings = props.default_generation_settings or _Generation()
    temperature = _field(settings.params, "temperature")
    stated = round(temperature, 3) if isinstance(temperature, int | float) else None
    return ModelInfo(
        "openai",
        name,
        settings.n_ctx,
        native_tools=bool(shows_tools and shows_calls),
        enforces_schema=True,
        vision=bool(props.modalities.get("vision")),
        slots=max(props.total_slots, 1),
        can_skip_thinking="enable_thinking" in (template or ""),
        billions=billions(meta.get("n_params")),
        continues_replies=True,
        stated_temperature=None if stated == LLAMA_CPP_TEMPERATURE else stated,
    )


def describe_studio(name: str, model: StudioModel) -> ModelInfo:
    sizes = [one.config.context_length or 0 for one in model.loaded_instances if one.config]
    able = model.capabilities or {}
    tools, vision = bool(able.get("trained_for_tool_use")), bool(able.get("vision"))
    return ModelInfo("openai", name, min(sizes, default=0), tools, True, vision)


def describe_listed(name: str, model: ListedModel, is_hosted: bool) -> ModelInfo:
    parameters, inputs = model.supported_parameters, _field(model.architecture, "input_modalities")
    is_blind = _field(model.capabilities, "vision") is False or (inputs is not None and "image" not in inputs)
    return ModelInfo(
        "openai",
        name,
        model.window,
        native_tools=parameters is None or "tools" in parameters,
        enforces_schema=bool(model.max_model_len) or "structured_outputs" in (parameters or ()),
        vision=not is_blind,
        slots=HOSTED_SLOTS if is_hosted or model.max_model_len else 1,
    )


def _field(value: object, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None
