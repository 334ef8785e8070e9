"""Arreio beside pi and mini-swe-agent, against one scripted server. Exits 1 if a target is missed.

python benchmarks/peers.py
"""

import compileall
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from contestants import Arreio, Job, Mini, Pi, argument_parser, isolate
from stopwatch import WINDOW, Stopwatch

import arreio
from harness import git

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "which dir am i in?"
ROUNDS = 5
SHORT_STEPS = 50
LONG_STEPS = 510
LATE = slice(489, 510)
"""Steps 490 to 510."""
FILES = ("README.md", "LICENSE", "pyproject.toml", "src/a", "tests/a", "docs/a")
MOST_TOKENS = 800

_COUNT = """import sys, tokenizers
print(len(tokenizers.Tokenizer.from_file(sys.argv[1]).encode(sys.stdin.buffer.read().decode()).ids))"""


class Trial:
    """One contestant's runs. They share a home and a project, as a user's would."""

    def __init__(self, contestant, root):
        self.contestant = contestant
        self.home, self.project = root / "home", root / "project"
        self.home.mkdir(parents=True)
        for name in (*FILES, *map("module_{}.py".format, range(30))):
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).touch()
        git(self.project, "init", "-q")
        git(self.project, "add", ".")
        git(self.project, "commit", "-q", "-m", "first")
        self.launches, self.first_steps, self.steps, self.late_steps = [], [], [], []
        self.peaks, self.late_peaks = [], []
        self.first_request = None

    def warm_up(self):
        """Fills the file cache, and whatever the contestant caches itself."""
        self.first_request = self._run(1)[0].first

    def short_run(self):
        server, started, peak = self._run(SHORT_STEPS)
        self.launches.append(server.arrived[0] - started)
        self.first_steps.append(server.step_seconds()[0])
        self.steps += server.step_seconds()
        self.peaks.append(peak)

    def long_run(self):
        server, _, peak = self._run(LONG_STEPS)
        self.late_steps += server.step_seconds()[LATE]
        self.late_peaks.append(peak)

    def _run(self, steps):
        peaks = []
        server = Stopwatch(steps, lambda step: step > steps and peaks.append(peak_megabytes(process.pid)))
        command, environment = self.contestant.prepare(Job(PROMPT, server.url, self.home, WINDOW))
        (self.project / "step").unlink(missing_ok=True)
        with tempfile.TemporaryFile() as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.project, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            try:
                process.wait(600)
            finally:
                process.kill()
                server.stop()
            results = set(re.findall(r"result-\d+", json.dumps(server.last)))
            if process.returncode or len(server.arrived) != steps + 1 or len(results) != steps:
                log.seek(0)
                ending = log.read()[-2000:].decode(errors="replace")
                sys.exit(f"{self.contestant.name} did not run and send back all {steps} commands:\n{ending}")
        return server, started, peaks[0]


def peak_megabytes(root):
    """The peak resident sizes of a process and of its living descendants, added up."""
    facts = {}
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            facts[int(path.parent.name)] = dict(re.findall(r"(?m)^(PPid|VmHWM):\s+(\d+)", path.read_text()))
    tree = [root]
    for parent in tree:
        tree += [pid for pid, each in facts.items() if each.get("PPid") == str(parent)]
    return sum(int(facts[pid].get("VmHWM", 0)) for pid in tree) * 1024 / 1e6


def fetch_tokenizer(cache):
    path = cache / "tokenizer.json"
    if not path.exists():
        from huggingface_hub import hf_hub_download

        path.write_bytes(Path(hf_hub_download(TOKENIZER, "tokenizer.json")).read_bytes())
    return path


def count_tokens(request, python, tokenizer):
    """In SmolLM2's chat template. It drops native tools, so they count as one line of JSON each."""
    text = ""
    for message in request["messages"]:
        content = message["content"]
        content = content if isinstance(content, str) else "".join(part["text"] for part in content)
        text += f"<|im_start|>{message['role']}\n{content}<|im_end|>\n"
    text += "<|im_start|>assistant\n" + "".join(json.dumps(tool) + "\n" for tool in request["tools"])
    return int(subprocess.check_output([python, "-c", _COUNT, tokenizer], input=text.encode(), env={}))


def print_row(name, values, most_ratio=None, most=None):
    """Returns whether Arreio, the first, misses the target. pi is the second."""
    ratio = values[0] / values[1]
    missed = (most_ratio is not None and ratio >= most_ratio) or (most is not None and values[0] > most)
    target = f"{most_ratio} x pi" if most_ratio else most or ""
    figures = "".join(f"{value:>16,.{1 if value < 100 else 0}f}" for value in values)
    print(f"{name:<36}{figures}{ratio:>8.2f}{target:>10}{'  MISSED' if missed else ''}")
    return missed


def print_table(trials, tokens):
    def medians(field, scale=1000):
        return [scale * median(getattr(trial, field)) for trial in trials]

    print(f"{'':<36}{''.join(f'{each.contestant.name:>16}' for each in trials)}{'x pi':>8}{'Target':>10}")
    return [
        print_row("Launch to first request, ms", medians("launches"), 0.3),
        print_row("  the fastest launch", [1000 * min(trial.launches) for trial in trials]),
        print_row("Harness time per step, ms", medians("steps"), 0.4),
        print_row("  the first step", medians("first_steps")),
        print_row("  around step 500", medians("late_steps"), 1),
        print_row("Tokens in the first request", tokens, most=MOST_TOKENS),
        print_row(f"Peak memory, {SHORT_STEPS} steps, MB", medians("peaks", 1), 0.25),
        print_row(f"  {LONG_STEPS} steps", medians("late_peaks", 1), 0.25),
    ]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--rounds", type=int, default=ROUNDS, help="short runs of each (default: %(default)s)"
    )
    parser.add_argument("--no-mini", action="store_true", help="skip mini-swe-agent, which takes the longest")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    pi, mini = Pi(options.cache), Mini(options.cache)
    pi.install()
    mini.install()  # Its environment also has the library that counts tokens.
    tokenizer = fetch_tokenizer(options.cache)
    isolate()
    compileall.compile_dir(Path(arreio.__file__).parent, quiet=2)  # As pip does.
    contestants = [Arreio(), pi] if options.no_mini else [Arreio(), pi, mini]
    with tempfile.TemporaryDirectory() as scratch:
        trials = [Trial(each, Path(scratch).resolve() / str(at)) for at, each in enumerate(contestants)]
        # They take turns, so that a busy spell on the machine falls on all of them.
        for run in (Trial.warm_up, *[Trial.short_run] * options.rounds, Trial.long_run):
            for trial in trials:
                run(trial)
    tokens = [count_tokens(trial.first_request, mini.python, tokenizer) for trial in trials]
    sys.exit(int(any(print_table(trials, tokens))))


if __name__ == "__main__":
    main()
