"""What an undo will do, and what it did."""

from collections.abc import Iterator, Mapping, Sequence

from arreio.snapshots.undo import UndoPlan, kept_in_git

MAX_LISTED = 40

_PARTS = {"config": "git's settings", "logs/refs/stash": "the stash", "refs/stash": "the stash"}
_BEYOND = {"removed": "removed, and undo had no copy", "changed": "changed, and undo had no copy"}


def _listed(lines: Sequence[str]) -> list[str]:
    more = [f"… and {len(lines) - MAX_LISTED} more"] if len(lines) > MAX_LISTED else []
    return ["  " + line.replace("\n", "\\n") for line in [*lines[:MAX_LISTED], *more]]


def _part(name: str) -> str:
    return _PARTS.get(name) or name.replace("refs/heads/", "the branch ").replace("refs/tags/", "the tag ")


def describe_conflicts(plan: UndoPlan) -> str:
    if plan.change.after is None:
        heading = "That turn was killed or is still running, so these changes may be partly yours:"
    elif plan.is_shared:
        heading = "Another run worked here at the same time, so these changes may be partly its own:"
    else:
        heading = "These files were edited after that turn:"
    return "\n".join([heading, *_listed([*plan.conflicts, *dict.fromkeys(map(_part, plan.git.conflicts))])])


def _in_git(plan: UndoPlan, overwrite: bool) -> Iterator[str]:
    kept = kept_in_git(plan, overwrite)
    for name, value in plan.git.steps.items():
        if name in kept:
            yield f"kept     {_part(name)}"
        elif name == "HEAD" and value:
            yield f"back on  {_part(value.removeprefix('ref: '))}"
        else:
            commit = f" to {value[:8]}" if value and name not in _PARTS else ""
            yield f"{'restored' if value or name in _PARTS else 'removed '} {_part(name)}{commit}"
    if plan.git.staged and not kept:
        yield "restored git's index"


def describe_undo(plan: UndoPlan, taken: Mapping[str, object], overwrite: bool = False) -> str:
    lines = [f"{'restored' if version else 'removed '} {name}" for name, version in sorted(taken.items())]
    lines += [f"kept     {name}" for name in plan.steps if name not in taken]
    lines += [f"kept     {name} (another run changed it)" for name in plan.theirs]
    beyond = plan.change.beyond.items()
    left = [
        *(
            f"NOT restored: {name} (too large to save now, or something is in its place)"
            for name in plan.uncovered
        ),
        *(f"NOT restored: {name} ({_BEYOND[what]})" for name, what in beyond if what in _BEYOND),
        *(f"NOT restored: {remark}" for remark in plan.git.remarks),
        *(f"left     {name} (new, and ignored or too large)" for name, what in beyond if what == "made"),
    ]
    heading = f"{'Redid' if plan.change.is_undo else 'Undid'}: {plan.change.prompt}"
    in_git = list(dict.fromkeys(_in_git(plan, overwrite)))
    return "\n".join([heading, *_listed(lines), *_listed(in_git), *_listed(left)])
