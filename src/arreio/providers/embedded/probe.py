"""Asking the engine about a model that is not here yet, with a stand-in whose weights are all zero."""

import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import gguf
import numpy as np
from msgspec.structs import replace

from arreio.core.cancel import Cancel
from arreio.providers.embedded import daemon
from arreio.providers.embedded.launch import Running, ServerLaunch
from arreio.providers.embedded.speed import measure_speed
from arreio.providers.embedded.store import StoredModel, models_folder
from arreio.providers.wire import Embedding, Speed
from arreio.storage.folders import make_private

WIDTH, INNER_WIDTH, HEADS, LAYERS = 2048, 8192, 16, 8
"""Large enough that no processor's cache holds it, as none holds a real model."""
_TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
_LAYER = {
    "attn_norm": (WIDTH,),
    "ffn_norm": (WIDTH,),
    **dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), (WIDTH, WIDTH)),
    "ffn_gate": (INNER_WIDTH, WIDTH),
    "ffn_up": (INNER_WIDTH, WIDTH),
    "ffn_down": (WIDTH, INNER_WIDTH),
}
BILLIONS = LAYERS * sum(map(math.prod, _LAYER.values())) / 1e9


def speed_per_billion(settings: Embedding, may_use_gpu: bool) -> Speed:
    """Tokens a second for a billion four-bit weights. A model's time grows with the weights that it uses."""
    with _standing_in("llama", settings, may_use_gpu) as running, closing(running.connect()) as server:
        speed = measure_speed(server, Cancel())
    return Speed(speed.reads * BILLIONS, speed.writes * BILLIONS)


def knows_architecture(architecture: str, settings: Embedding) -> bool:
    """The `gguf` package lists most. For a newer one, only the engine can tell."""
    if architecture in gguf.MODEL_ARCH_NAMES.values():
        return True
    try:
        with _standing_in(architecture, settings, True):
            return True
    except daemon.LoadFailed as failure:
        return "unknown model architecture" not in failure.log


@contextmanager
def _standing_in(architecture: str, settings: Embedding, may_use_gpu: bool) -> Iterator[Running]:
    path = make_private(models_folder()) / "stand-in.partial"
    settings = replace(settings, idle_seconds=5)  # In case this process is killed before it can stop it.
    launch = ServerLaunch(
        StoredModel("a stand-in model", str(path), source_stamp=daemon.STAND_IN), 512, settings, may_use_gpu
    )
    try:
        _write_stand_in(path, architecture)
        with daemon.serving(launch, lambda _: None, Cancel()) as running:
            yield running
    finally:
        daemon.stop(daemon.folder_for(launch))
        path.unlink(missing_ok=True)


def _write_stand_in(path: Path, architecture: str) -> None:
    shapes = {"token_embd": (len(_TOKENS), WIDTH), "output_norm": (WIDTH,)}
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in _LAYER.items()}
    total = 0
    with closing(gguf.GGUFWriter(path, architecture)) as writer:
        writer.add_context_length(512)
        writer.add_embedding_length(WIDTH)
        writer.add_feed_forward_length(INNER_WIDTH)
        writer.add_block_count(LAYERS)
        writer.add_head_count(HEADS)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_tokenizer_model("llama")
        writer.add_token_list(_TOKENS)
        for name, shape in shapes.items():
            kind = gguf.GGMLQuantizationType.Q4_0 if len(shape) == 2 else gguf.GGMLQuantizationType.F32
            weights, block_bytes = gguf.GGML_QUANT_SIZES[kind]
            size = math.prod(shape) // weights * block_bytes
            writer.add_tensor_info(f"{name}.weight", shape, np.dtype(np.float32), size, kind)
            total += size + gguf.GGUF_DEFAULT_ALIGNMENT
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
    os.truncate(path, path.stat().st_size + total)  # A hole, so it takes no disk and no time.
