"""The embedded server beside llama-server and Ollama, on one GGUF file, in one run.

python benchmarks/embedded.py MODEL.gguf --llama-server PATH --ollama PATH

Each server is started afresh for each round, and they take turns. Exits 1 if Arreio is behind the better
peer by more than a tenth on reading, writing or memory, or is not ahead on the first token.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from contestants import isolate
from peers import peak_megabytes

from harness import User

WINDOW = 8192
THREADS = len(os.sched_getaffinity(0))
PROMPT = "which dir am i in?"
TEXT = (Path(__file__).parents[1] / "LICENSE").read_text()[:700]
TOKENS_WRITTEN = 48
LEVEL = 0.9
CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


def post(url, body, key=""):
    headers = {"content-type": "application/json", "authorization": f"Bearer {key}"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def llama_speeds(url, key=""):
    body = {"prompt": TEXT, "n_predict": TOKENS_WRITTEN, "ignore_eos": True, "temperature": 0}
    timings = post(f"{url}/completion", body, key)["timings"]
    return timings["prompt_per_second"], timings["predicted_per_second"]


def first_token(user, *flags):
    """When the real command, with its usual first request, reports that the model is writing."""
    words = ["-p", PROMPT, "--context-window", str(WINDOW), "--profile", "small", "--tool-mode", "grammar"]
    with user.start(*words, "--max-turns", "1", "--output-format", "stream-json", *flags) as process:
        times = [time.perf_counter() for line in process.stdout if b'"reply_started"' in line]
        if not times:
            sys.exit(process.stderr.read().decode())
    return times[0]


@contextmanager
def serving(user, command, route, **variables):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    environment = {
        name: value.replace("PORT", port) for name, value in (user.environment | variables).items()
    }
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [each.replace("PORT", port) for each in command], env=environment, **quiet
    ) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}{route}"):
                    break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}", process.pid
        finally:
            process.terminate()


def arreio(user, model, _):
    """The conversation of an earlier round is removed, so that only the fixed prefix is restored."""
    for path in user.home.glob(".local/state/arreio/prompts*/*/*.json"):
        if not json.loads(path.read_text())["is_fixed"]:
            path.with_suffix(".state").unlink(missing_ok=True)
    started = time.perf_counter()
    seconds = first_token(user, "--model", model) - started
    (path,) = user.home.glob(".local/state/arreio/servers/*/server.json")
    server = json.loads(path.read_text())
    figures = *llama_speeds(server["url"], server["key"]), seconds, peak_megabytes(server["pid"])
    user.run("models", "stop")
    return figures


def llama_server(user, model, program):
    started = time.perf_counter()
    command = [program, "-m", model, "--port", "PORT", "-c", str(WINDOW), "-t", str(THREADS), "-np", "1"]
    with serving(user, command, "/health") as (url, pid):
        seconds = first_token(user, "--base-url", url) - started
        return *llama_speeds(url), seconds, peak_megabytes(pid)


def ollama(user, model, program):
    variables = {"OLLAMA_HOST": "127.0.0.1:PORT", "OLLAMA_NO_CLOUD": "1"}
    modelfile = user.home / "Modelfile"
    if not modelfile.exists():
        modelfile.write_text(f'FROM "{model}"\nTEMPLATE """{CHATML}"""\nPARAMETER num_thread {THREADS}\n')
        with serving(user, [program, "serve"], "/", **variables) as (url, _):
            environment = user.environment | {"OLLAMA_HOST": url}
            subprocess.run(
                [program, "create", "m", "-f", modelfile], env=environment, check=True, capture_output=True
            )
    started = time.perf_counter()
    with serving(user, [program, "serve"], "/", **variables) as (url, pid):
        seconds = first_token(user, "--base-url", url, "--model", "m") - started
        # It has no way to ignore the end of the text, so the prompt stops in the middle of a sentence.
        options = {"num_ctx": WINDOW, "num_predict": TOKENS_WRITTEN, "temperature": 0}
        body = {
            "model": "m",
            "prompt": TEXT,
            "raw": True,
            "stream": False,
            "shift": False,
            "options": options,
        }
        said = post(f"{url}/api/generate", body)
        reads = said["prompt_eval_count"] / said["prompt_eval_duration"] * 1e9
        return reads, said["eval_count"] / said["eval_duration"] * 1e9, seconds, peak_megabytes(pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=os.path.abspath)
    parser.add_argument("--llama-server", type=os.path.abspath, required=True)
    parser.add_argument("--ollama", type=os.path.abspath, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    isolate()
    servers = {arreio: None, llama_server: options.llama_server, ollama: options.ollama}
    rounds = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        user = User(Path(scratch).resolve())
        user.settings(embeddedEngine="built-in", sandbox="off")
        user.run("models", "pull", options.model)
        cold = arreio(user, options.model, None)[2]
        for _ in range(options.rounds):
            for measure, program in servers.items():
                rounds[measure].append(measure(user, options.model, program))
    print(f"{'':<36}{'Arreio':>14}{'llama-server':>14}{'Ollama':>14}  Over the better peer")
    rows = ("Reads, tokens a second", "Writes, tokens a second", "Start to first token, s", "Peak memory, MB")
    ratios = []
    for at, name in enumerate(rows):
        ours, *theirs = (median(each[at] for each in rounds[measure]) for measure in servers)
        ratios.append(ours / (max(theirs) if "a second" in name else min(theirs)))
        print(f"{name:<36}{''.join(f'{each:>14.1f}' for each in (ours, *theirs))}  {ratios[-1]:.2f}")
    print(f"{'  with nothing saved yet':<36}{cold:>14.1f}")
    reads, writes, first, memory = ratios
    sys.exit(int(min(reads, writes, 1 / memory) < LEVEL or first >= 1))


if __name__ == "__main__":
    main()
