"""What a plugin brings, as the user sees it before trusting it."""

from collections.abc import Sequence

from arreio.core.parts import Part
from arreio.display.approval import visible


def describe_plugin(parts: Sequence[Part]) -> str:
    lines = []
    for kind in dict.fromkeys(each.kind for each in parts if not each.runs):
        names = [
            each.name
            for each in parts
            if each.kind == kind and not each.runs and each.state in ("loaded", "changed")
        ]
        lines += [f"  {kind}: {', '.join(names)}"] if names else []
    lines += [f"  {each.state}: {each.kind} {each.name}, as {each.reason}" for each in parts if each.reason]
    if running := [f"  {each.kind} {each.name}: {each.runs}" for each in parts if each.runs]:
        lines += ["It runs these without asking. Hooks and servers run outside the sandbox:", *running]
    return "\n".join(map(visible, lines))
