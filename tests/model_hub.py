"""A tiny model with random weights, which real llama.cpp runs in milliseconds, and a hub to serve it."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

TEMPLATE = (
    "{% for each in messages %}<{{ each.role }}>{{ each.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
WIDTH = 64


def safetensors(tensors):
    header, offset = {}, 0
    for name, weights in tensors.items():
        header[name] = {
            "dtype": "F32",
            "shape": weights.shape,
            "data_offsets": [offset, offset + weights.nbytes],
        }
        offset += weights.nbytes
    written = json.dumps(header).encode()
    return (
        len(written).to_bytes(8, "little") + written + b"".join(each.tobytes() for each in tensors.values())
    )


def tiny_model(config=None, tokenizer=None, settings=None):
    """Its files, by name. The arguments override fields of its three JSON files."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    shapes = {"model.embed_tokens": (len(tokens), WIDTH), "model.norm": (WIDTH,)}
    for name in ("input_layernorm", "post_attention_layernorm"):
        shapes[f"model.layers.0.{name}"] = (WIDTH,)
    for name in "self_attn.q self_attn.k self_attn.v self_attn.o mlp.gate mlp.up mlp.down".split():  # noqa: SIM905
        shapes[f"model.layers.0.{name}_proj"] = (WIDTH, WIDTH)
    random = np.random.default_rng(1)
    weights = {f"{name}.weight": random.normal(0, 0.1, shape).astype("<f4") for name, shape in shapes.items()}
    weights["model.embed_tokens.weight"][3 + 127 :] = (
        0  # So that its likeliest token is never half a character.
    )
    described = {
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "vocab_size": len(tokens),
            "rms_norm_eps": 1e-5,
            "max_position_embeddings": 8192,
            "tie_word_embeddings": True,
            "torch_dtype": "float32",
        }
        | (config or {}),
        "tokenizer.json": {
            "model": {
                "type": "BPE",
                "byte_fallback": True,
                "unk_token": "<unk>",
                "vocab": {text: index for index, text in enumerate(tokens)},
                "merges": [],
            },
            "added_tokens": [{"id": index, "content": tokens[index], "special": True} for index in (1, 2)],
        }
        | (tokenizer or {}),
        "tokenizer_config.json": {"chat_template": TEMPLATE, "bos_token": "<s>", "eos_token": "</s>"}
        | (settings or {}),
    }
    files = {name: json.dumps(content).encode() for name, content in described.items()}
    return files | {"model.safetensors": safetensors(weights)}


def write_model(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


class ModelHub(ThreadingHTTPServer):
    """Speaks as much of the hub's protocol as a download needs. Any other repository is refused."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repositories = {}
        self.claimed_sizes = {}
        self.downloads = []
        self.stalls = threading.Event()
        """While it is set, the weights stop halfway."""
        self.environment = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_address[1]}"}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # Clients hang up on purpose in these tests.


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub = self.server
        repository, name = re.match(r"/(?:api/models/)?([^/]+/[^/]+)/\w+/\w+/?([^?]*)", self.path).groups()
        files = hub.repositories.get(repository)
        if files is None or (name and name not in files):
            return self.answer(403, b"")
        if not name:
            sizes = {each: hub.claimed_sizes.get(each, len(content)) for each, content in files.items()}
            tree = [{"type": "file", "oid": "0", "path": each, "size": size} for each, size in sizes.items()]
            return self.answer(200, json.dumps(tree).encode())
        if self.command == "GET" and "range" not in self.headers:
            hub.downloads.append(name)
        return self.answer(200, files[name], hub.stalls.is_set() and name.endswith(".safetensors"))

    do_HEAD = do_GET

    def answer(self, status, content, stalls=False):
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.send_header("etag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("x-repo-commit", "c" * 40)
        self.end_headers()
        if self.command == "HEAD":
            return
        self.wfile.write(content[: len(content) // 2] if stalls else content)
        if stalls:
            self.rfile.read(1)  # Until the client hangs up.
