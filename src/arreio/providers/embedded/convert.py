"""Llama-family safetensors to a GGUF of eight or four bits, a few rows at a time, without PyTorch."""

import json
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from msgspec import Struct
from numpy.typing import NDArray

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, Progress
from arreio.core.text import byte_size
from arreio.providers.embedded.vocabulary import add_vocabulary, read_json

ARCHITECTURES = {"LlamaForCausalLM": "llama", "MistralForCausalLM": "llama", "SmolLM3ForCausalLM": "smollm3"}
QUANTISATIONS = ("Q4_0", "Q8_0")
BLOCK = 32
MAX_HEADER_BYTES = 100_000_000
WEIGHTS_AT_A_TIME = 1 << 18
"""Few enough to stay in the processor's cache."""

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_KEPT_AT_EIGHT_BITS = ("embed_tokens", "lm_head", "v_proj")


class _Tensor(Struct, frozen=True):
    """Where one weight lies in its safetensors file."""

    name: str
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def kind(self, quantisation: str) -> Kind:
        if len(self.shape) != 2 or self.shape[1] % BLOCK:
            return Kind.F32
        # Errors in these cost the most, and they are a small part of a model.
        is_sensitive = any(part in self.name for part in _KEPT_AT_EIGHT_BITS)
        return Kind.Q8_0 if is_sensitive else Kind[quantisation]

    def converted_size(self, quantisation: str) -> int:
        weights, size = gguf.GGML_QUANT_SIZES[self.kind(quantisation)]
        return math.prod(self.shape) // weights * size


def check_convertible(folder: Path, name: str) -> None:
    """From the small files alone, so that a model is refused before its weights are downloaded."""
    with _explaining(name):
        _describe(gguf.GGUFWriter(None, "llama"), folder, _config(folder, name), "Q8_0")


def converted_bytes(folder: Path, weights_bytes: int, quantisation: str) -> int:
    """Before the weights are here, from their size."""
    config = read_json(folder / "config.json")
    is_wide = (config.get("dtype") or config.get("torch_dtype")) == "float32"
    weights = weights_bytes // (4 if is_wide else 2)
    tables = 1 if config.get("tie_word_embeddings") else 2
    values = config["num_hidden_layers"] * _value_heads(config) * _head_size(config)
    sensitive = min((tables * config["vocab_size"] + values) * config["hidden_size"], weights)
    parts = [(Kind.Q8_0, sensitive), (Kind[quantisation], weights - sensitive)]
    return int(sum(count // BLOCK * gguf.GGML_QUANT_SIZES[kind][1] for kind, count in parts))


def convert(folder: Path, target: Path, quantisation: str, emit: Emit) -> None:
    with _explaining(str(folder)):
        config = _config(folder, str(folder))
        with closing(gguf.GGUFWriter(target, ARCHITECTURES[config["architectures"][0]])) as writer:
            _describe(writer, folder, config, quantisation)
            _write(writer, folder, config, quantisation, emit)


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ArreioError(
            f"Cannot convert {name}: its files are damaged or unusual ({error!r}). Use a GGUF instead."
        ) from error


def _config(folder: Path, name: str) -> dict[str, Any]:
    config: dict[str, Any] = read_json(folder / "config.json")
    architecture = (config.get("architectures") or ["unknown"])[0]
    if architecture not in ARCHITECTURES:
        raise ArreioError(
            f"Only Llama-family safetensors convert (Llama, Mistral, SmolLM), and {name} is {architecture}. "
            "Use a GGUF of it instead."
        )
    if config.get("quantization_config"):
        raise ArreioError(f"{name} is already quantised for another engine. Use the original, or a GGUF.")
    if architecture == "SmolLM3ForCausalLM":
        # llama.cpp knows only this pattern, and would run another without an error.
        usual = [int(number % 4 != 0) for number in range(1, config["num_hidden_layers"] + 1)]
        if (config.get("no_rope_layers") or usual) != usual or config.get("no_rope_layer_interval", 4) != 4:
            raise ValueError("unsupported no_rope_layers")
    return config


def _describe(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], quantisation: str) -> None:
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    _add_shape(writer, config)
    add_vocabulary(writer, folder, config)
    _add_sampling(writer, folder / "generation_config.json")


def _add_sampling(writer: gguf.GGUFWriter, path: Path) -> None:
    """What the model's makers recommend. llama.cpp takes it for its defaults."""
    stated = read_json(path) if path.exists() else {}
    for key, add in (
        ("temperature", writer.add_sampling_temp),
        ("top_p", writer.add_sampling_top_p),
        ("min_p", writer.add_sampling_min_p),
        ("repetition_penalty", writer.add_sampling_penalty_repeat),
    ):
        if stated.get(key) is not None:
            add(float(stated[key]))
    if stated.get("top_k") is not None:
        writer.add_sampling_top_k(int(stated["top_k"]))


def _write(
    writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], quantisation: str, emit: Emit
) -> None:
    tensors = [each for each in _tensors(folder) if not each.name.endswith("rotary_emb.inv_freq")]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for tensor in tensors:
        if not (name := names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))):
            raise ValueError(f"unknown tensor {tensor.name}")
        size, kind = tensor.converted_size(quantisation), tensor.kind(quantisation)
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, kind)
    factors = _rope_factors(config)
    if factors is not None:
        writer.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)
    total = sum(tensor.converted_size(quantisation) for tensor in tensors)
    emit(Notice(f"Converting to a {quantisation} GGUF, once: {byte_size(total)}."))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    done = 0
    for tensor in tensors:
        writer.write_tensor_data(_converted(tensor, tensor.kind(quantisation), config))
        done += tensor.converted_size(quantisation)
        emit(Progress("Converting", done, total))
    if factors is not None:
        writer.write_tensor_data(factors)


def _value_heads(config: dict[str, Any]) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """Newer configs gather these under `rope_parameters`."""
    rope: dict[str, Any] = {"rope_theta": config.get("rope_theta", 10_000)}
    rope |= config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_type": rope.get("type", "default")} | rope


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_value_heads(config))
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(_head_size(config))
    rope = _rope(config)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    elif rope["rope_type"] not in ("default", "llama3"):
        raise ValueError(f"unsupported rope scaling {rope['rope_type']}")


def _rope_factors(config: dict[str, Any]) -> NDArray[np.float32] | None:
    """Llama 3.1 slows its long wavelengths, leaves the short ones, and blends those between."""
    rope = _rope(config)
    if rope["rope_type"] != "llama3":
        return None
    size = _head_size(config)
    wavelengths = 2 * np.pi * float(rope["rope_theta"]) ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    untouched = np.clip((turns - low) / (high - low), 0, 1)
    return np.asarray(1 / ((1 - untouched) / rope["factor"] + untouched), np.float32)


def _tensors(folder: Path) -> Iterator[_Tensor]:
    index = folder / "model.safetensors.index.json"
    files = set(read_json(index)["weight_map"].values()) if index.exists() else {"model.safetensors"}
    for file in (folder / name for name in sorted(files)):
        if not file.is_file():
            raise ArreioError(f"{folder} lacks {file.name}. Copy the whole model folder.")
        with file.open("rb") as reader:
            header_size = int.from_bytes(reader.read(8), "little")
            if header_size > MAX_HEADER_BYTES:
                raise ArreioError(f"{file} is not safetensors. If it came from git, run: git lfs pull")
            header = json.loads(reader.read(header_size))
        header.pop("__metadata__", None)
        for name, facts in header.items():
            start, end = (8 + header_size + offset for offset in facts["data_offsets"])
            if end > file.stat().st_size:
                raise ArreioError(f"{file} is cut short. Download it again.")
            yield _Tensor(name, file, start, facts["dtype"], tuple(facts["shape"]))


def _converted(tensor: _Tensor, kind: Kind, config: dict[str, Any]) -> NDArray[Any]:
    stored = np.memmap(tensor.file, _STORED_AS[tensor.dtype], "r", tensor.offset, tensor.shape)
    order = np.arange(len(stored))
    if ".q_proj." in tensor.name or ".k_proj." in tensor.name:
        # The hub keeps each head's rotary pairs in two halves; llama.cpp wants them side by side.
        order = order.reshape(-1, 2, _head_size(config) // 2).swapaxes(1, 2).reshape(-1)
    pieces = []
    count = max(WEIGHTS_AT_A_TIME // math.prod(tensor.shape[1:]), 1)
    for start in range(0, len(order), count):
        rows = stored[order[start : start + count]]
        # A bfloat16 is the top half of a float32.
        is_bfloat = tensor.dtype == "BF16"
        floats = (rows.astype(np.uint32) << 16).view(np.float32) if is_bfloat else rows.astype(np.float32)
        pieces.append(gguf.quants.quantize(floats, kind))
    return np.concatenate(pieces)
