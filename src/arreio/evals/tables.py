"""Results as text."""

from collections.abc import Mapping
from math import comb

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.evals.results import Results, Totals, Trial, totals


def table(rows: Mapping[str, Totals]) -> list[str]:
    width = min(40, max(map(len, rows), default=0))
    lines = [f"{'':{width}} {'solved':>8} {'steps':>6} {'tokens':>8} {'cached':>7} {'seconds':>8}"]
    for name, each in rows.items():
        figures = f"{each.steps:6.1f} {each.tokens:8.0f} {each.cache_reuse:7.0%} {each.seconds:8.1f}"
        lines.append(f"{shorten(name, width):{width}} {f'{each.solved}/{each.trials}':>8} {figures}")
    return lines


def by_task(trials: list[Trial]) -> dict[str, Totals]:
    grouped: dict[str, list[Trial]] = {}
    for trial in trials:
        grouped.setdefault(trial.task, []).append(trial)
    return {name: totals(each) for name, each in grouped.items()}


def compare(first: Results, second: Results) -> JsonObject:
    """On the tasks that both ran. `p` is a two-sided sign test over the tasks that differ."""
    one, other = by_task(first.trials), by_task(second.trials)
    if not (shared := [name for name in one if name in other]):
        raise ArreioError("The two files have no task in common.")
    change = {
        name: other[name].solved / other[name].trials - one[name].solved / one[name].trials for name in shared
    }
    gained, lost = ([name for name in shared if change[name] * sign > 0] for sign in (1, -1))
    differing = len(gained) + len(lost)
    tail = sum(comb(differing, count) for count in range(min(len(gained), len(lost)) + 1))
    a, b = (
        Results({}, [trial for trial in each.trials if trial.task in change]).groups()
        for each in (first, second)
    )
    return {"a": a, "b": b, "gained": gained, "lost": lost, "p": min(1.0, 2 * tail / 2**differing)}


def comparison_lines(comparison: JsonObject) -> list[str]:
    a, b = comparison["a"], comparison["b"]
    rows = {
        f"{side} {name}": groups[name] for name in a if name in b for side, groups in (("A", a), ("B", b))
    }
    return [
        *table(rows),
        f"B gained: {', '.join(comparison['gained']) or 'none'}",
        f"B lost: {', '.join(comparison['lost']) or 'none'}",
        f"Chance alone gives a difference this large {comparison['p']:.0%} of the time.",
    ]
