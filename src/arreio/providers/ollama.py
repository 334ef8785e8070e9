"""Ollama's native API. Its `/v1` cannot set the window and cuts long prompts in silence."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.core.errors import ContextOverflow
from arreio.core.events import Notice, TextDelta, ThinkingDelta
from arreio.core.messages import AssistantMessage, JsonObject, Message, ToolResult, Usage, UserMessage
from arreio.core.model import ModelInfo, billions
from arreio.providers.fields import with_quirks
from arreio.providers.history import in_strict_order
from arreio.providers.http import Server
from arreio.providers.wire import (
    Chunks,
    ModelOptions,
    RawCall,
    ReplyEnd,
    Request,
    function_tools,
    without_blanks,
)

DEFAULT_WINDOW = 32_768
"""Room for real work. A model's trained maximum often needs more memory than the machine has."""


class Listed(Struct):
    """One model in `/api/tags` or `/api/ps`."""

    name: str
    context_length: int | None = None
    remote_host: str | None = None
    """Set for a cloud model that Ollama only relays."""


class Listing(Struct):
    """The answer of `/api/tags` or `/api/ps`."""

    models: list[Listed] | None


class _Shown(Struct):
    """The answer of `/api/show`."""

    capabilities: list[str] | None = None
    parameters: str = ""
    model_info: dict[str, Any] | None = None


class _Function(Struct):
    """A call's tool and arguments."""

    name: str = ""
    arguments: msgspec.Raw = msgspec.Raw(b"{}")


class _Call(Struct):
    """One native call, which always arrives whole."""

    function: _Function
    id: str = ""


class _Message(Struct):
    """The part of a reply that one line carries."""

    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None


class _Line(Struct):
    """One line of a streamed reply."""

    message: _Message | None = None
    error: Any = None
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int = 0
    eval_count: int = 0


def same_model(one: str, other: str) -> bool:
    return one.lower().removesuffix(":latest") == other.lower().removesuffix(":latest")


class Ollama:
    """A model on an Ollama server."""

    protocol = "ollama"

    def __init__(
        self, server: Server, root: str, model: str, options: ModelOptions, is_in_a_cloud: bool
    ) -> None:
        self._server = server
        self._root = root
        self._options = options
        self._window_checked = False
        shown = server.ask(f"{root}/api/show", _Shown, {"model": model})
        self._capabilities = ["completion", "tools"] if shown.capabilities is None else shown.capabilities
        stated = re.search(r"^temperature\s+(\d+(\.\d+)?)", shown.parameters, re.MULTILINE)
        self.info = ModelInfo(
            "ollama",
            model,
            self._choose_window(model, shown, is_in_a_cloud),
            native_tools="tools" in self._capabilities,
            enforces_schema=True,
            vision="vision" in self._capabilities,
            can_skip_thinking="thinking" in self._capabilities,
            billions=billions((shown.model_info or {}).get("general.parameter_count")),
            continues_replies=True,
            stated_temperature=float(stated[1]) if stated else None,
        )

    @property
    def can_chat(self) -> bool:
        return "embedding" not in self._capabilities

    def stream(self, request: Request, cancel: Cancel) -> Chunks:
        calls: list[RawCall] = []
        for content in self._server.lines(
            f"{self._root}/api/chat", request_body(self.envelope(), request), cancel
        ):
            line = self._server.decode(content, _Line)
            if line.error:
                raise self._server.error_in_stream(line.error)
            if message := line.message:
                if message.thinking:
                    yield ThinkingDelta(message.thinking)
                if message.content:
                    yield TextDelta(message.content)
                for call in message.tool_calls or ():
                    calls.append(RawCall(call.id, call.function.name, str(call.function.arguments, "utf-8")))
            if line.done:
                yield from self._check_window(line.prompt_eval_count)
                usage = Usage(line.prompt_eval_count, line.eval_count)
                yield ReplyEnd(calls, "length" if line.done_reason == "length" else "end", usage)

    def count_tokens(self, texts: Sequence[str]) -> list[int] | None:
        return None

    def close(self) -> None:
        self._server.close()

    def _choose_window(self, model: str, shown: _Shown, is_in_a_cloud: bool) -> int:
        facts = shown.model_info or {}
        lengths = [size for key, size in facts.items() if re.fullmatch(r"[^.]*\.context_length", key)]
        lengths = [size for size in lengths if isinstance(size, int) and size > 0]
        in_environment = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip().strip("\"'")
        in_modelfile = re.search(r"^num_ctx\s+(\d+)", shown.parameters, re.MULTILINE)
        wanted = (
            self._options.context_window
            or (int(in_modelfile[1]) if in_modelfile else None)
            or (max(lengths, default=None) if is_in_a_cloud else None)  # It costs this machine no memory.
            or (int(in_environment) if re.fullmatch(r"[0-9]{3,9}", in_environment) else None)
            or max(DEFAULT_WINDOW, self._loaded_window(model) or 0)  # Another size would reload it.
        )
        return min([wanted, *lengths])

    def _loaded_window(self, model: str) -> int | None:
        running = self._server.probe(f"{self._root}/api/ps", Listing)
        loaded = (running.models if running else None) or []
        return next((each.context_length for each in loaded if same_model(each.name, model)), None)

    def _check_window(self, prompt_tokens: int) -> Iterator[Notice]:
        """Old versions ignore `truncate`, and any version may grant less than `num_ctx`."""
        if not self._window_checked:
            self._window_checked = True
            real = self._loaded_window(self.info.name)
            if real and real < self.info.window:
                yield Notice(f"Ollama gave a window of {real} tokens, not the {self.info.window} asked for.")
                self.info = replace(self.info, window=real, real_window=real)
        if prompt_tokens >= self.info.window:
            raise ContextOverflow(f"The request does not fit the window of {self.info.window} tokens.")

    def envelope(self) -> JsonObject:
        options, quirks = self._options, self.info.quirks
        level = options.effort and options.thinking is not False and quirks.nearest_effort(options.effort)
        return without_blanks(
            model=self.info.name,
            stream=True,
            truncate=False,
            shift=False,
            think=(level or options.thinking) if "thinking" in self._capabilities else None,
            options=without_blanks(
                num_ctx=self.info.window,
                num_predict=options.max_output_tokens or self.info.reply_limit,
                **options.sampling,
            ),
        )


def request_body(envelope: JsonObject, request: Request) -> JsonObject:
    messages = in_strict_order(request.messages) if request.quirks.strict_roles else request.messages
    body = envelope | without_blanks(
        options=envelope["options"]
        | without_blanks(
            temperature=request.temperature,
            num_predict=request.max_tokens,
            stop=list(request.stop),
            seed=request.seed,
        ),
        format=request.schema,
        think=False if request.skips_thinking else None,
        tools=function_tools(request.tools),
        messages=[{"role": "system", "content": request.system}, *map(_encode, messages)],
    )
    return with_quirks(body, request.quirks)


def _encode(message: Message) -> JsonObject:
    match message:
        case UserMessage():
            images = [image.base64 for image in message.images]
            return {"role": "user", "content": message.text, **without_blanks(images=images)}
        case AssistantMessage():
            calls = [
                {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
                for call in message.calls
            ]
            optional = without_blanks(thinking=message.thinking, tool_calls=calls)
            return {"role": "assistant", "content": message.text, **optional}
        case ToolResult():
            return {
                "role": "tool",
                "tool_name": message.name,
                "tool_call_id": message.call_id,
                "content": message.output,
                **without_blanks(images=[image.base64 for image in message.images]),
            }
