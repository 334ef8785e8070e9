"""Safetensors to GGUF."""

import json
from pathlib import Path

import gguf
import numpy as np
import pytest

from arreio import ArreioError
from arreio.providers.embedded.convert import convert, converted_bytes
from arreio.providers.embedded.header import GgufFacts, read_header
from model_hub import tiny_model, write_model

SMOLLM3 = {"architectures": ["SmolLM3ForCausalLM"]}
FRAMED = [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "</s>"}}]


@pytest.fixture
def converted(tmp_path):
    def converted(quantisation="Q4_0", **changes):
        folder = write_model(tmp_path / "m", tiny_model(**changes))
        convert(folder, tmp_path / "m.gguf", quantisation, lambda _: None)
        return gguf.GGUFReader(tmp_path / "m.gguf")

    return converted


def test_four_bits_leave_the_sensitive_weights_at_eight(converted):
    kinds = {each.name.removesuffix(".weight"): each.tensor_type.name for each in converted().tensors}
    assert [name for name, kind in kinds.items() if kind == "Q8_0"] == ["token_embd", "blk.0.attn_v"]
    assert kinds["blk.0.ffn_down"] == "Q4_0"


@pytest.mark.parametrize("quantisation", ["Q4_0", "Q8_0"])
def test_the_size_is_known_before_the_weights_are(tmp_path, converted, quantisation):
    size = sum(each.n_bytes for each in converted(quantisation).tensors)
    weights_bytes = (tmp_path / "m/model.safetensors").stat().st_size
    assert converted_bytes(tmp_path / "m", weights_bytes, quantisation) == pytest.approx(size, rel=0.02)


def test_smollm3_gets_its_own_architecture(tmp_path, converted):
    converted(config=SMOLLM3)
    assert read_header(tmp_path / "m.gguf") == GgufFacts("smollm3", 8192, 256, can_go_back=True)


def test_a_smollm3_that_llama_cpp_would_run_wrongly_is_refused(converted):
    with pytest.raises(ArreioError, match="no_rope_layers"):
        converted(config=SMOLLM3 | {"no_rope_layers": [0]})


def test_the_date_is_left_out_of_the_template(converted):
    template = 'A\n  {{- "Today Date: " ~ today ~ "\\n" -}}\nB'
    assert (
        converted(settings={"chat_template": template}).fields["tokenizer.chat_template"].contents() == "A\nB"
    )


@pytest.mark.parametrize(
    ("tokenizer", "settings", "flags"),
    [
        ({}, {}, set()),
        ({}, {"add_prefix_space": True, "add_eos_token": True}, {"add_space_prefix", "add_eos_token"}),
        ({"post_processor": {"single": FRAMED[:2]}}, {}, {"add_bos_token"}),
        ({"post_processor": {"processors": [{}, {"single": FRAMED[1:]}]}}, {}, {"add_eos_token"}),
        ({"post_processor": {"single": FRAMED[:2]}}, {"add_bos_token": False}, set()),
        (
            {"normalizer": {"normalizers": [{"type": "Prepend"}]}},
            {"add_prefix_space": None},
            {"add_space_prefix"},
        ),
        ({"pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "first"}}, {}, {"add_space_prefix"}),
        ({"pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "never"}}, {}, set()),
    ],
)
def test_what_the_tokenizer_puts_around_a_text_is_kept(converted, tokenizer, settings, flags):
    fields = converted(tokenizer=tokenizer, settings=settings).fields
    names = ("add_bos_token", "add_eos_token", "add_space_prefix")
    assert {name for name in names if fields[f"tokenizer.ggml.{name}"].contents()} == flags


def test_a_token_that_only_the_settings_call_special_is_a_control_token(converted):
    added = {
        "added_tokens_decoder": {"3": {"content": "<|end|>", "special": True}, "4": {"content": "<think>"}}
    }
    kinds = converted(settings=added).fields["tokenizer.ggml.token_type"].contents()
    assert kinds[3:5] == [gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED]


def test_a_special_id_comes_from_the_config_where_the_tokenizer_names_none(converted):
    fields = converted(config={"eos_token_id": 7}, settings={"eos_token": None}).fields
    assert fields["tokenizer.ggml.eos_token_id"].contents() == 7


def test_conversion_keeps_the_weights_and_pairs_the_rotary_rows(tmp_path):
    weights = np.arange(64, dtype="<f4").repeat(64).reshape(64, 64)
    names = ["model.layers.0.self_attn.q_proj.weight", "model.layers.0.self_attn.v_proj.weight"]
    for shard, name in enumerate(names):
        header = json.dumps({name: {"dtype": "F32", "shape": [64, 64], "data_offsets": [0, weights.nbytes]}})
        Path(tmp_path, f"{shard}").write_bytes(
            len(header).to_bytes(8, "little") + header.encode() + weights.tobytes()
        )
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 8}
    rope = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    config = sizes | {"architectures": ["LlamaForCausalLM"], "vocab_size": 5, "rms_norm_eps": 1e-5}
    config |= {
        "max_position_embeddings": 999,
        "rope_scaling": rope | {"original_max_position_embeddings": 512},
    }
    vocabulary = {"type": "BPE", "byte_fallback": True, "vocab": {"<0x0A>": 0, "a": 1, "b": 2, "ab": 3}}
    for name, content in {
        "config.json": config,
        "model.safetensors.index.json": {"weight_map": {name: f"{at}" for at, name in enumerate(names)}},
        "tokenizer.json": {"model": vocabulary | {"merges": ["a b"]}},
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }.items():
        (tmp_path / name).write_text(json.dumps(content))
    convert(tmp_path, tmp_path / "out.gguf", "Q8_0", lambda _: None)
    reader = gguf.GGUFReader(tmp_path / "out.gguf")
    tensors = {each.name: gguf.quants.dequantize(each.data, each.tensor_type) for each in reader.tensors}
    assert tensors["blk.0.attn_q.weight"][:10, 0].round().tolist() == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12]
    assert np.allclose(tensors["blk.0.attn_v.weight"], weights, rtol=0.01)
    assert tensors["rope_freqs.weight"].tolist() == [1, 1, 8, 8]
    assert reader.fields["tokenizer.ggml.token_type"].contents() == [6, 1, 1, 1, 5]
