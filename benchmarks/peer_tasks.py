"""pi, mini-swe-agent and aider on the tasks of `arreio eval`, with a real model on the embedded server.

python benchmarks/peer_tasks.py MODEL [TASK…] [--tasks FOLDER] [--out FILE]
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from contestants import Aider, Job, Mini, Pi, argument_parser, isolate
from relay import Relay

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.evals.checking import is_solved
from arreio.evals.tasks import SHIPPED, load_tasks
from arreio.providers.embedded import daemon, store
from arreio.providers.wire import Embedding

PEERS = (Pi, Mini, Aider)
WINDOW = 8192
IDLE_SECONDS = 120
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", sys.base_prefix)


@dataclass
class Outcome:
    """How one peer did on one task: a row of the printed table."""

    solved: bool
    steps: int
    seconds: float
    note: str


def confined(command, cache, home, folder):
    """It sees the system and the peers, but neither the user's files nor the tasks' checks."""
    words = [
        "bwrap",
        "--unshare-all",
        "--share-net",
        "--cap-drop",
        "ALL",
        "--die-with-parent",
        "--new-session",
    ]
    words += ["--dev", "/dev", "--proc", "/proc", "--bind", home / "tmp", "/tmp"]
    for path in (*SYSTEM_FOLDERS, cache):
        words += ["--ro-bind-try", path, path]
    for path in (home, folder):
        words += ["--bind", path, path]
    return [*words, "--remount-ro", "/", "--chdir", folder, *command]


def attempt(peer, task, root, server, options):
    """`root` is the same for every task, since a peer's prompt names it and should stay in the cache."""
    shutil.rmtree(root, ignore_errors=True)
    with tempfile.TemporaryFile() as out:
        home, folder, errors = root / "home", root / "project", root / "errors"
        (home / "tmp").mkdir(parents=True)
        folder.mkdir()
        task.write_files(folder)
        relay = Relay(server.url, server.key, options.max_steps, options.max_tokens)
        loose = () if (folder / ".git").exists() else sorted(p.name for p in folder.iterdir() if p.is_file())
        job = Job(task.prompt, relay.url, home, WINDOW, options.native, task.until, tuple(loose))
        command, environment = peer.prepare(job)
        started = time.monotonic()
        with errors.open("wb") as err:
            process = subprocess.Popen(
                confined(command, options.cache, home, folder),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        try:
            note = wait_for(process, relay, started + options.seconds)
            seconds = time.monotonic() - started
        finally:
            process.kill()
            process.wait()
            relay.stop()
        if not relay.steps and not note:
            sys.exit(f"{peer.name} sent no request:\n{errors.read_text(errors='replace')[-2000:]}")
        if relay.refusal:
            note += f" server error: {relay.refusal[:200]}"
        out.seek(0)
        answer = peer.answer(job, out.read().decode(errors="replace"))
        for cache in folder.glob(".aider.tags.cache*"):
            shutil.rmtree(cache)
        return Outcome(is_solved(task, folder, answer), relay.steps, seconds, note.strip())


def wait_for(process, relay, deadline):
    """The limit that it reached, if any."""
    while not relay.over_limit.wait(0.05):
        if process.poll() is not None:
            return ""
        if time.monotonic() > deadline:
            return "time limit"
    return "step limit"


def kept_outcomes(path):
    rows = map(json.loads, path.read_text().splitlines()) if path and path.exists() else ()
    return {(peer, task): Outcome(**outcome) for peer, task, outcome in rows}


def warm_up_task(name):
    return next(task for task in load_tasks(SHIPPED) if task.name == name)


def compare(peers, tasks, root, server, options):
    outcomes, kept = {peer.name: [] for peer in peers}, kept_outcomes(options.out)
    for peer in peers:  # One after the other, so that each keeps its prompt in the server's cache.
        if options.warm_up and any((peer.name, task.name) not in kept for task in tasks):
            attempt(peer, warm_up_task(options.warm_up), root, server, options)
        for task in tasks:
            outcome = kept.get((peer.name, task.name))
            if outcome is None:
                outcome = attempt(peer, task, root, server, options)
                if options.out:
                    with options.out.open("a") as file:
                        print(json.dumps([peer.name, task.name, asdict(outcome)]), file=file)
            outcomes[peer.name].append(outcome)
            figures = (
                f"{'solved' if outcome.solved else 'failed'}{outcome.steps:>3} steps{outcome.seconds:>7.1f} s"
            )
            print(f"{peer.name:<16}{task.name:<32}{figures}  {outcome.note}".rstrip(), flush=True)
    print(f"\n{'':<28}{'Solved':>10}{'Steps':>8}{'Seconds':>9}")
    for name, results in outcomes.items():
        for label, parts in (("all", (False, True)), ("held out", (True,))):
            if chosen := [each for task, each in zip(tasks, results, strict=True) if task.held_out in parts]:
                solved = f"{sum(each.solved for each in chosen)} of {len(chosen)}"
                steps, seconds = sum(each.steps for each in chosen), sum(each.seconds for each in chosen)
                print(f"{f'{name}, {label}':<28}{solved:>10}{steps:>8}{seconds:>9.0f}")


@contextmanager
def embedded_server(entry):
    """One of its own: a server outside this network namespace cannot be reached, and must not be stopped."""
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        launch = daemon.ServerLaunch(entry, WINDOW, Embedding(IDLE_SECONDS, "auto", 0, ()))
        try:
            with daemon.serving(launch, lambda event: None, Cancel()) as running:
                yield running
        finally:
            daemon.stop(daemon.folder_for(launch))


def parse_options(arguments=None):
    parser = argument_parser(__doc__)
    add = parser.add_argument
    add("model", help="a GGUF file, or a model that `arreio models` lists")
    add("names", nargs="*", metavar="TASK", help="only tasks with these names; * matches anything")
    add("--held-out", action="store_true", help="only the held-out tasks")
    add("--tag", action="append", help="only tasks with one of these tags")
    add("--tasks", type=Path, action="append", default=[], help="a folder of more tasks")
    add("--sample", type=int, help="this many of the tasks, drawn with a fixed seed")
    add("--warm-up", metavar="TASK", help="each peer first runs this task, unscored, to fill the cache")
    add("--peer", choices=[each.name for each in PEERS], help="only this peer")
    add("--native", action="store_true", help="mini-swe-agent calls native tools, in place of its text mode")
    add("--out", type=Path, help="keep the results there, and resume from them")
    add("--max-steps", type=int, default=12, help="model replies per task (default: %(default)s)")
    add("--max-tokens", type=int, default=1000, help="per reply (default: %(default)s)")
    add("--seconds", type=float, default=120, help="per task (default: %(default)s)")
    return parser.parse_intermixed_args(arguments)


def main():
    options = parse_options()
    tasks = [
        task
        for folder in (SHIPPED, *options.tasks)
        for task in load_tasks(folder)
        if any(fnmatchcase(task.name, pattern) for pattern in options.names or ["*"])
        and (task.held_out or not options.held_out)
        and (not options.tag or set(options.tag) & set(task.tags))
    ]
    if not tasks:
        sys.exit("No task matches.")
    if options.sample:
        tasks = sorted(random.Random(0).sample(tasks, options.sample), key=lambda task: task.name)
    is_file = os.path.isfile(options.model)
    entry = (
        store.StoredModel("model", os.path.abspath(options.model)) if is_file else store.find(options.model)
    )
    if entry is None:
        sys.exit(f"{options.model} is not ready. Give a GGUF file, or run `arreio models pull` first.")
    if not shutil.which("bwrap"):
        sys.exit("bubblewrap is not installed. Install it.")
    peers = [peer(options.cache) for peer in PEERS if options.peer in (None, peer.name)]
    for peer in peers:
        peer.install()
    isolate()
    with embedded_server(entry) as server, tempfile.TemporaryDirectory() as scratch:
        compare(peers, tasks, Path(scratch).resolve() / "task", server, options)


if __name__ == "__main__":
    try:
        main()
    except ArreioError as error:
        sys.exit(str(error))
