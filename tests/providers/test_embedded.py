"""The embedded server, with a real model: SmolLM2-135M, downloaded once into the hub's cache."""

import json
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from arreio import ArreioError
from arreio.providers.embedded.catalogue import FALLBACK, Machine, best_for
from arreio.providers.embedded.hub import choose_files
from harness import json_lines, wait_until
from scripted import Failure

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def post(url, body, key=None):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def servers(user):
    return [
        json.loads(path.read_text()) for path in user.home.glob(".local/state/arreio/servers/*/server.json")
    ]


@pytest.fixture
def stopping(user):
    yield
    user.run("models", "stop")


def test_a_real_model_is_converted_once_stays_warm_and_leaves_when_idle(user, hub, stopping):
    user.settings(maxOutputTokens=48)
    ask = ["-p", "which dir am i in?", "--max-turns", "1", "--output-format", "stream-json", "--model"]
    first = json_lines(user.run(*ask, SMALL, env=hub, timeout=400).stdout)
    by_type = {event["type"]: event for event in first}
    assert by_type["result"]["status"] == "max_turns", by_type["result"]
    assert by_type["run_started"]["context_window"] == 8192
    assert by_type["run_started"]["tool_mode"] == "grammar"
    assert by_type["progress"]["done"] == by_type["progress"]["total"]
    assert by_type["tool_started"]["name"] in ("Bash", "Read", "Write", "Edit", "Glob", "Grep")
    assert by_type["result"]["usage"]["input_tokens"] <= 900

    (running,) = servers(user)
    assert running["url"].startswith("http://127.0.0.1:")
    question = {"prompt": "The capital of France is", "n_predict": 3, "temperature": 0}
    with pytest.raises(urllib.error.HTTPError, match="401"):
        post(f"{running['url']}/completion", question)
    second = json_lines(user.run(*ask, SMALL).stdout)
    assert servers(user) == [running]
    assert second[0]["type"] == "run_started"
    assert second[-1]["usage"]["cached_tokens"] > 100
    assert "Paris" in post(f"{running['url']}/completion", question, running["key"])["content"]
    assert user.run("models").stdout.split()[::3] == [SMALL, "running"]
    assert user.run("models", "stop").stdout == f"Stopped {SMALL}.\n"

    (converted,) = user.home.glob(".cache/arreio/models/*.gguf")
    (user.project / "meu modelo.GGUF").symlink_to(converted)
    user.settings(embeddedIdleSeconds=1)
    assert json_lines(user.run(*ask, "meu modelo.GGUF").stdout)[-1]["status"] == "max_turns"
    wait_until(lambda: "running" not in user.run("models", "list").stdout)


def test_a_refused_default_falls_back_and_states_the_size_first(user, serve):
    hub = serve("website")
    tree = [{"type": "file", "oid": "0", "path": "model.safetensors", "size": 3_400_000}]
    hub.routes[f"/api/models/{FALLBACK}/tree/main?recursive=true&expand=false"] = tree
    hub.routes[f"/{FALLBACK}/resolve/main/model.safetensors"] = Failure(403)
    done = user.run("models", "pull", env={"HF_ENDPOINT": hub.url})
    assert "The hub refused unsloth/Qwen3.5-" in done.stderr
    assert f"Downloading {FALLBACK}: 3.4 MB" in done.stderr
    assert done.returncode == 2


@pytest.mark.parametrize(
    ("files", "model", "message"),
    [
        ({}, "absent.gguf", "is not a GGUF file, a safetensors folder or"),
        ({"a.gguf": "text"}, "a.gguf", "is not a GGUF file."),
        ({"a.gguf": "GGUF and nothing more"}, "a.gguf", "llama.cpp could not load"),
        ({"m/config.json": {"architectures": ["GPT2Model"]}}, "m", "Only Llama-family"),
        ({"m/config.json": {"architectures": ["LlamaForCausalLM"]}}, "m", "damaged or unusual"),
        ({"m/config.json": "{"}, "m", "not valid JSON"),
    ],
)
def test_a_bad_model_is_exit_2_with_the_cause(user, stopping, files, model, message):
    for name, content in files.items():
        user.write(name, content)
    user.write("numpy.py", "raise SystemExit('a project file shadowed a library')")
    done = user.run("-p", "go", "--model", model)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr


@pytest.mark.parametrize(
    ("machine", "size"),
    [
        (Machine(1, 2, 0), "0.8B"),
        (Machine(2, 24, 0), "2B"),
        (Machine(8, 16, 0), "4B"),
        (Machine(8, 16, 12), "9B"),
        (Machine(16, 64, 0), "35B-A3B"),
        (Machine(8, 32, 24), "27B"),
    ],
)
def test_the_default_suits_the_machine(machine, size):
    assert best_for(machine) == f"unsloth/Qwen3.5-{size}-GGUF"


def test_one_quantisation_is_chosen_with_its_shards_and_vision_encoder():
    shards = [f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    files = ["m-BF16.gguf", "m-Q4_K_M.gguf", "mmproj-BF16.gguf", "mmproj-F16.gguf", "README.md", *shards]
    weights, encoder = choose_files("a/m", files, "")
    assert weights == ["m-Q4_K_M.gguf"]
    assert encoder == "mmproj-F16.gguf"
    assert choose_files("a/m", files, "q8_0")[0] == shards
    with pytest.raises(ArreioError, match="matches no file"):
        choose_files("a/m", files, "Q4_K")


def test_conversion_keeps_the_weights_and_pairs_the_rotary_rows(tmp_path):
    import gguf
    import numpy as np

    from arreio.providers.embedded.convert import convert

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
    convert(tmp_path, tmp_path / "out.gguf", lambda _: None)
    reader = gguf.GGUFReader(tmp_path / "out.gguf")
    tensors = {each.name: gguf.quants.dequantize(each.data, each.tensor_type) for each in reader.tensors}
    assert tensors["blk.0.attn_q.weight"][:10, 0].round().tolist() == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12]
    assert np.allclose(tensors["blk.0.attn_v.weight"], weights, rtol=0.01)
    assert tensors["rope_freqs.weight"].tolist() == [1, 1, 8, 8]
    assert reader.fields["tokenizer.ggml.token_type"].contents() == [6, 1, 1, 1, 5]
