"""A conversation's log as the steps that a person wants to read."""

from collections import Counter
from collections.abc import Sequence

from msgspec import UNSET, Struct

from arreio.config.profiles import choose_profile
from arreio.context.budget import CHARACTERS_PER_TOKEN, estimate, history_sections
from arreio.conversations.conversation import History
from arreio.conversations.records import (
    Asked,
    CallStarted,
    Line,
    Replayed,
    ResultsShrunk,
    Rewound,
    Setup,
    Summarised,
    Withheld,
)
from arreio.core.errors import ArreioError
from arreio.core.messages import AssistantMessage, JsonObject, ToolCall, ToolResult, Usage, UserMessage
from arreio.core.money import dollars
from arreio.core.preamble import Preamble
from arreio.providers.asking import request_for
from arreio.providers.model import build_request
from arreio.providers.registry import request_body_for

GROUPS = ("system and instructions", "tools", "attached context", "requests", "replies", "tool results")


class Call(Struct):
    """A call, with its result and how long it took."""

    call: ToolCall
    result: ToolResult | None = None
    seconds: float = 0


class Step(Struct):
    """One reply, with what its request held and what its calls did."""

    number: int
    reply: AssistantMessage
    seconds: float
    window: int
    tokens: dict[str, int]
    """By group. The total is the server's where it reported one; the split is estimated."""
    calls: list[Call]
    follows_compaction: bool


StoryPart = Step | UserMessage | str
"""A string is a remark, such as a change of model."""


class _Sizes:
    """The history's tokens by group. Only what is new since the last step is estimated."""

    def __init__(self) -> None:
        self._counted = 0
        self._sizes: Counter[str] = Counter()

    def by_group(self, history: History, total: int) -> dict[str, int]:
        for section in history_sections(history.messages[self._counted :]):
            group = section.source.removeprefix("history: ")
            is_history = section.source.startswith("history: ") and group in GROUPS
            self._sizes[group if is_history else "attached context"] += estimate(section.text)
        self._counted, sizes = len(history.messages), self._sizes.copy()
        for source, characters in history.setup.sizes.items() if history.setup else ():
            group = "tools" if source.startswith("tool ") else "system and instructions"
            sizes[group] += characters // CHARACTERS_PER_TOKEN
        scale = total / max(sizes.total(), 1) if total else 1
        return {group: round(sizes[group] * scale) for group in GROUPS}


def tell(lines: Sequence[Line]) -> list[StoryPart]:
    entries: list[StoryPart] = []
    history, calls, started = History(), dict[str, Call](), dict[str, float]()
    steps, previous, was_compacted = 0, lines[0].time if lines else 0, False
    sizes = _Sizes()
    for line in lines:
        match record := line.record:
            case Setup():
                setup = history.setup
                if setup is None or (setup.model, setup.tool_mode) != (record.model, record.tool_mode):
                    entries.append(
                        f"{record.model} ({record.provider}, {record.context_window} tokens, "
                        f"{record.tool_mode} tools)"
                    )
            case UserMessage():
                entries.append(record)
            case AssistantMessage():
                steps += 1
                calls = {call.id: Call(call) for call in record.calls}
                window = history.setup.context_window if history.setup else 0
                tokens = sizes.by_group(history, record.usage.input_tokens)
                entries.append(
                    Step(
                        steps,
                        record,
                        line.time - previous,
                        window,
                        tokens,
                        list(calls.values()),
                        was_compacted,
                    )
                )
                was_compacted = False
            case Asked(question, reply):
                steps += 1
                entries.append(UserMessage(question.text, from_harness=True))
                window = history.setup.context_window if history.setup else 0
                tokens = dict.fromkeys(GROUPS, 0) | {"requests": reply.usage.input_tokens}
                entries.append(Step(steps, reply, line.time - previous, window, tokens, [], False))
            case CallStarted():
                started[record.call_id] = line.time
            case ToolResult() if record.call_id in calls:
                calls[record.call_id].result = record
                calls[record.call_id].seconds = line.time - started.pop(record.call_id, line.time)
            case ResultsShrunk():
                was_compacted = True
                entries.append(f"Compacted: {len(record.outputs)} old tool results became pointers.")
            case Summarised():
                was_compacted = True
                entries.append(f"Compacted into a summary, in {line.time - previous:.1f} s: {record.summary}")
            case Withheld(parts):
                entries.append(f"The server refused the history, so it goes without {' and '.join(parts)}.")
            case Rewound():
                entries.append("The last turn was undone.")
            case Replayed():
                entries.append("That turn was redone.")
        if isinstance(record, ResultsShrunk | Summarised | Withheld | Rewound | Replayed):
            sizes = _Sizes()
        history.apply(record)
        previous = line.time
    return entries


def request_of(lines: Sequence[Line], number: int) -> JsonObject:
    """The body that was sent for that step."""
    history, steps = History(), 0
    for record in (line.record for line in lines):
        if isinstance(record, AssistantMessage | Asked) and (steps := steps + 1) == number:
            return _request(history, record)
        history.apply(record)
    raise ArreioError(f"There is no step {number}. This conversation has {steps}.")


def _request(history: History, reply: AssistantMessage | Asked) -> JsonObject:
    """Made again by the code that made it."""
    setup = history.setup
    request_body = request_body_for(setup.protocol) if setup else None
    if setup is None or request_body is None:
        raise ArreioError("This conversation does not record how its requests were sent.")
    if isinstance(reply, Asked):
        return request_body(setup.envelope, request_for(reply.question, reply.skips_thinking, setup.quirks))
    if reply.from_harness:
        raise ArreioError("The harness took that step by itself, and sent no request.")
    # In the earliest conversations, only the reply shows that the mode changed within a step.
    mode = reply.tool_mode if setup.reply_schema is None else setup.tool_mode
    profile = setup.profile or choose_profile(False, mode, None)
    preamble = Preamble(
        setup.system,
        setup.tools,
        mode,
        profile,
        setup.temperature,
        setup.skips_thinking,
        reply_schema=setup.reply_schema,
    )
    request, _ = build_request(preamble, history.messages, setup.vision, setup.quirks, setup.origin)
    return request_body(setup.envelope, request)


def step_figures(step: Step) -> str:
    usage = step.reply.usage
    if step.reply.from_harness:
        return "taken by the harness"
    if not usage.input_tokens:
        return f"{step.seconds:.1f} s, about {sum(step.tokens.values())} tokens in"
    cached = f" ({usage.cached_tokens} cached)" if usage.cached_tokens else ""
    tokens = f"{usage.input_tokens} tokens in{cached}, {usage.output_tokens} out"
    return f"{step.seconds:.1f} s, {tokens}{_cost(usage)}"


def _cost(usage: Usage) -> str:
    return "" if usage.cost_usd is UNSET else f", {dollars(usage.cost_usd)}"


def totals(entries: Sequence[StoryPart]) -> str:
    steps = [each for each in entries if isinstance(each, Step)]
    model, tools = (
        sum(each.seconds for each in steps),
        sum(call.seconds for each in steps for call in each.calls),
    )
    usage = sum((each.reply.usage for each in steps), Usage())
    tokens = f"{usage.input_tokens} tokens in ({usage.cached_tokens} cached), {usage.output_tokens} out"
    times = f"Model {model:.1f} s, tools {tools:.1f} s"
    return f"Steps: {len(steps)}. {times}. {tokens}{_cost(usage)}."
