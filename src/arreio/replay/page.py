"""A conversation as one self-contained page. It has no script, and its policy would block one."""

import html
import json
from collections.abc import Iterator, Sequence

from arreio.core.messages import UserMessage
from arreio.display.safe import printable
from arreio.display.trace import describe_call, mark_for
from arreio.replay.story import GROUPS, Call, Step, StoryPart, step_figures, totals

WIDTH, HEIGHT, LEFT, TOP = 900, 220, 56, 14

_COLOURS = ("#4477aa", "#66ccee", "#aa3377", "#228833", "#ccbb44", "#ee6677")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --quiet: #808080 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem; margin: 0 } h2 { font-size: 1.1rem; margin-top: 2rem }
svg { width: 100% } svg text { font-size: 12px; fill: var(--quiet) }
pre, .text { white-space: pre-wrap; overflow-wrap: anywhere; margin: .3rem 0 }
pre { font-size: 13px; background: #8881; padding: .6rem; border-radius: 4px;
  max-height: 30rem; overflow: auto }
summary { cursor: pointer; overflow-wrap: anywhere } code { font-size: 13px }
.quiet { color: var(--quiet) } .error { color: #d33 }
.user { background: #4477aa22; padding: .5rem .8rem; border-radius: 6px; margin: 1.2rem 0 .6rem }
.step { border-left: 3px solid var(--line); padding: .1rem 0 .1rem .8rem; margin: .6rem 0 }
.time { display: flex; height: 5px; margin: .2rem 0 } .key { margin-right: 1rem; white-space: nowrap }
"""


def _safe(text: str) -> str:
    return html.escape(printable(text))


def _folded(summary: str, content: str) -> str:
    return f"<details><summary class=quiet>{_safe(summary)}</summary><pre>{_safe(content)}</pre></details>"


def _chart(steps: Sequence[Step]) -> Iterator[str]:
    window, fullest = max(step.window for step in steps), max(sum(step.tokens.values()) for step in steps)
    top = max(min(window, 2 * fullest), fullest, 1)  # A nearly empty window would flatten every bar.
    slot = min((WIDTH - LEFT) / len(steps), 70)
    yield f'<svg viewBox="0 0 {WIDTH} {TOP + HEIGHT + 22}" role=img aria-label="Tokens by source">'
    for share in (0, 0.5, 1):
        y = TOP + HEIGHT * (1 - share)
        yield f'<path d="M{LEFT} {y}H{WIDTH}" stroke="#8884"/>'
        yield f'<text x="0" y="{y + 4}">{round(top * share)}</text>'
    for at, step in enumerate(steps):
        x, y = LEFT + at * slot, float(TOP + HEIGHT)
        yield f'<a href="#step-{step.number}">'
        for (group, tokens), colour in zip(step.tokens.items(), _COLOURS, strict=True):
            y -= (height := HEIGHT * tokens / top)
            box = f'x="{x:.1f}" y="{y:.1f}" width="{slot * 0.85:.2f}" height="{height:.1f}" fill="{colour}"'
            yield f"<rect {box}><title>Step {step.number}, {group}: {tokens}</title></rect>"
        yield "</a>"
        if step.follows_compaction:
            line = (
                f'd="M{x - slot * 0.075:.1f} 0V{TOP + HEIGHT}" stroke="currentColor" stroke-dasharray="4 3"'
            )
            yield f'<path class="compaction" {line}/>'
        if at % -(-len(steps) // 20) == 0:
            place = f'x="{x + slot * 0.42:.1f}" y="{TOP + HEIGHT + 16}" text-anchor="middle"'
            yield f"<text {place}>{step.number}</text>"
    yield "</svg><p>"
    for group, colour in zip(GROUPS, _COLOURS, strict=True):
        yield f'<span class=key><span style="color:{colour}">■</span> {group}</span>'
    yield f"<span class=key>┆ compaction</span><p class=quiet>Tokens at each step, in a window of {window}."
    yield "The split between sources is estimated."


def _call(each: Call) -> str:
    call, result = each.call, each.result
    output = (
        "\n\n".join([result.output, *(section.text for section in result.kept)]) if result else "(no result)"
    )
    title = _safe(f"{mark_for(call.name)} {describe_call(call.name, call.arguments)}")
    style = "error" if result and result.is_error else "ok"
    arguments = json.dumps(call.arguments, ensure_ascii=False, indent=2)
    return (
        f"<details class=call><summary><code class={style}>{title}</code> "
        f"<span class=quiet>{each.seconds:.2f} s</span></summary>"
        f"<pre>{_safe(arguments)}</pre><pre>{_safe(output)}</pre></details>"
    )


def _timeline(entries: Sequence[StoryPart], longest: float) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry, str):
            yield f"<p class='quiet text'>{_safe(entry)}</p>"
        elif isinstance(entry, UserMessage):
            yield f"<div class={'quiet' if entry.from_harness else 'user'}>"
            yield f"<div class=text>{_safe(entry.text)}</div>"
            yield from (_folded(section.source, section.text) for section in entry.kept)
            yield "</div>"
        else:
            yield f"<div class=step id=step-{entry.number}><b>Step {entry.number}</b> "
            yield f"<span class=quiet>{step_figures(entry)}</span><div class=time>"
            for seconds, colour in (
                (entry.seconds, _COLOURS[4]),
                (sum(each.seconds for each in entry.calls), _COLOURS[5]),
            ):
                yield f'<div style="width:{100 * max(seconds, 0) / longest:.1f}%;background:{colour}"></div>'
            yield "</div>" + (_folded("Thinking", entry.reply.thinking) if entry.reply.thinking else "")
            yield f"<div class=text>{_safe(entry.reply.text)}</div>{''.join(map(_call, entry.calls))}</div>"


def page(title: str, entries: Sequence[StoryPart]) -> str:
    steps = [each for each in entries if isinstance(each, Step)]
    longest = max([0.001, *(step.seconds + sum(each.seconds for each in step.calls) for step in steps)])
    parts = [
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>",
        f'<meta http-equiv=Content-Security-Policy content="{_POLICY}">',
        f"<title>{_safe(title)}</title><style>{_STYLE}</style><h1>{_safe(title)}</h1><p>{totals(entries)}",
        *(["<h2>The window</h2>", *_chart(steps)] if steps else []),
        "<h2>Timeline</h2><p class=quiet>Each bar shows the model's time, then the tools'.</p>",
        *_timeline(entries, longest),
    ]
    return "\n".join(parts)
