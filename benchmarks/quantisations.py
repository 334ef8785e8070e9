"""What four bits cost and gain with the two fallback models, and how well their speed is predicted.

python benchmarks/quantisations.py PATH_OF_LLAMA_PERPLEXITY

It converts each model at both precisions, in the user's own cache.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from arreio.providers.embedded import catalogue, probe, store
from arreio.providers.wire import Embedding

TEXT = Path(__file__).parents[1] / "docs/safety.md"
CHUNKS_OF_512_TOKENS = 4


def arreio(*words):
    return subprocess.run([sys.executable, "-m", "arreio", *words], capture_output=True, text=True).stdout


def perplexity(program, path):
    command = [program, "-m", path, "-f", TEXT, "-c", "512", "--chunks", str(CHUNKS_OF_512_TOKENS)]
    printed = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True, errors="replace")
    return re.search(r"PPL = ([\d.]+)", printed)[1]


def measure(name, program):
    arreio("models", "pull", name)
    path = Path(store.find(name).path)
    findings = json.loads(arreio("doctor", "--model", name, "--no-requests", "--json"))
    speed = next(each["detail"] for each in findings if each["check"] == "speed")
    tasks = arreio("eval", "--model", name, "--only", "small", "--split", "held-out")
    arreio("models", "stop")
    solved = re.search(r"(?m)^all +(\S+)", tasks)[1]
    size = path.stat().st_size / 1e9
    return f"{size:.1f} GB; {speed}; solves {solved}; perplexity {perplexity(program, path)}"


def main(program):
    speed = probe.speed_per_billion(Embedding(60, "built-in", 0, ()), may_use_gpu=False)
    for candidate in catalogue.FALLBACKS:
        name = candidate.repository
        [(_, prediction)] = catalogue.choices((candidate,), catalogue.Machine(0, speed))
        other = {"Q4_0": "Q8_0", "Q8_0": "Q4_0"}[catalogue.default_quantisation(name)]
        print(f"{name}: {prediction}", flush=True)
        for each in (name, f"{name}:{other}"):
            print(f"{each}: {measure(each, program)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
