"""`arreio eval`: score a model and a set-up on a folder of tasks."""

import argparse
import os
import signal
import sys
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path

import msgspec

from arreio.commands.parser import Parser, add_agent_flags, agent_options, count, duration
from arreio.core import events
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_DECIDE, EXIT_INTERRUPTED, EXIT_OK, ArreioError, Interrupted
from arreio.core.messages import JsonObject
from arreio.core.text import counted, shorten
from arreio.display.safe import printable
from arreio.display.signals import on_signals
from arreio.display.trace import Trace
from arreio.evals.checking import flaw
from arreio.evals.results import Results, load_results
from arreio.evals.tables import by_task, compare, comparison_lines, table
from arreio.evals.tasks import SHIPPED, Task, load_tasks
from arreio.evals.trial import TrialSetup, run_trial


def build_parser() -> Parser:
    parser = Parser(
        prog="arreio eval",
        usage="arreio eval [FOLDER] [options]",
        description="Run each task in a fresh sandboxed copy, and check it.\n"
        "The model and safety flags of `arreio --help` apply.",
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=SHIPPED, metavar="FOLDER", help="default: Arreio's own tasks")
    add("--only", action="append", default=[], metavar="NAME", help="a task's name, a pattern, or a tag")
    add("--split", choices=("tuning", "held-out"), help="only those tasks")
    add("--repeat", type=count, default=1, metavar="N", help="try each task N times")
    add("--setup", type=Path, metavar="DIR", help="instructions or skills to copy into every task")
    add("--timeout", "--max-time", type=duration, default=300, metavar="TIME", help="for one task (5m)")
    add("--max-tokens", type=count, metavar="N", help="for one task, read and written")
    add("--out", type=Path, metavar="FILE", help="keep the results there, and resume from them")
    add("--reuse", type=Path, metavar="DIR", help="record replies there, and reuse those that repeat")
    add("--compare", nargs=2, type=Path, metavar=("A", "B"), help="compare two such files")
    add("--verify", action="store_true", help="test the tasks themselves, with no model")
    add("--json", action="store_true", help="print JSON")
    add("-v", "--verbose", action="store_true", help="show each call")
    add_agent_flags(parser, is_shown=False)
    return parser


def main(arguments: list[str]) -> int:
    parsed, cancel = build_parser().parse_args(arguments), Cancel()
    if parsed.compare:
        comparison = compare(*map(load_results, parsed.compare))
        _print(comparison, comparison_lines(comparison), parsed.json)
        return EXIT_OK
    tasks = _chosen(load_tasks(parsed.folder), parsed)
    try:
        with on_signals(cancel.set, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            return _verify(tasks, parsed, cancel) if parsed.verify else _run(tasks, parsed, cancel)
    except Interrupted:
        print(
            "Interrupted. Run the same command to go on." if parsed.out else "Interrupted.", file=sys.stderr
        )
        return EXIT_INTERRUPTED


def _chosen(tasks: list[Task], parsed: argparse.Namespace) -> list[Task]:
    def matches(task: Task, wanted: str) -> bool:
        return any(fnmatchcase(each.lower(), wanted.lower()) for each in (task.name, *task.tags))

    chosen = [
        task
        for task in tasks
        if parsed.split in (None, "held-out" if task.held_out else "tuning")
        and any(matches(task, each) for each in parsed.only or ["*"])
    ]
    if not chosen:
        raise ArreioError(
            f"No task matches. There are: {shorten(', '.join(each.name for each in tasks), 400)}"
        )
    return chosen


def _verify(tasks: list[Task], parsed: argparse.Namespace, cancel: Cancel) -> int:
    flaws = {task.name: found for task in tasks if (found := flaw(task, parsed.sandbox or "on", cancel))}
    lines = [f"{name}: {shorten(found, 300)}" for name, found in flaws.items()]
    summary = (
        f"{len(tasks) - len(flaws)} of {counted(len(tasks), 'task')} fail at the start and pass when solved."
    )
    _print({"tasks": len(tasks), "flaws": flaws}, [*lines, summary], parsed.json)
    return EXIT_DECIDE if flaws else EXIT_OK


def _run(tasks: list[Task], parsed: argparse.Namespace, cancel: Cancel) -> int:
    options, out, trace = agent_options(parsed), parsed.out, Trace(sys.stderr)
    if parsed.setup and not parsed.setup.is_dir():
        raise ArreioError(f"{parsed.setup} is not a folder.")
    results = _earlier(out, _described(options | {"max_tokens": parsed.max_tokens}, parsed.setup))
    for key in ("settings", "model"):  # Each task runs in another folder.
        if options[key] and Path(options[key]).exists():
            options[key] = str(Path(options[key]).resolve())
    replies = parsed.reuse and parsed.reuse.resolve()
    setup = TrialSetup(options, parsed.setup, [parsed.folder], parsed.timeout, parsed.max_tokens, replies)
    done, said = {(each.task, each.repeat) for each in results.trials}, set[str]()

    def show(event: events.Event) -> None:
        is_news = isinstance(event, events.Notice) and event.text not in said
        if parsed.verbose or is_news or isinstance(event, events.Progress | events.Retrying):
            trace.show(event)
        if isinstance(event, events.Notice):
            said.add(event.text)
        elif isinstance(event, events.Result) and parsed.verbose:
            trace.line(shorten(event.answer or event.reason, 200))

    for repeat in range(1, parsed.repeat + 1):
        for task in (each for each in tasks if (each.name, repeat) not in done):
            trial = run_trial(task, repeat, setup, show, cancel)
            results.trials.append(trial)
            if out:
                results.save(out)
            ending = "" if trial.status == "done" else f" ({trial.status})"
            trace.line(f"{'✓' if trial.solved else '✗'} {task.name}, {trial.seconds:.0f} s{ending}")
    names = {task.name for task in tasks}
    results.trials = [each for each in results.trials if each.task in names and each.repeat <= parsed.repeat]
    groups = results.groups()
    lines = [*table(by_task(results.trials)), "", *table(groups)]
    _print({"setup": results.setup, "groups": groups, "trials": results.trials}, lines, parsed.json)
    return EXIT_OK


def _described(options: JsonObject, files: Path | None) -> JsonObject:
    """The address is left out: it may hold a password, and a restarted server may have another port."""
    described = {
        name: each
        for name, each in options.items()
        if (each or isinstance(each, float)) and name not in ("base_url", "mcp_servers", "selection")
    }
    if "selection" in options:
        described["plugin_dirs"] = options["selection"].plugin_dirs
    paths = [*sorted(files.rglob("*"))] if files else []
    paths += [Path(name) for name in (options["settings"], *options["mcp_servers"]) if name]
    contents = [sha256(path.read_bytes()).digest() for path in paths if os.path.isfile(path)]
    contents += [sha256(os.fsencode(each)).digest() for each in options["mcp_servers"]]
    if contents:
        described["files"] = sha256(b"".join(contents)).hexdigest()[:16]
    return described


def _earlier(out: Path | None, setup: JsonObject) -> Results:
    if out is None:
        return Results(setup)
    if not out.exists() or not out.stat().st_size:
        Results(setup).save(out)  # Fails now, not after the first task.
    results = load_results(out)
    if results.trials and results.setup != setup:
        raise ArreioError(f"{out} holds results of another set-up, {results.setup}. Name another file.")
    return Results(setup, results.trials)


def _print(value: JsonObject, lines: list[str], as_json: bool) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    else:
        print(printable("\n".join(lines)))
