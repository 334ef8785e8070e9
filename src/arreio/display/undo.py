"""What an undo will do, and what it did."""

from collections.abc import Mapping, Sequence

from arreio.snapshots.undo import UndoPlan

MAX_LISTED = 40


def _listed(lines: Sequence[str]) -> list[str]:
    more = [f"… and {len(lines) - MAX_LISTED} more"] if len(lines) > MAX_LISTED else []
    return ["  " + line.replace("\n", "\\n") for line in [*lines[:MAX_LISTED], *more]]


def describe_conflicts(plan: UndoPlan) -> str:
    heading = (
        "These files were edited after that turn:"
        if plan.change.after
        else "That turn was killed or is still running, so these changes may be partly yours:"
    )
    return "\n".join([heading, *_listed(plan.conflicts)])


def describe_undo(plan: UndoPlan, taken: Mapping[str, object]) -> str:
    lines = [f"{'restored' if version else 'removed '} {name}" for name, version in sorted(taken.items())]
    lines += [f"kept     {name}" for name in plan.steps if name not in taken]
    left = [
        f"NOT restored: {name} (too large to save now, or something is in its place)"
        for name in plan.uncovered
    ]
    heading = f"{'Redid' if plan.change.is_undo else 'Undid'}: {plan.change.prompt}"
    return "\n".join([heading, *_listed(lines), *_listed(left)])
