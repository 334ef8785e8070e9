"""A conversation replayed as text."""

from collections.abc import Iterator, Sequence

from arreio.core.messages import UserMessage
from arreio.core.text import shorten
from arreio.display.trace import describe_call, mark_for, result_lines
from arreio.replay.story import StoryPart, step_figures, totals


def replay_lines(entries: Sequence[StoryPart]) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry, str):
            yield f"· {shorten(entry, 300)}"
        elif isinstance(entry, UserMessage):
            attached = f"  [with {', '.join(each.source for each in entry.kept)}]" if entry.kept else ""
            yield f"\n{'· To the model:' if entry.from_harness else '>'} {shorten(entry.text, 500)}{attached}"
        else:
            yield f"Step {entry.number}: {step_figures(entry)}"
            if entry.reply.thinking:
                yield f"  ∴ {shorten(entry.reply.thinking, 200)}"
            yield from (f"  {line}" for line in entry.reply.text.strip().splitlines())
            for each in entry.calls:
                description = describe_call(each.call.name, each.call.arguments)
                yield f"  {mark_for(each.call.name)} {description} ({each.seconds:.2f} s)"
                result = (
                    result_lines(each.result.output, each.result.is_error) if each.result else ["(no result)"]
                )
                yield from (f"    {line}" for line in result)
    yield f"\n{totals(entries)}"
